/*
 * The input is read as the body of each hash relation, and as a cached batch of one column:
 *
 *     stored kind | precision | scale | rows | a type in DDL, and a newline | the column's buffer
 *
 * Whatever is printed of the batch, as that type or by a guess, must be a line of JSON for each
 * row.
 */
#include "base/cursor.h"
#include "base/error.h"
#include "spark/rows/cached_rows.h"
#include "spark/rows/relation.h"
#include "spark/values/cached_batch.h"
#include "tests/fuzz/fuzz.h"

#include <jansson.h>

static const struct row_kind kind = {.name = "batches", CACHED_ROWS};

static int fetch(void *context, struct bytes *piece)
{
    struct cursor *in = context;
    *piece = take_bytes(in, (in->rest.size + 1) / 2);
    return piece->size > 0;
}

static void read_relation(struct bytes input, bool is_map, bool is_big_endian)
{
    struct cursor in = cursor_over(input);
    struct row_reader body = {fetch, .context = &in};
    struct relation relation = {.is_big_endian = is_big_endian};
    struct builder rows = {.start = NULL};
    for (struct bytes row;
         (is_map ? relation_read_long_map : relation_read_hashed)(&relation, &body, &row, 1) > 0;)
        put_bytes(&rows, row.start, row.size);
    require(rows.size <= input.size);
    builder_free(&rows);
    relation_free(&relation);
    row_reader_free(&body);
}

static void check_lines(struct bytes text, uint32_t rows)
{
    for (; rows > 0; rows--) {
        const uint8_t *end = memchr(text.start, '\n', text.size);
        require(end);
        size_t size = (size_t)(end + 1 - text.start);
        json_error_t error;
        json_auto_t *value = json_loadb((const char *)text.start, size,
                                        JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &error);
        require(value || json_error_code(&error) == json_error_null_byte_in_key ||
                json_error_code(&error) == json_error_numeric_overflow);
        text = (struct bytes){end + 1, text.size - size};
    }
    require(text.size == 0);
}

static void print_batch(struct bytes packed, struct bytes ddl, uint32_t rows)
{
    struct row_sample sample = {.kind = &kind};
    struct row_format format = {.schema = NULL};
    struct builder text = {.start = NULL};
    require(row_sample_add(&sample, packed, 0) == 0);
    if ((ddl.size == 0 || row_format_parse(&format, ddl) == 0) &&
        row_kind_fit(&format, &sample, NULL) == 0 &&
        row_kind_put_lines(&kind, &format, &text, packed) == 0)
        check_lines(built(&text), rows);
    builder_free(&text);
    arena_free(&format.arena);
    row_sample_free(&sample);
}

static void read_batch(struct bytes input)
{
    struct cursor in = cursor_over(input);
    unsigned number = take_u8(&in) % (SQL_DECIMAL + 2);
    struct sql_type stored = {.kind = number > SQL_DECIMAL ? SQL_STRING : (enum sql_kind)number};
    stored.precision = take_u8(&in);
    stored.scale = (unsigned)as_signed(take_u8(&in), 1);
    uint32_t rows = take_u8(&in);
    struct cursor before = in;
    if (!skip_to(&in, bytes_of("\n")))
        return;
    struct bytes ddl = taken_since(&before, &in);
    take_u8(&in);
    struct builder packed = {.start = NULL};
    cached_batch_begin(&packed, 1);
    cached_batch_set_rows(&packed, rows);
    cached_batch_set_type(&packed, 0, &stored);
    put_bytes(&packed, in.rest.start, in.rest.size);
    cached_batch_end_column(&packed, 0);
    packed.start = realloc(packed.start, packed.size); /* so that the sanitizer sees its end */
    print_batch(built(&packed), ddl, rows);
    print_batch(built(&packed), bytes_of(""), rows);
    builder_free(&packed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error_catch refusals = {.visit = NULL};
    error_catch(&refusals);
    for (int way = 0; way < 4; way++)
        read_relation((struct bytes){data, size}, way & 1, way & 2);
    read_batch((struct bytes){data, size});
    error_release(&refusals);
    return 0;
}
