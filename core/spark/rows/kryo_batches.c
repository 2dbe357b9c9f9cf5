/*
 * A cached DataFrame in Kryo: a run of DefaultCachedBatches. The class has a serializer of its own
 * where it has an id, and is written field by field where it has a name.
 *
 *     by id       rows (4) | columns + 1 (4) | each: size + 1 (4), bytes | statistics
 *     by name     mark | var columns + 1 | each: mark, var size + 1, bytes | rows (4) | statistics
 *
 * The statistics are a GenericInternalRow, whose array has five objects for each column. The first
 * is the column's least value, and its class is all that the block tells of the column's type.
 */
#include "java/kryo.h"
#include "spark/rows/cached_rows.h"
#include "spark/rows/kryo_kinds.h"
#include "spark/rows/kryo_window.h"
#include "spark/values/cached_batch.h"

#include <bsd/sys/endian.h>
#include <errno.h>

#define BATCH_CLASS "org.apache.spark.sql.execution.columnar.DefaultCachedBatch"
#define IS_DAMAGED \
    " is damaged, or Kryo had registered classes or other settings than Spark's defaults"

enum {
    STATISTICS_PER_COLUMN = 5,
    STATISTICS_SIZE = 64,   /* mostly enough for one column's */
    DECIMAL_TAIL_SIZE = 16, /* precision (4) | scale (4) | unscaled (8) */
    MOST_COLUMNS = 1 << 20,
    MOST_PRECISION = 38
};

struct batch {
    bool is_named;
    uint32_t columns;
};

static bool take_class(struct cursor *in, struct batch *batch)
{
    batch->is_named = kryo_take_new_named(in, BATCH_CLASS);
    return batch->is_named || kryo_take_new(in, KRYO_ID_CACHED_BATCH);
}

static int recognise(struct row_reader *reader)
{
    struct cursor in = cursor_over(kryo_look(reader, KRYO_HEAD_SIZE).bytes);
    return take_class(&in, &(struct batch){.columns = 0});
}

/* Of the array of columns, or of a column. It is UINT32_MAX for what is not there. */
static uint32_t take_length(const struct batch *batch, struct cursor *in)
{
    if (!batch->is_named)
        return (uint32_t)take_little_endian(in, 4) - 1;
    return take_u8(in) == KRYO_NEW_OBJECT ? take_var(in) - 1 : UINT32_MAX;
}

/* Moves past what the cursor has taken from the window, if that made sense. */
static int accept(struct row_reader *reader, struct kryo_window window, const struct cursor *in,
                  bool is_sound)
{
    if (in->has_failed && window.is_stuck)
        return kryo_refuse_cut(reader, "a batch");
    if (in->has_failed || !is_sound)
        return row_reader_refuse(reader, "a batch" IS_DAMAGED);
    row_reader_take(reader, window.bytes.size - in->rest.size);
    return 0;
}

static int read_head(struct row_reader *reader, struct kryo_window window, struct batch *batch)
{
    struct cursor in = cursor_over(window.bytes);
    bool is_batch = take_class(&in, batch);
    uint32_t rows = batch->is_named ? 0 : (uint32_t)take_little_endian(&in, 4);
    batch->columns = take_length(batch, &in);
    if (!is_batch && window.is_stuck)
        cursor_fail(&in);
    int error = accept(reader, window, &in,
                       is_batch && rows <= INT32_MAX && batch->columns <= MOST_COLUMNS);
    if (error)
        return error;
    cached_batch_begin(&reader->record, batch->columns);
    cached_batch_set_rows(&reader->record, rows);
    return 0;
}

static int read_column(struct row_reader *reader, const struct batch *batch, uint32_t column)
{
    struct kryo_window window = kryo_look(reader, sizeof(uint64_t));
    struct cursor in = cursor_over(window.bytes);
    uint32_t size = take_length(batch, &in);
    int result = accept(reader, window, &in, size <= INT32_MAX);
    if (result == 0 && (result = row_reader_move(reader, size, &reader->record)) == 0)
        return row_reader_refuse(reader, "a batch is cut short");
    cached_batch_end_column(&reader->record, column);
    return result < 0 ? result : 0;
}

static int read_row_count(struct row_reader *reader)
{
    struct kryo_window window = kryo_look(reader, sizeof(uint32_t));
    struct cursor in = cursor_over(window.bytes);
    uint32_t rows = (uint32_t)take_little_endian(&in, 4);
    cached_batch_set_rows(&reader->record, rows);
    return accept(reader, window, &in, rows <= INT32_MAX);
}

