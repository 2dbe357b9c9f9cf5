/* Properties of Flink's parsers: on real files with random damage, and on random names and keys. */
#include "base/file_name.h"
#include "state/flink/group_reader.h"
#include "state/flink/header.h"
#include "state/flink/metadata.h"
#include "state/flink/row_decoder.h"
#include "state/flink_types/key.h"
#include "state/flink_types/value.h"
#include "tests/support/dice.h"
#include "tests/support/files.h"
#include "tests/support/text.h"

#include <jansson.h>
#include <stdlib.h>

#define SAVEPOINT FIXTURES_DIR "/flink/canonical-2.2/savepoint-86a008-dbcd5b5bc5df"
#define COMPRESSED FIXTURES_DIR "/flink/canonical-snappy-1.20/savepoint-540c43-3ec1e34657ff"
#define NATIVE FIXTURES_DIR "/flink/native-2.2/savepoint-b9f76d-daf0236878cc"

static struct bytes load(const char *folder, const char *name)
{
    const char *path = text("%s/%s", folder, name);
    return (struct bytes){(const uint8_t *)read_file(path), (size_t)stat_of(path).st_size};
}

/* An allocation of the exact size, so that ASan sees a read past it. The caller frees it. */
static uint8_t *damaged_copy(struct bytes bytes, size_t from)
{
    uint8_t *copy = malloc(bytes.size);
    memcpy(copy, bytes.start, bytes.size);
    for (size_t count = dice_between(1, 4); count > 0; count--)
        copy[dice_between(from, bytes.size - 1)] ^= (uint8_t)dice_between(1, 255);
    return copy;
}

static size_t count_subtasks(const struct metadata *metadata)
{
    size_t count = 0;
    for (const struct operator_metadata *op = metadata->operators;
         op < metadata->operators + metadata->operator_count; op++) {
        for (size_t i = 0; i < op->subtask_count; i++) {
            const struct keyed_handle *keyed = &op->subtasks[i].keyed;
            holds((uint64_t)keyed->first_group + keyed->group_count <= op->max_parallelism);
            count += keyed->format != KEYED_NONE;
        }
    }
    return count;
}

Test(flink, metadata_that_is_cut_short_is_refused_or_whole)
{
    struct bytes whole = load(NATIVE, "_metadata");
    for (int round = 0; round < 500; round++) {
        struct arena arena = {.has_failed = false};
        struct metadata metadata;
        struct bytes part = {whole.start, whole.size - dice_size(0, whole.size)};
        holds(metadata_parse(part, &arena, &metadata) || count_subtasks(&metadata) == 6);
        arena_free(&arena);
    }
}

Test(flink, damaged_metadata_stays_within_its_key_groups)
{
    struct bytes whole = load(SAVEPOINT, "_metadata");
    int refusals = 0;
    for (int round = 0; round < 2000; round++) {
        struct arena arena = {.has_failed = false};
        struct metadata metadata;
        uint8_t *copy = damaged_copy(whole, 0);
        if (metadata_parse((struct bytes){copy, whole.size}, &arena, &metadata))
            refusals++;
        else
            holds(count_subtasks(&metadata) <= 6);
        arena_free(&arena);
        free(copy);
    }
    assert_between(refusals, 1, 1999);
}

static bool is_json(const struct builder *field)
{
    json_error_t error;
    json_auto_t *value = json_loadb((const char *)field->start, field->size,
                                    JSON_DECODE_ANY | JSON_ALLOW_NUL, &error);
    return value || strstr(error.text, "invalid Unicode") ||
           json_error_code(&error) == json_error_null_byte_in_key;
}

