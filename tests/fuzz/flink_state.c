/*
 * The input is a canonical savepoint's stream: a state header, and key groups from the place that
 * its last two bytes give. Whatever they hold, each field of each row is JSON.
 */
#include "state/flink/group_reader.h"
#include "state/flink/header.h"
#include "state/flink/row_decoder.h"
#include "tests/fuzz/fuzz.h"

#include <errno.h>
#include <jansson.h>

/* jansson refuses some JSON: a lone surrogate, and a NUL in an object's key. */
static void require_json(const struct builder *field)
{
    json_error_t error;
    json_auto_t *value = json_loadb((const char *)field->start, field->size,
                                    JSON_DECODE_ANY | JSON_ALLOW_NUL, &error);
    require(value || strstr(error.text, "invalid Unicode") ||
            json_error_code(&error) == json_error_null_byte_in_key);
}

static void check_entry(const struct state_schema *schema, const struct group_entry *stored)
{
    struct cursor key = cursor_over(stored->key);
    uint32_t group = take_u8(&key);
    struct row_decoder decoder = {.count = 0};
    struct row row = {.is_decoded = false};
    row_start(&decoder, schema, &(struct raw_entry){group, key.rest, stored->value}, &row);
    while (row_next(&decoder, &row)) {
        require((size_t)decoder.count <= stored->value.size + 1);
        require_json(&row.key);
        require_json(&row.namespace);
        require_json(&row.item);
        require_json(&row.value);
    }
    row_free(&row);
}

static void check_group(const struct state_header *header, struct bytes stream, uint64_t start)
{
    struct bfs_buffer *buffer;
    struct group_reader reader = {.damage = NULL};
    struct group_entry entry;
    int result;
    require(bfs_buffer_borrow(stream.start, stream.size, &buffer) == 0);
    group_reader_start(&reader, buffer, header->is_compressed, start, stream.size);
    while ((result = group_reader_next(&reader, &entry)) > 0)
        if (entry.position.state < header->count)
            check_entry(&header->states[entry.position.state], &entry);
    require(result == 0 || (result == -EIO && reader.damage));
    group_reader_free(&reader);
    bfs_buffer_free(buffer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    struct bytes stream = {data, size - 2};
    size_t start = (size_t)(data[size - 2] << 8 | data[size - 1]) % (stream.size + 1);
    struct arena arena = {.has_failed = false};
    struct state_header header;
    if (!header_parse((struct bytes){data, start}, &(struct type_context){&arena, size % 2},
                      &header))
        check_group(&header, stream, start);
    arena_free(&arena);
    return 0;
}
