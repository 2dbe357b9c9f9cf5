/* PySpark's pickles, which the JVM holds as arrays of bytes, or in a PythonBroadcast. */
#include "spark/rows/java_block.h"
#include "spark/rows/java_kinds.h"
#include "spark/rows/pickle_rows.h"
#include "spark/values/pickle.h"

#include <errno.h>

static bool starts_pickles(struct graph_reader *head, const struct row_reader *reader)
{
    if (java_block_is_paired(reader)) {
        graph_reader_object(head);
        graph_reader_take_reset(head);
    }
    graph_reader_open(head, TC_ARRAY, "[B");
    uint64_t size = walk_number(&head->in, sizeof(int32_t));
    struct bytes start = {head->in.next, size < head->in.left ? size : head->in.left};
    return !head->in.has_stopped && pickle_starts(start, size);
}

static int recognise_pickles(struct row_reader *reader)
{
    return java_block_starts(reader, starts_pickles);
}

/* A shuffle's key only tells the JVM the reducer. It is a Long if Python chose that, by a key. */
static int read_pickle(struct java_block *block, struct bytes *record, int most)
{
    (void)most;
    struct graph_reader *java = &block->java;
    if (!java_block_next(block))
        return 0;
    java_ref key = block->is_paired ? graph_reader_object(java) : JAVA_NULL;
    if (!java->in.has_stopped)
        block->reader->lacks_keys = java_is_a(java->graph.start, key, "java.lang.Integer");
    if (block->is_paired && walk_peek(&java->in) == TC_RESET)
        graph_reader_clear(java, java->graph.limit);
    size_t size_before = java->graph.size;
    java_ref array = java_block_value(block);
    if (!java->in.has_stopped && !(*record = java_bytes(java->graph.start, array)).start)
        graph_reader_refuse(java, "an object among the pickles is no array of bytes");
    if (java->in.has_stopped)
        return 0;
    java_block_let_go(block, array, size_before);
    int error = pickle_rows_guard(block->reader, *record);
    return error ? error : 1;
}

static int read_pickles(struct row_reader *reader, struct bytes *records, int most)
{
    return java_block_read(reader, read_pickle, records, most);
}

const struct row_kind java_pickles_kind = {
    .name = "an RDD's pickles",
    .content = "pickles",
    .blocks = JAVA_BLOCKS,
    .recognise = recognise_pickles,
    .read = read_pickles,
    .put = pickle_rows_put_batch,
    .visit_pairs = pickle_visit_pairs,
};

/* ---- A broadcast variable: its number in 8 bytes, and its pickle ---- */

static bool starts_variable(struct graph_reader *head, const struct row_reader *reader)
{
    (void)reader;
    return graph_reader_open(head, TC_OBJECT, PYTHON_BROADCAST);
}

static int recognise_variable(struct row_reader *reader)
{
    return java_block_starts(reader, starts_variable);
}

static int read_whole_variable(struct java_block *block, struct bytes *record, int most)
{
    (void)most;
    struct graph_reader *java = &block->java;
    struct builder *data = &block->reader->record;
    if (!java_block_next(block))
        return 0;
    graph_reader_open(java, TC_OBJECT, PYTHON_BROADCAST);
    data->size = 0;
    for (struct bytes piece; !data->has_failed && (piece = graph_reader_block_data(java)).size > 0;)
        put_bytes(data, piece.start, piece.size);
    if (data->has_failed)
        return -ENOMEM;
    graph_reader_close(java);
    struct cursor in = cursor_over(built(data));
    take_i64(&in);
    *record = in.rest;
    if (!pickle_starts(*record, record->size))
        graph_reader_refuse(java, "a Python broadcast holds no pickle: it is encrypted or damaged");
    if (java->in.has_stopped)
        return 0;
    int error = pickle_rows_guard(block->reader, *record);
    return error ? error : 1;
}

static int read_variable(struct row_reader *reader, struct bytes *records, int most)
{
    return java_block_read(reader, read_whole_variable, records, most);
}

const struct row_kind java_python_broadcast_kind = {
    .name = "a broadcast variable's pickle",
    .content = "pickles",
    .blocks = BLOCKS_OF(BROADCAST),
    .recognise = recognise_variable,
    .read = read_variable,
    .put = pickle_rows_put_variable,
};