static void put_rows(const struct state_schema *schema, const struct group_entry *entry,
                     size_t group_width, struct builder *rows)
{
    struct row_decoder decoder = {.count = 0};
    struct row row = {.is_decoded = false};
    struct cursor key = cursor_over(entry->key);
    take_bytes(&key, group_width);
    for (row_start(&decoder, schema, &(struct raw_entry){0, key.rest, entry->value}, &row);
         row_next(&decoder, &row);) {
        holds(is_json(&row.key) && is_json(&row.namespace) && is_json(&row.item) &&
              is_json(&row.value));
        put_bytes(rows, row.key.start, row.key.size);
        row_put_value(&row, "", rows);
    }
    row_free(&row);
}

/* Returns whether the header and every group could be read. */
static bool read_stream(struct bytes stream, const struct keyed_handle *keyed, size_t group_width,
                        struct builder *rows)
{
    struct arena arena = {.has_failed = false};
    struct state_header header;
    struct bfs_buffer *buffer;
    struct group_reader reader = {.damage = NULL};
    struct group_entry entry;
    holds(bfs_buffer_borrow(stream.start, stream.size, &buffer) == 0);
    int result = header_parse(stream, &(struct type_context){&arena, true}, &header) ? -EIO : 0;
    for (struct cursor offsets = cursor_over(keyed->offsets);
         result == 0 && offsets.rest.size > 0;) {
        uint64_t start = take_unsigned(&offsets, 8);
        group_reader_start(&reader, buffer, header.is_compressed, start, stream.size);
        while (start > 0 && (result = group_reader_next(&reader, &entry)) > 0)
            if (entry.position.state < header.count)
                put_rows(&header.states[entry.position.state], &entry, group_width, rows);
    }
    holds(result == 0 || result == -EIO);
    group_reader_free(&reader);
    bfs_buffer_free(buffer);
    arena_free(&arena);
    return result == 0;
}

static uint64_t first_offset(const struct keyed_handle *keyed)
{
    uint64_t offset = 0;
    for (struct cursor in = cursor_over(keyed->offsets); offset == 0 && in.rest.size > 0;)
        offset = take_unsigned(&in, 8);
    return offset;
}

/* With checksums, damage to a group is noticed or harmless. Without, the rows are still JSON. */
static void damage_stream(const char *folder, const struct keyed_handle *keyed, bool is_compressed)
{
    struct bytes stream = load(folder, (const char *)keyed->stream.location.text.start);
    struct builder sound = {.start = NULL};
    holds(read_stream(stream, keyed, is_compressed ? 2 : 1, &sound) && sound.size > 0);
    for (int round = 0; round < 100; round++) {
        struct builder rows = {.start = NULL};
        uint8_t *copy = damaged_copy(stream, is_compressed ? first_offset(keyed) : 0);
        bool is_read =
            read_stream((struct bytes){copy, stream.size}, keyed, is_compressed ? 2 : 1, &rows);
        holds(!is_read || !is_compressed || bytes_equal(built(&rows), built(&sound)));
        builder_free(&rows);
        free(copy);
    }
    builder_free(&sound);
}

static void damage_streams(const char *folder, bool is_compressed)
{
    struct arena arena = {.has_failed = false};
    struct metadata metadata;
    cr_assert_null(metadata_parse(load(folder, "_metadata"), &arena, &metadata));
    assert_number(count_subtasks(&metadata), 6);
    for (size_t i = 0; i < metadata.operator_count; i++)
        for (size_t j = 0; j < metadata.operators[i].subtask_count; j++)
            if (metadata.operators[i].subtasks[j].keyed.format == KEYED_CANONICAL)
                damage_stream(folder, &metadata.operators[i].subtasks[j].keyed, is_compressed);
    arena_free(&arena);
}

Test(flink, damaged_headers_and_entries_still_give_json)
{
    damage_streams(SAVEPOINT, false);
}

Test(flink, damage_to_a_compressed_group_never_changes_a_row)
{
    damage_streams(COMPRESSED, true);
}

static void put_utf(struct builder *out, const char *name)
{
    put_big_endian(out, strlen(name), 2);
    put_string(out, name);
}

