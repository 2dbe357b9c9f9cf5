/* What carries the rows of Spark SQL in a Java stream: cached batches, UnsafeRows and relations. */
#include "spark/rows/cached_rows.h"
#include "spark/rows/java_block.h"
#include "spark/rows/java_kinds.h"
#include "spark/rows/unsafe_rows.h"
#include "spark/values/cached_batch.h"

#include <errno.h>

#define CACHED_BATCH "org.apache.spark.sql.execution.columnar.DefaultCachedBatch"
#define UNSAFE_ROW "org.apache.spark.sql.catalyst.expressions.UnsafeRow"
#define JOINS "org.apache.spark.sql.execution.joins."

enum {
    STATS_PER_COLUMN = 5, /* of which the first is the least value */
    MAX_COLUMNS = 1 << 20,
    RECORDS_SIZE = 64 << 10
};

static bool is_named(const struct graph_reader *java, java_ref class, const char *name)
{
    const uint8_t *graph = java->graph.start;
    return class &&
           bytes_equal(java_text(graph, java_class_at(graph, class)->name), bytes_of(name));
}

/* ---- Cached batches ---- */

static struct sql_type stored_type(const uint8_t *graph, java_ref least)
{
    static const enum sql_kind boxed[UINT8_MAX + 1] = {
        ['Z'] = SQL_BOOLEAN, ['B'] = SQL_TINYINT, ['S'] = SQL_SMALLINT, ['I'] = SQL_INT,
        ['J'] = SQL_BIGINT,  ['F'] = SQL_FLOAT,   ['D'] = SQL_DOUBLE};
    int64_t precision;
    int64_t scale;
    if (java_is_a(graph, least, "org.apache.spark.unsafe.types.UTF8String"))
        return (struct sql_type){.kind = SQL_STRING};
    if (java_get_integer(graph, least, "_precision", &precision) &&
        java_get_integer(graph, least, "_scale", &scale))
        return (struct sql_type){.kind = SQL_DECIMAL, (unsigned)precision, (unsigned)scale};
    return (struct sql_type){.kind = boxed[java_get(graph, least, "value").type]};
}

static void read_stats(struct graph_reader *java, uint32_t column_count, struct builder *packed)
{
    java_ref row = graph_reader_object(java);
    const uint8_t *graph = java->graph.start;
    struct java_slots stats = java_elements(graph, java_get_ref(graph, row, "values"));
    if (stats.count != (size_t)column_count * STATS_PER_COLUMN)
        graph_reader_refuse(java, "a cached batch's statistics do not fit its columns");
    for (uint32_t i = 0; i < column_count && !java->in.has_stopped; i++) {
        struct sql_type type = stored_type(graph, stats.at[(size_t)i * STATS_PER_COLUMN].ref);
        if (type.kind != SQL_VOID)
            cached_batch_set_type(packed, i, &type);
    }
}

/* Its fields are numRows, buffers and stats. The buffers go straight into the record. */
static int read_batch(struct java_block *block, struct bytes *record, int most)
{
    (void)most;
    struct graph_reader *java = &block->java;
    struct builder *packed = &block->reader->record;
    if (!java_block_next(block) || !graph_reader_open(java, TC_OBJECT, CACHED_BATCH))
        return 0;
    uint32_t row_count = (uint32_t)walk_number(&java->in, sizeof(int32_t));
    graph_reader_open(java, TC_ARRAY, "[[B");
    uint32_t column_count = (uint32_t)walk_number(&java->in, sizeof(int32_t));
    if (column_count > MAX_COLUMNS)
        return row_reader_refuse(block->reader, "a cached batch's number of columns is damaged");
    cached_batch_begin(packed, column_count);
    cached_batch_set_rows(packed, row_count);
    for (uint32_t i = 0; i < column_count && !java->in.has_stopped && !packed->has_failed; i++) {
        graph_reader_open(java, TC_ARRAY, "[B");
        walk_copy(&java->in, walk_number(&java->in, sizeof(int32_t)), packed);
        cached_batch_end_column(packed, i);
    }
    if (packed->has_failed)
        return -ENOMEM;
    read_stats(java, column_count, packed);
    *record = built(packed);
    return !java->in.has_stopped;
}

static int read_batches(struct row_reader *reader, struct bytes *records, int most)
{
    return java_block_read(reader, read_batch, records, most);
}

static bool starts_batches(struct graph_reader *head, const struct row_reader *reader)
{
    (void)reader;
    return graph_reader_open(head, TC_OBJECT, CACHED_BATCH);
}

