/*
 * UnsafeRows in Kryo: a run of them in a local checkpoint, an array of them in a broadcast, and a
 * join's hash relation.
 *
 *     row             class | mark | size (4) | columns (4) | bytes
 *     array           class | mark | var count + 1 | rows
 *     long relation   class | mark | mark | map | columns (4) | mark | size 0 (4) | columns (4)
 */
#include "java/kryo.h"
#include "spark/rows/kryo_kinds.h"
#include "spark/rows/kryo_window.h"
#include "spark/rows/relation.h"
#include "spark/rows/unsafe_rows.h"

#include <bsd/sys/endian.h>
#include <errno.h>
#include <stdlib.h>

#define NULL_KEYS "org.apache.spark.sql.execution.joins.HashedRelationWithAllNullKeys$"

enum {
    ROW_HEAD_SIZE = 11,
    ROW_MAX_SIZE = 256 << 20,
    LONG_TAIL_SIZE = 13
};

enum carrier {
    CARRIER_NONE,
    CARRIER_ARRAY,
    CARRIER_EMPTY,
    CARRIER_HASHED,
    CARRIER_LONG
};

struct broadcast {
    enum carrier carrier;
    uint32_t rows_left; /* of an array */
    bool has_tail;
    struct relation relation;
};

/* ---- Rows ---- */

/* Gives the size of the row with its head, or zero if that is no row's head. */
static size_t measure_row(const uint8_t head[ROW_HEAD_SIZE], uint32_t *columns)
{
    unsigned tag = KRYO_ID_UNSAFE_ROW + KRYO_FIRST_ID;
    uint32_t size = le32dec(head + 3);
    *columns = le32dec(head + 7);
    bool is_row = head[0] == (tag | 0x80) && head[1] == tag >> 7 && head[2] == KRYO_NEW_OBJECT &&
                  size % 8 == 0 && size <= ROW_MAX_SIZE && *columns <= size / 8;
    return is_row ? ROW_HEAD_SIZE + size : 0;
}

/* Most rows lie whole within a piece, and are given in place. */
static int read_in_place(struct row_reader *reader, struct bytes *rows, int most)
{
    struct bytes *piece = &reader->piece;
    int count = 0;
    while (count < most && piece->size >= ROW_HEAD_SIZE) {
        uint32_t columns;
        size_t size = measure_row(piece->start, &columns);
        if (size == 0 || size > piece->size || columns != reader->column_count)
            break;
        rows[count++] = (struct bytes){piece->start + ROW_HEAD_SIZE, size - ROW_HEAD_SIZE};
        *piece = (struct bytes){piece->start + size, piece->size - size};
        reader->offset += size;
    }
    return count;
}

static int read_run(struct row_reader *reader, struct bytes *rows, int most)
{
    int count = reader->joined.size == 0 ? read_in_place(reader, rows, most) : 0;
    if (count > 0)
        return count;
    struct kryo_window window = kryo_look(reader, ROW_HEAD_SIZE);
    if (window.bytes.size < ROW_HEAD_SIZE)
        return window.bytes.size == 0 && window.is_last ? 0 : kryo_refuse_cut(reader, "a row");
    uint32_t columns;
    size_t size = measure_row(window.bytes.start, &columns);
    if (size == 0 || (reader->column_count > 0 && columns != reader->column_count))
        return row_reader_refuse(reader, "a row's head is damaged, or it is larger than the limit "
                                         "of 256 MiB, or spark.kryo.unsafe was false");
    window = kryo_look(reader, size);
    if (window.bytes.size < size)
        return kryo_refuse_cut(reader, "a row");
    reader->column_count = columns;
    rows[0] = (struct bytes){window.bytes.start + ROW_HEAD_SIZE, size - ROW_HEAD_SIZE};
    row_reader_take(reader, size);
    return 1;
}

/* ---- Broadcasts ---- */

static enum carrier take_carrier(struct cursor *in)
{
    if (kryo_take_new(in, KRYO_ID_INTERNAL_ROWS))
        return CARRIER_ARRAY;
    if (kryo_take_new(in, KRYO_ID_EMPTY_RELATION) || kryo_take_new_named(in, NULL_KEYS))
        return CARRIER_EMPTY;
    if (kryo_take_new(in, KRYO_ID_HASHED_RELATION))
        return CARRIER_HASHED;
    return kryo_take_new(in, KRYO_ID_LONG_RELATION) ? CARRIER_LONG : CARRIER_NONE;
}

static void free_broadcast(void *state)
{
    struct broadcast *broadcast = state;
    relation_free(&broadcast->relation);
    free(broadcast);
}

