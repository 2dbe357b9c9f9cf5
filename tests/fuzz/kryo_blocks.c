/* Any bytes as a block in Spark's Kryo. What is spelled must be lines of JSON. */
#include "base/error.h"
#include "fuzz.h"
#include "spark/rows/row_kind.h"

#include <jansson.h>

static int fetch(void *context, struct bytes *piece)
{
    struct bytes *rest = context;
    *piece = *rest;
    rest->size = 0;
    return piece->size > 0;
}

/* jansson takes no lone surrogate, no NUL in a name, and no number beyond a double. */
static void require_json(struct bytes lines)
{
    for (size_t at = 0, size; at < lines.size; at += size + 1) {
        const char *line = (const char *)lines.start + at;
        size = (size_t)((const char *)rawmemchr(line, '\n') - line);
        json_error_t error;
        json_t *json = json_loadb(
            line, size, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES, &error);
        require(json || memmem(line, size, "\\u", 2) ||
                json_error_code(&error) == json_error_numeric_overflow ||
                json_error_code(&error) == json_error_stack_overflow);
        json_decref(json);
    }
}

static void add_key(void *lines, const struct pair *pair)
{
    struct builder *out = lines;
    if (!builder_grow(out, pair->key.size + 1))
        return;
    put_bytes(out, pair->key.start, pair->key.size);
    put_byte(out, '\n');
}

static void read_block(struct bytes block, enum bfs_block_kind kind)
{
    struct row_reader reader = {fetch, &block, kind, .reach = ROWS_AND_SECRETS};
    struct builder lines = {.limit = 1 << 20};
    struct bytes record;
    struct pair_visitor visitor = {add_key, &lines, .keys.limit = lines.limit};
    while (row_kind_read(&reader, &record, 1) > 0) {
        if (!reader.kind->fit && row_kind_put_lines(reader.kind, NULL, &lines, record) < 0)
            break;
        if (kind == BFS_KIND_SHUFFLE && reader.kind->visit_pairs)
            reader.kind->visit_pairs(record, &visitor);
    }
    builder_free(&visitor.keys);
    require_json(built(&lines));
    builder_free(&lines);
    row_reader_free(&reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const enum bfs_block_kind kinds[] = {BFS_KIND_RDD, BFS_KIND_BROADCAST, BFS_KIND_SHUFFLE};
    struct error_catch ignored = {.visit = NULL};
    error_catch(&ignored);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        read_block((struct bytes){data, size}, kinds[i]);
    error_release(&ignored);
    return 0;
}
