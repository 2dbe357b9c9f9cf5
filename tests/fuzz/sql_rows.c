/*
 * The input is a line of DDL, and then a segment. Whatever is printed of its rows, by that schema
 * or by a guess, must be one line of JSON each.
 */
#include "base/error.h"
#include "spark/formats/decoder.h"
#include "spark/rows/sql_shuffle.h"
#include "spark/sql/hash.h"
#include "tests/fuzz/fuzz.h"

#include <jansson.h>

enum {
    MOST_BYTES = 64 << 10
};

static int fetch(void *decoder, struct bytes *bytes)
{
    struct piece piece;
    struct damage damage;
    int result = decoder_next(decoder, 0, &piece, &damage);
    if (result > 0)
        *bytes = (struct bytes){piece.bytes, piece.size};
    return result;
}

static void read_rows(struct bytes segment, struct row_sample *sample)
{
    struct bfs_buffer *buffer;
    enum codec codec;
    require(bfs_buffer_borrow(segment.start, segment.size, &buffer) == 0);
    require(codec_detect(buffer, &codec) == 0);
    struct row_reader reader = {fetch, decoder_new(), BFS_KIND_SHUFFLE, codec != CODEC_NONE,
                                .joined.limit = MOST_BYTES};
    decoder_start(reader.context, buffer, codec, 0);
    for (struct bytes row; reader.offset < MOST_BYTES && row_kind_read(&reader, &row, 1) > 0;)
        require(row_sample_add(sample, row, 0) == 0);
    row_reader_free(&reader);
    decoder_free(reader.context);
    bfs_buffer_free(buffer);
}

/* The copy lets the sanitizer see a read beyond the row. */
static void check_row(const struct row_format *format, struct bytes sampled)
{
    struct bytes row = {memcpy(malloc(sampled.size), sampled.start, sampled.size), sampled.size};
    struct builder line = {.start = NULL};
    uint32_t hash = SQL_HASH_SEED;
    sql_hash_value(format->schema, &(struct sql_value){.bytes = row}, &hash);
    if (row_kind_put_lines(&sql_shuffle_kind, format, &line, row) == 0) {
        json_error_t error;
        json_auto_t *value = json_loadb((const char *)line.start, line.size,
                                        JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &error);
        require(value || json_error_code(&error) == json_error_null_byte_in_key);
        require(memchr(line.start, '\n', line.size) == line.start + line.size - 1);
    } else {
        require(line.size == 0);
    }
    builder_free(&line);
    free((void *)row.start);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *end = size > 0 ? memchr(data, '\n', size) : NULL;
    if (!end)
        return 0;
    struct bytes ddl = {data, (size_t)(end - data)};
    struct row_sample sample = {.count = 0};
    struct row_format formats[2] = {{.kind = &sql_shuffle_kind}, {.kind = &sql_shuffle_kind}};
    struct error_catch refusals = {.visit = NULL};
    error_catch(&refusals);
    read_rows((struct bytes){end + 1, size - ddl.size - 1}, &sample);
    row_format_parse(&formats[0], ddl);
    for (struct row_format *format = formats; format < formats + 2; format++) {
        sql_shuffle_kind.fit(format, &sample, NULL);
        for (size_t i = 0; format->schema && i < sample.count; i++)
            check_row(format, row_sample_at(&sample, i).bytes);
        arena_free(&format->arena);
    }
    error_release(&refusals);
    row_sample_free(&sample);
    return 0;
}