static bool parses_lists_of_depth(int depth)
{
    struct builder bytes = {.start = NULL};
    for (int i = 1; i < depth; i++) {
        put_utf(&bytes, "org.apache.flink.ListSerializerSnapshot");
        static const uint32_t words[] = {1, 911108, 1, 1333245, 1, 1};
        for (size_t j = 0; j < sizeof words / sizeof *words; j++)
            put_big_endian(&bytes, words[j], 4);
    }
    put_utf(&bytes, "org.apache.flink.IntSerializerSnapshot");
    put_big_endian(&bytes, 1, 4);
    struct arena arena = {.has_failed = false};
    struct cursor in = cursor_over(built(&bytes));
    bool is_known =
        type_parse(&in, &(struct type_context){&arena, true}, &(struct type){.width = 0});
    arena_free(&arena);
    builder_free(&bytes);
    return is_known;
}

Test(flink, types_nest_to_the_stated_depth)
{
    cr_assert(parses_lists_of_depth(TYPE_MAX_DEPTH));
    cr_assert(!parses_lists_of_depth(TYPE_MAX_DEPTH + 1));
    cr_assert(!parses_lists_of_depth(100000));
}

static void put_odd_text(struct builder *out)
{
    static const char *const pieces[] = {"%", ".", "/", "", "2F", "~", "a", "😀", "\"", "\n", "é"};
    for (size_t count = dice_size(0, 400); count > 0; count--) {
        const char *piece = pieces[dice_between(0, sizeof pieces / sizeof *pieces - 1)];
        put_bytes(out, piece, piece[0] ? strlen(piece) : 1);
    }
}

Test(flink, a_file_name_is_legal_and_leads_back_or_is_tagged)
{
    for (int round = 0; round < 5000; round++) {
        struct builder original = {.start = NULL};
        struct builder back = {.start = NULL};
        uint32_t number = 9;
        put_odd_text(&original);
        struct file_name name = file_name_of(built(&original), 9);
        holds(name.text[0] && !strchr(name.text, '/') && strcmp(name.text, ".") != 0 &&
              strcmp(name.text, "..") != 0);
        file_name_text(name.text, &back);
        holds(file_name_number(name.text, &number) != bytes_equal(built(&back), built(&original)));
        holds(number == 9);
        put_byte(&original, 'a');
        holds(strcmp(file_name_of(built(&original), 9).text, name.text) != 0);
        builder_free(&original);
        builder_free(&back);
    }
}

Test(flink, a_typed_key_decodes_to_what_was_typed)
{
    struct type fields[] = {{.kind = TYPE_INTEGER, .width = 8}, {.kind = TYPE_STRING}};
    struct type columns[] = {{.kind = TYPE_INTEGER, .width = 8}, {.kind = TYPE_SQL_STRING}};
    const struct type types[] = {{.kind = TYPE_TUPLE, .table = {2, fields, NULL}},
                                 {.kind = TYPE_ROW, .table = {2, columns, NULL}}};
    for (int round = 0; round < 2000; round++) {
        struct builder json = {.start = NULL};
        struct encoded_key key = {.has_hash = false};
        json_int_t number;
        dice_fill((uint8_t *)&number, sizeof number);
        put_odd_text(&json);
        json_auto_t *typed = json_pack("[I s%]", number, builder_string(&json), json.size);
        holds(key_encode(&types[round % 2], bytes_of(until_test_ends(json_dumps(typed, 0))), &key));
        struct cursor in = cursor_over(built(&key.bytes));
        json.size = 0;
        holds(value_decode(&types[round % 2], &in, &json) && cursor_is_done(&in));
        json_auto_t *decoded =
            json_loadb((const char *)json.start, json.size, JSON_ALLOW_NUL, NULL);
        holds(json_equal(decoded, typed));
        builder_free(&json);
        builder_free(&key.bytes);
    }
}