static int recognise_batches(struct row_reader *reader)
{
    return java_block_starts(reader, starts_batches);
}

const struct row_kind java_batches_kind = {
    .name = "a cached partition of a DataFrame",
    .blocks = BLOCKS_OF(RDD),
    .recognise = recognise_batches,
    .read = read_batches,
    CACHED_ROWS,
};

/* ---- UnsafeRows: each writes its size, its number of columns, and its bytes ---- */

/* Appends the row to the reader's record. */
static bool read_row(struct java_block *block, size_t *size)
{
    struct graph_reader *java = &block->java;
    size_t size_before = java->graph.size;
    java_ref object = graph_reader_object(java);
    const uint8_t *graph = java->graph.start;
    if (!java_is_a(graph, object, UNSAFE_ROW))
        graph_reader_refuse(java, "an object among the rows is no UnsafeRow");
    if (java->in.has_stopped)
        return false;
    struct cursor in = cursor_over(java_extra_data(graph, object, java_class_of(graph, object)));
    *size = (uint32_t)take_i32(&in);
    uint32_t column_count = (uint32_t)take_i32(&in);
    if (in.has_failed || *size != in.rest.size) {
        graph_reader_refuse(java, "a row's length is damaged");
        return false;
    }
    block->reader->column_count = column_count;
    put_bytes(&block->reader->record, in.rest.start, *size);
    java_block_let_go(block, object, size_before);
    return true;
}

static int read_rows_while(struct java_block *block, bool (*has_row)(struct java_block *),
                           struct bytes *rows, int most)
{
    struct builder *record = &block->reader->record;
    int count = 0;
    record->size = 0;
    if (!builder_grow(record, 1))
        return -ENOMEM;
    while (count < most && record->size < RECORDS_SIZE &&
           (count == 0 || block->is_single || !java_block_is_at_reset(block)) && has_row(block) &&
           read_row(block, &rows[count].size))
        count++;
    if (record->has_failed)
        return -ENOMEM;
    for (int i = 0; i < count; i++)
        rows[i].start = i > 0 ? rows[i - 1].start + rows[i - 1].size : record->start;
    return count;
}

static int read_some_rows(struct java_block *block, struct bytes *rows, int most)
{
    return read_rows_while(block, java_block_next, rows, most);
}

static int read_rows(struct row_reader *reader, struct bytes *rows, int most)
{
    return java_block_read(reader, read_some_rows, rows, most);
}

static bool starts_rows(struct graph_reader *head, const struct row_reader *reader)
{
    (void)reader;
    return graph_reader_open(head, TC_OBJECT, UNSAFE_ROW);
}

static int recognise_rows(struct row_reader *reader)
{
    return java_block_starts(reader, starts_rows);
}

const struct row_kind java_rows_kind = {
    .name = "rows of Spark SQL",
    .content = "SQL rows",
    .blocks = BLOCKS_OF(RDD) | BLOCKS_OF(BROADCAST),
    .recognise = recognise_rows,
    .read = read_rows,
    UNSAFE_ROWS,
};

/* ---- A broadcast array of those ---- */

static bool has_element(struct java_block *block)
{
    if (block->elements_left == 0 && java_block_next(block)) {
        graph_reader_open(&block->java, TC_ARRAY, NULL);
        block->elements_left = (uint32_t)walk_number(&block->java.in, sizeof(int32_t));
    }
    if (block->elements_left == 0)
        return false;
    block->elements_left--;
    return true;
}

static int read_some_elements(struct java_block *block, struct bytes *rows, int most)
{
    return read_rows_while(block, has_element, rows, most);
}

static int read_row_array(struct row_reader *reader, struct bytes *rows, int most)
{
    return java_block_read(reader, read_some_elements, rows, most);
}

static bool starts_row_array(struct graph_reader *head, const struct row_reader *reader)
{
    java_ref class = graph_reader_open(head, TC_ARRAY, NULL);
    return (is_named(head, class, "[Lorg.apache.spark.sql.catalyst.InternalRow;") ||
            is_named(head, class, "[L" UNSAFE_ROW ";")) &&
           (walk_number(&head->in, sizeof(int32_t)) == 0 || starts_rows(head, reader));
}

static int recognise_row_array(struct row_reader *reader)
{
    return java_block_starts(reader, starts_row_array);
}

