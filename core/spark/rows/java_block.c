#include "spark/rows/java_block.h"

#include "java/stream.h"
#include "spark/values/secrets.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    HEAD_SIZE = 2048 /* it holds the first classes, with the names of all their fields */
};

/* Takes from the row reader what the walk has passed. */
static void settle(struct java_block *block)
{
    row_reader_move(block->reader, block->java.in.offset - block->reader->offset, NULL);
}

/* The walk reads the row reader's bytes in place: those that were peeked at, and then each piece.
 */
static struct bytes next_piece(void *context)
{
    struct java_block *block = context;
    struct row_reader *reader = block->reader;
    settle(block);
    if (reader->joined.size > reader->taken)
        return (struct bytes){reader->joined.start + reader->taken,
                              reader->joined.size - reader->taken};
    if (reader->piece.size > 0)
        return reader->piece;
    struct bytes first;
    int result = row_reader_peek(reader, 1, &first);
    if (result < 0)
        block->error = result;
    return first;
}

static enum class_verdict judge(void *context, struct bytes name)
{
    struct java_block *block = context;
    if (is_configuration_class(name) && !block->error)
        block->error = row_reader_guard(block->reader, SECRET_HADOOP_CONFIGURATION);
    if (block->error)
        return CLASS_IS_REFUSED;
    return bytes_equal(name, bytes_of(PYTHON_BROADCAST)) ? CLASS_OMITS_FIELDS : CLASS_IS_ORDINARY;
}

static void free_block(void *state)
{
    struct java_block *block = state;
    graph_reader_free(&block->java);
    builder_free(&block->objects);
    builder_free(&block->sizes);
    relation_free(&block->relation);
    row_reader_free(&block->body);
    free(block);
}

bool java_block_is_paired(const struct row_reader *reader)
{
    return reader->block_kind != BFS_KIND_RDD && reader->block_kind != BFS_KIND_BROADCAST;
}

static struct java_block *new_block(struct row_reader *reader)
{
    struct java_block *block = malloc(sizeof *block);
    if (!block)
        return NULL;
    *block = (struct java_block){
        .java = {.in = {next_piece, block, .offset = reader->offset}, judge, block},
        .is_paired = java_block_is_paired(reader),
        .is_single = reader->block_kind == BFS_KIND_BROADCAST,
        .objects.limit = reader->record.limit,
        .sizes.limit = reader->record.limit,
        .relation.is_big_endian = true,
    };
    block->has_begun = block->is_single && reader->offset > 0;
    graph_reader_clear(&block->java, reader->record.limit);
    reader->state = block;
    reader->free_state = free_block;
    return block;
}

static int failure_of(const struct java_block *block)
{
    const struct graph_reader *java = &block->java;
    if (block->error || !java->in.has_stopped)
        return block->error;
    if (java->lacks_memory)
        return -ENOMEM;
    return row_reader_refuse(block->reader, "%s",
                             java->flaw ? java->flaw : "the Java stream is cut short");
}

int java_block_read(struct row_reader *reader, java_record_reader *read, struct bytes *records,
                    int most)
{
    struct java_block *block = reader->state ? reader->state : new_block(reader);
    if (!block)
        return -ENOMEM;
    block->reader = reader;
    if (block->error || block->java.in.has_stopped)
        return failure_of(block);
    reader->is_midway = true;
    int result = read(block, records, most);
    settle(block);
    if (result < 0 && !block->java.in.has_stopped && !block->error)
        block->error = result;
    if (result <= 0)
        return failure_of(block);
    reader->is_midway = block->is_single || block->java.in.has_stopped || block->error ||
                        !java_block_is_at_reset(block);
    settle(block);
    return result;
}

/* A walk stops at the end of its bytes, but between objects that is no failure. */
static bool is_at_end(struct java_block *block)
{
    struct value_walk *in = &block->java.in;
    if (in->left > 0 || in->has_stopped)
        return false;
    walk_peek(in);
    bool has_ended = in->has_stopped && !block->error;
    in->has_stopped &= !has_ended;
    return has_ended;
}

bool java_block_is_at_reset(struct java_block *block)
{
    if (is_at_end(block))
        return true;
    uint8_t code = walk_peek(&block->java.in);
    return code == TC_RESET || code == STREAM_HEADER >> 24;
}

bool java_block_next(struct java_block *block)
{
    struct graph_reader *java = &block->java;
    while (!is_at_end(block) && graph_reader_take_reset(java))
        graph_reader_clear(java, block->reader->record.limit);
    if (is_at_end(block)) {
        java->in.has_stopped |= block->is_single && !block->has_begun;
        return false;
    }
    if (block->is_single && block->has_begun)
        graph_reader_refuse(java, "the Java stream is damaged: it goes on after its one value");
    block->has_begun = true;
    return !java->in.has_stopped;
}

/* Spark counts keys and values alike, so an odd spark.serializer.objectStreamReset parts them. */
java_ref java_block_value(struct java_block *block)
{
    if (walk_peek(&block->java.in) == TC_RESET)
        graph_reader_take_reset(&block->java);
    return graph_reader_object(&block->java);
}

void java_block_let_go(struct java_block *block, java_ref object, size_t size_before)
{
    if (object >= size_before && block->java.graph.size > JAVA_KEPT_SIZE)
        graph_reader_drop(&block->java, object);
}

int java_block_starts(struct row_reader *reader,
                      bool (*fits)(struct graph_reader *head, const struct row_reader *reader))
{
    struct bytes head;
    int result = row_reader_peek(reader, sizeof(uint32_t), &head);
    if (result <= 0 || !java_stream_starts(head.start, head.size))
        return MIN(result, 0);
    if (!fits)
        return 1;
    if (row_reader_peek_ahead(reader, HEAD_SIZE, &head) == -ENOMEM)
        return -ENOMEM;
    struct graph_reader java = {.in = {.next = head.start, .left = MIN(head.size, HEAD_SIZE)}};
    graph_reader_clear(&java, 0);
    while (graph_reader_take_reset(&java))
        ;
    result = !java.in.has_stopped && fits(&java, reader);
    graph_reader_free(&java);
    return java.lacks_memory ? -ENOMEM : result;
}