/* `bytes` are the walk's. Gives SQL_VOID for a class that tells nothing. */
static struct sql_type type_of(struct kryo_object least, struct bytes bytes)
{
    static const enum sql_kind boxed[] = {SQL_BOOLEAN, SQL_TINYINT, SQL_SMALLINT, SQL_INT,
                                          SQL_BIGINT,  SQL_FLOAT,   SQL_DOUBLE,   SQL_VOID};
    const struct kryo_type *type = least.class.dimensions == 0 ? least.class.type : NULL;
    if (type && type->shape == SHAPE_BOXED)
        return (struct sql_type){.kind = boxed[strcspn("ZBSIJFD", type->layout)]};
    if (type && type->shape == SHAPE_DECIMAL) {
        const uint8_t *tail = bytes.start + least.end - DECIMAL_TAIL_SIZE;
        uint32_t precision = le32dec(tail);
        uint32_t scale = le32dec(tail + 4);
        if (precision > 0 && precision <= MOST_PRECISION && scale <= precision)
            return (struct sql_type){.kind = SQL_DECIMAL, .precision = precision, .scale = scale};
    }
    bool is_string = type && type->shape == SHAPE_UTF8;
    return (struct sql_type){.kind = is_string ? SQL_STRING : SQL_VOID};
}

static bool walk_statistics(struct kryo_walk *walk, struct bytes bytes, enum spark_line line,
                            const struct batch *batch, struct builder *packed)
{
    struct kryo_class_ref row;
    struct kryo_class_ref array;
    kryo_walk_start(walk, bytes, (struct kryo_dialect){.line = line}, NULL);
    kryo_walk_assume(walk, batch->is_named, batch->is_named ? batch->columns + 2 : 1);
    bool is_good = kryo_walk_enter(walk, &row) && kryo_walk_enter(walk, &array) &&
                   row.type->shape == SHAPE_INTERNAL_ROW && array.dimensions == 1 &&
                   take_var(&walk->in) - 1 == STATISTICS_PER_COLUMN * batch->columns;
    for (uint32_t i = 0; is_good && i < STATISTICS_PER_COLUMN * batch->columns; i++) {
        is_good = kryo_walk_inner(walk);
        if (is_good && i % STATISTICS_PER_COLUMN == 0) {
            struct sql_type stored = type_of(walk->last, bytes);
            cached_batch_set_type(packed, i / STATISTICS_PER_COLUMN, &stored);
        }
    }
    kryo_walk_free(walk);
    return is_good || kryo_walk_stop(walk, KRYO_NONSENSE, "no statistics");
}

/* Spark 4.0 writes the batch's name, as Spark 3 does. The id of Object[] tells the line at once. */
static int read_statistics(struct row_reader *reader, const struct batch *batch)
{
    struct kryo_walk walk;
    for (size_t size = KRYO_HEAD_SIZE + (size_t)STATISTICS_SIZE * batch->columns;; size *= 2) {
        struct kryo_window window = kryo_look(reader, size);
        for (enum spark_line line = batch->is_named ? SPARK_3 : SPARK_4; line < SPARK_LINES;
             line++) {
            if (walk_statistics(&walk, window.bytes, line, batch, &reader->record)) {
                row_reader_take(reader, kryo_walk_offset(&walk));
                return 0;
            }
            if (walk.stop != KRYO_NONSENSE)
                break;
        }
        if (walk.stop == KRYO_NONSENSE)
            return row_reader_refuse(reader, "a batch's row of statistics" IS_DAMAGED);
        if (walk.stop != KRYO_CUT || window.is_stuck)
            return kryo_refuse_walk(reader, &walk);
    }
}

static int read_batch(struct row_reader *reader, struct bytes *batches, int most)
{
    (void)most;
    struct kryo_window window = kryo_look(reader, KRYO_HEAD_SIZE);
    if (window.bytes.size == 0 && window.is_last)
        return 0;
    struct batch batch;
    int error = read_head(reader, window, &batch);
    reader->is_midway = !error;
    for (uint32_t column = 0; !error && column < batch.columns; column++)
        error = read_column(reader, &batch, column);
    if (!error && batch.is_named)
        error = read_row_count(reader);
    if (!error)
        error = read_statistics(reader, &batch);
    if (error || reader->record.has_failed)
        return error ? error : -ENOMEM;
    reader->is_midway = false;
    batches[0] = built(&reader->record);
    return 1;
}

const struct row_kind kryo_batches_kind = {
    .name = "a cached partition of a DataFrame, in Kryo",
    .blocks = BLOCKS_OF(RDD),
    .recognise = recognise,
    .read = read_batch,
    CACHED_ROWS,
};