const struct row_kind java_row_array_kind = {
    .name = "rows of Spark SQL",
    .content = "SQL rows",
    .blocks = BLOCKS_OF(BROADCAST),
    .recognise = recognise_row_array,
    .read = read_row_array,
    UNSAFE_ROWS,
};

/* ---- Hash relations ---- */

static bool is_empty_relation(struct bytes name)
{
    return bytes_equal(name, bytes_of(JOINS "EmptyHashedRelation$")) ||
           bytes_equal(name, bytes_of(JOINS "HashedRelationWithAllNullKeys$"));
}

static int fetch_body(void *context, struct bytes *piece)
{
    struct java_block *block = context;
    *piece = graph_reader_block_data(&block->java);
    return piece->size > 0 ? 1 : block->error;
}

/* A LongHashedRelation writes its number of columns, and then its map as an object of its own. */
static void open_long_map(struct java_block *block)
{
    struct graph_reader *java = &block->java;
    if (walk_number(&java->in, 2) != (TC_BLOCKDATA << 8 | sizeof(int32_t)))
        graph_reader_refuse(java, "a hash relation's number of columns is damaged");
    block->reader->column_count = (uint32_t)walk_number(&java->in, sizeof(int32_t));
    graph_reader_open(java, TC_OBJECT, JOINS "LongToUnsafeRowMap");
    block->open_objects++;
}

/* An empty relation is a Scala object, which Scala 2.13 writes as a proxy that holds its class. */
static void open_relation(struct java_block *block)
{
    struct graph_reader *java = &block->java;
    java_ref class = graph_reader_open(java, TC_OBJECT, NULL);
    bool is_long = is_named(java, class, JOINS "LongHashedRelation");
    if (is_named(java, class, "scala.runtime.ModuleSerializationProxy"))
        graph_reader_object(java);
    else if (is_long || is_named(java, class, JOINS "UnsafeHashedRelation"))
        block->open_objects = 1;
    else if (class && java_class_at(java->graph.start, class)->extra)
        graph_reader_close(java);
    if (is_long)
        open_long_map(block);
    size_t limit = block->reader->record.limit;
    block->body =
        (struct row_reader){fetch_body, block, .joined.limit = limit, .record.limit = limit};
}

static int read_body(struct java_block *block, struct bytes *rows, int most)
{
    struct row_reader *body = &block->body;
    bool is_long = block->open_objects == 2;
    int result = (is_long ? relation_read_long_map : relation_read_hashed)(&block->relation, body,
                                                                           rows, most);
    if (!is_long)
        block->reader->column_count = body->column_count;
    block->reader->row_count = body->row_count;
    if (result == -EBADMSG && !block->java.in.has_stopped)
        return row_reader_refuse(block->reader, "%s", body->flaw);
    if (result == 0 && (body->piece.size > 0 || body->joined.size > body->taken))
        return row_reader_refuse(block->reader, "a hash relation goes on after its last row");
    for (; result == 0 && block->open_objects > 0; block->open_objects--)
        graph_reader_close(&block->java);
    return result;
}

static int read_some_of_relation(struct java_block *block, struct bytes *rows, int most)
{
    if (!block->has_begun && java_block_next(block))
        open_relation(block);
    int result =
        block->open_objects > 0 && !block->java.in.has_stopped ? read_body(block, rows, most) : 0;
    if (result == 0)
        java_block_next(block); /* It refuses anything after the relation. */
    return result;
}

static int read_relation(struct row_reader *reader, struct bytes *rows, int most)
{
    return java_block_read(reader, read_some_of_relation, rows, most);
}

static bool starts_relation(struct graph_reader *head, const struct row_reader *reader)
{
    (void)reader;
    java_ref class = graph_reader_open(head, TC_OBJECT, NULL);
    if (is_named(head, class, JOINS "UnsafeHashedRelation") ||
        is_named(head, class, JOINS "LongHashedRelation"))
        return true;
    if (is_named(head, class, "scala.runtime.ModuleSerializationProxy"))
        class = graph_reader_object(head);
    const uint8_t *graph = head->graph.start;
    return java_class_of(graph, class) == JAVA_CLASS &&
           is_empty_relation(java_text(graph, java_class_at(graph, class)->name));
}

static int recognise_relation(struct row_reader *reader)
{
    return java_block_starts(reader, starts_relation);
}

const struct row_kind java_relation_kind = {
    .name = "a join's hash relation",
    .content = "hash relation",
    .blocks = BLOCKS_OF(BROADCAST),
    .recognise = recognise_relation,
    .read = read_relation,
    UNSAFE_ROWS,
};
