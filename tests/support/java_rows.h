/* Reads a block in memory as `rows` does, for the tests and the fuzzer of Java streams. */
#pragma once

#include "base/error.h"
#include "spark/rows/row_kind.h"

struct java_rows {
    struct bytes block;
    enum bfs_block_kind block_kind;
    enum row_reach reach;
    size_t piece_size;
    size_t limit;    /* of each buffer, unless zero */
    int last_result; /* of `fetch`, after the bytes */

    struct builder lines; /* a record of Spark SQL gives its size instead of its rows */
    size_t records;
    struct row_reader reader; /* freed, but for `kind`, `flaw` and `secret` */
    struct error_catch errors;
};

static inline int java_rows_fetch(void *context, struct bytes *piece)
{
    struct java_rows *rows = context;
    size_t size = rows->block.size < rows->piece_size ? rows->block.size : rows->piece_size;
    *piece = (struct bytes){rows->block.start, size};
    rows->block = (struct bytes){rows->block.start + size, rows->block.size - size};
    return size > 0 ? 1 : rows->last_result;
}

static inline int java_rows_put(struct java_rows *rows, struct bytes record)
{
    rows->records++;
    if (!rows->reader.kind->fit)
        return row_kind_put_lines(rows->reader.kind, &(struct row_format){.schema = NULL},
                                  &rows->lines, record);
    put_decimal(&rows->lines, (int64_t)record.size);
    put_byte(&rows->lines, '\n');
    return 0;
}

/* Returns 0 or the first error. The caller frees `lines`. */
static inline int java_rows_read(struct java_rows *rows)
{
    struct bytes records[ROWS_AT_ONCE];
    int count = 0;
    int error = 0;
    rows->lines.limit = rows->limit;
    rows->reader = (struct row_reader){java_rows_fetch,
                                       rows,
                                       rows->block_kind,
                                       .reach = rows->reach,
                                       .joined.limit = rows->limit,
                                       .record.limit = rows->limit};
    error_catch(&rows->errors);
    while (!error && (count = row_kind_read(&rows->reader, records, ROWS_AT_ONCE)) > 0)
        for (int i = 0; i < count && !error; i++)
            error = java_rows_put(rows, records[i]);
    error_release(&rows->errors);
    row_reader_free(&rows->reader);
    return error ? error : count;
}