static int start_broadcast(struct row_reader *reader)
{
    struct bytes head = kryo_look(reader, KRYO_HEAD_SIZE).bytes;
    struct cursor in = cursor_over(head);
    enum carrier carrier = take_carrier(&in);
    uint32_t count = carrier == CARRIER_ARRAY || carrier == CARRIER_LONG ? take_var(&in) - 1 : 0;
    if (carrier == CARRIER_NONE || count > (carrier == CARRIER_ARRAY ? INT32_MAX : 0))
        return row_reader_refuse(reader, "the broadcast's head is damaged or cut short");
    struct broadcast *broadcast = malloc(sizeof *broadcast);
    if (!broadcast)
        return -ENOMEM;
    *broadcast = (struct broadcast){.carrier = carrier, count};
    reader->state = broadcast;
    reader->free_state = free_broadcast;
    reader->is_midway = true;
    row_reader_take(reader, head.size - in.rest.size);
    return 0;
}

static int read_array(struct broadcast *array, struct row_reader *reader, struct bytes *rows,
                      int most)
{
    if (array->rows_left == 0)
        return 0;
    int count =
        read_run(reader, rows, array->rows_left < (uint32_t)most ? (int)array->rows_left : most);
    if (count == 0)
        return row_reader_refuse(reader, "the array of rows is cut short");
    array->rows_left -= count > 0 ? (uint32_t)count : 0;
    return count;
}

/* The first call reads the whole map, so the number of columns can be known before any row. */
static int read_long_relation(struct broadcast *broadcast, struct row_reader *reader,
                              struct bytes *rows, int most)
{
    int count = relation_read_long_map(&broadcast->relation, reader, rows, most);
    if (count < 0 || broadcast->has_tail)
        return count;
    struct bytes tail = kryo_look(reader, LONG_TAIL_SIZE).bytes;
    if (tail.size < LONG_TAIL_SIZE)
        return kryo_refuse_cut(reader, "the hash relation");
    reader->column_count = le32dec(tail.start);
    uint32_t size = le32dec(tail.start + 5);
    if (tail.start[4] != KRYO_NEW_OBJECT || le32dec(tail.start + 9) != reader->column_count)
        return row_reader_refuse(reader, "the hash relation's number of columns is damaged");
    row_reader_take(reader, LONG_TAIL_SIZE);
    broadcast->has_tail = true;
    int result = row_reader_move(reader, size, NULL); /* the row that a lookup last gave */
    if (result == 0)
        return row_reader_refuse(reader, "the hash relation is cut short");
    return result < 0 ? result : count;
}

static int read_broadcast(struct row_reader *reader, struct bytes *rows, int most)
{
    int result = reader->state ? 0 : start_broadcast(reader);
    if (result < 0)
        return result;
    struct broadcast *broadcast = reader->state;
    if (broadcast->carrier == CARRIER_ARRAY)
        result = read_array(broadcast, reader, rows, most);
    else if (broadcast->carrier == CARRIER_HASHED)
        result = relation_read_hashed(&broadcast->relation, reader, rows, most);
    else if (broadcast->carrier == CARRIER_LONG)
        result = read_long_relation(broadcast, reader, rows, most);
    return result == 0 ? kryo_expect_end(reader) : result;
}

/* ---- The kinds ---- */

static int recognise_rows(struct row_reader *reader)
{
    struct cursor in = cursor_over(kryo_look(reader, KRYO_HEAD_SIZE).bytes);
    return kryo_take_new(&in, reader->block_kind == BFS_KIND_RDD ? KRYO_ID_UNSAFE_ROW
                                                                 : KRYO_ID_INTERNAL_ROWS);
}

static int read_rows(struct row_reader *reader, struct bytes *rows, int most)
{
    return (reader->block_kind == BFS_KIND_RDD ? read_run : read_broadcast)(reader, rows, most);
}

const struct row_kind kryo_rows_kind = {
    .name = "rows of Spark SQL in Kryo",
    .content = "SQL rows",
    .blocks = BLOCKS_OF(RDD) | BLOCKS_OF(BROADCAST),
    .recognise = recognise_rows,
    .read = read_rows,
    UNSAFE_ROWS,
};

static int recognise_relation(struct row_reader *reader)
{
    struct cursor in = cursor_over(kryo_look(reader, KRYO_HEAD_SIZE).bytes);
    return take_carrier(&in) > CARRIER_ARRAY;
}

const struct row_kind kryo_relation_kind = {
    .name = "a join's hash relation in Kryo",
    .content = "hash relation",
    .blocks = BLOCKS_OF(BROADCAST),
    .recognise = recognise_relation,
    .read = read_broadcast,
    UNSAFE_ROWS,
};
