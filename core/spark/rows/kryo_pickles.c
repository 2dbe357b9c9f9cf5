/*
 * PySpark's pickles in Kryo. An RDD's block is a run of byte arrays, each a pickled batch. In a
 * shuffle, a number that only chose the reducer precedes each: a Long if Python chose by a key, and
 * otherwise an Integer. A PythonBroadcast is a
 * Java stream, in which the class writes its id and the pickle as block data.
 */
#include "java/grammar.h"
#include "java/kryo.h"
#include "java/stream.h"
#include "spark/rows/kryo_kinds.h"
#include "spark/rows/kryo_window.h"
#include "spark/rows/pickle_rows.h"
#include "spark/values/pickle.h"

#include <errno.h>
#include <sys/param.h>

enum {
    DESCRIPTION_SIZE = 4096, /* several times that of the class PythonBroadcast */
    BLOCK_HEAD_SIZE = 5
};

/* ---- Batches ---- */

/* Takes what precedes a pickle, and gives its size. */
static bool take_array_head(const struct row_reader *reader, struct cursor *in, uint32_t *size)
{
    if (reader->block_kind != BFS_KIND_RDD && reader->block_kind != BFS_KIND_BROADCAST) {
        int key = take_u8(in) - KRYO_FIRST_ID;
        if (key != KRYO_ID_LONG && key != KRYO_ID_INT)
            return false;
        take_bytes(in, key == KRYO_ID_LONG ? sizeof(int64_t) : sizeof(int32_t));
    }
    if (!kryo_take_new(in, KRYO_ID_BYTES))
        return false;
    *size = take_var(in) - 1;
    return *size <= INT32_MAX;
}

static int recognise_batches(struct row_reader *reader)
{
    struct bytes first = kryo_look(reader, 1).bytes;
    if (first.size == 0 || first.start[0] == KRYO_NULL)
        return 0; /* as quickly as can be, for each segment of Spark SQL's shuffles */
    struct cursor in = cursor_over(kryo_look(reader, KRYO_HEAD_SIZE).bytes);
    uint32_t size;
    return take_array_head(reader, &in, &size) &&
           pickle_starts((struct bytes){in.rest.start, MIN(in.rest.size, size)}, size);
}

static int read_batch(struct row_reader *reader, struct bytes *pickles, int most)
{
    (void)most;
    struct kryo_window window = kryo_look(reader, KRYO_HEAD_SIZE);
    struct cursor in = cursor_over(window.bytes);
    uint32_t size;
    if (window.bytes.size == 0 && window.is_last)
        return 0;
    if (!take_array_head(reader, &in, &size))
        return window.is_stuck && in.rest.size < 2
                   ? kryo_refuse_cut(reader, "a pickle")
                   : row_reader_refuse(reader, "the head of a pickle's array is damaged");
    reader->lacks_keys = window.bytes.start[0] == KRYO_FIRST_ID + KRYO_ID_INT;
    size_t start = window.bytes.size - in.rest.size;
    window = kryo_look(reader, start + size);
    if (window.bytes.size < start + size)
        return kryo_refuse_cut(reader, "a pickle");
    pickles[0] = (struct bytes){window.bytes.start + start, size};
    int error = pickle_rows_guard(reader, pickles[0]);
    if (error)
        return error;
    row_reader_take(reader, start + size);
    return 1;
}

const struct row_kind kryo_pickles_kind = {
    .name = "PySpark's pickles in Kryo",
    .content = "pickles",
    .blocks = BLOCKS_OF(RDD) | BLOCKS_OF(BROADCAST),
    .recognise = recognise_batches,
    .read = read_batch,
    .put = pickle_rows_put_batch,
};

const struct row_kind kryo_shuffled_pickles_kind = {
    .name = "PySpark's pickles in Kryo",
    .content = "pickles",
    .recognise = recognise_batches,
    .read = read_batch,
    .put = pickle_rows_put_batch,
    .visit_pairs = pickle_visit_pairs,
};

/* ---- PythonBroadcast ---- */

static int recognise_broadcast(struct row_reader *reader)
{
    struct cursor in = cursor_over(kryo_look(reader, KRYO_HEAD_SIZE).bytes);
    return kryo_take_new(&in, KRYO_ID_PYTHON_BROADCAST) &&
           java_stream_starts(in.rest.start, in.rest.size);
}

/* The stream's magic, and the description of a class that has no serializable superclass. */
static bool skip_description(struct cursor *in)
{
    take_bytes(in, sizeof(uint32_t));
    if (take_unsigned(in, 2) != (TC_OBJECT << 8 | TC_CLASSDESC))
        return false;
    take_utf(in);
    take_bytes(in, sizeof(int64_t) + 1);
    for (uint64_t fields = take_unsigned(in, 2); fields > 0; fields--) {
        uint8_t type = take_u8(in);
        take_utf(in);
        if (type != 'L' && type != '[')
            continue;
        if (take_u8(in) == TC_STRING)
            take_utf(in);
        else
            take_i32(in);
    }
    return take_unsigned(in, 2) == (TC_ENDBLOCKDATA << 8 | TC_NULL);
}

static int join_block_data(struct row_reader *reader)
{
    for (;;) {
        struct cursor in = cursor_over(kryo_look(reader, BLOCK_HEAD_SIZE).bytes);
        uint8_t code = take_u8(&in);
        size_t width = code == TC_BLOCKDATA ? 1 : code == TC_BLOCKDATALONG ? 4 : 0;
        uint64_t size = take_unsigned(&in, width);
        if (in.has_failed)
            return kryo_refuse_cut(reader, "the pickle");
        if (width == 0 && code != TC_ENDBLOCKDATA)
            return row_reader_refuse(reader, "the pickle's framing is damaged");
        row_reader_take(reader, 1 + width);
        if (code == TC_ENDBLOCKDATA)
            return kryo_expect_end(reader);
        int result = row_reader_move(reader, size, &reader->record);
        if (result <= 0)
            return result < 0 ? result : row_reader_refuse(reader, "the pickle is cut short");
    }
}

static int read_broadcast(struct row_reader *reader, struct bytes *pickles, int most)
{
    (void)most;
    if (reader->offset > 0)
        return row_reader_guard(reader, reader->secret);
    struct kryo_window window = kryo_look(reader, DESCRIPTION_SIZE);
    struct cursor in = cursor_over(window.bytes);
    if (!kryo_take_new(&in, KRYO_ID_PYTHON_BROADCAST) || !skip_description(&in))
        return in.has_failed && window.is_stuck
                   ? kryo_refuse_cut(reader, "the PythonBroadcast")
                   : row_reader_refuse(reader, "the PythonBroadcast is damaged");
    reader->is_midway = true;
    reader->record.size = 0;
    row_reader_take(reader, window.bytes.size - in.rest.size);
    int error = join_block_data(reader);
    if (error)
        return error;
    struct cursor data = cursor_over(built(&reader->record));
    take_i64(&data); /* the broadcast's id */
    pickles[0] = data.rest;
    error = pickle_rows_guard(reader, data.rest);
    return error ? error : 1;
}

const struct row_kind kryo_python_broadcast_kind = {
    .name = "a broadcast variable of PySpark's in Kryo",
    .content = "pickles",
    .blocks = BLOCKS_OF(BROADCAST),
    .recognise = recognise_broadcast,
    .read = read_broadcast,
    .put = pickle_rows_put_variable,
};
