/*
 * The default provider stores UnsafeRows as they are. In RocksDB's, a row is a version byte of zero
 * and an UnsafeRow, sizes are little-endian i32s, and:
 *
 *     a key        is one row; or for a scan, the size of a row, that row, and a second one
 *     a range      is in a binary column: a byte for the sign, and the big-endian number
 *     a list       is elements with MERGE_DELIMITER between them, each a size and a row
 */
#include "spark/state/engine/entry.h"

#include "spark/sql/row_json.h"
#include "spark/state/store/records.h"

enum {
    LENGTH_WIDTH = 4,
    RANGE_NULL = 2
};

static struct sql_type columns_of(const struct sql_type *schema, size_t first, size_t end)
{
    return (struct sql_type){SQL_STRUCT, .field_count = end - first,
                             .fields = schema->fields + first};
}

struct entry_codec entry_codec_of(const struct stored_state *state, enum provider provider)
{
    const struct sql_type *stored = state->schema.key;
    size_t split = state->schema.prefix_columns;
    struct entry_codec codec = {state, provider == PROVIDER_ROCKSDB, KEY_WHOLE, .key = stored};
    if (!codec.has_versions || state->schema.encoder == KEY_WHOLE)
        return codec;
    codec.encoder = split < stored->field_count ? state->schema.encoder : KEY_UNKNOWN;
    if (codec.encoder == KEY_UNKNOWN)
        return codec;
    codec.parts[0] = columns_of(stored, 0, split);
    codec.parts[1] = columns_of(stored, split, stored->field_count);
    codec.is_key_nested = (state->kind == KIND_MAP || state->kind == KIND_TIMER) &&
                          codec.encoder == KEY_PREFIX_SCAN && stored->field_count == 2 &&
                          stored->fields[0].type->kind == SQL_STRUCT;
    if (codec.is_key_nested)
        codec.key = stored->fields[0].type;
    return codec;
}

bool entry_key_is_one_row(const struct entry_codec *codec)
{
    return codec->encoder == KEY_WHOLE || codec->is_key_nested;
}

/* ---- Taking apart ---- */

static bool strip_version(const struct entry_codec *codec, struct bytes *row)
{
    if (!codec->has_versions)
        return true;
    if (row->size == 0 || row->start[0] != 0)
        return false;
    *row = (struct bytes){row->start + 1, row->size - 1};
    return true;
}

static bool split_key(const struct entry_codec *codec, struct bytes stored, struct bytes rows[2])
{
    struct cursor in = cursor_over(stored);
    rows[0] = take_bytes(&in, take_little_endian(&in, LENGTH_WIDTH));
    rows[1] = in.rest;
    return codec->encoder != KEY_UNKNOWN && strip_version(codec, &rows[0]) &&
           strip_version(codec, &rows[1]);
}

struct bytes entry_user_key(const struct entry_codec *codec, struct bytes stored)
{
    struct bytes rows[2];
    struct sql_value nested;
    if (codec->encoder == KEY_WHOLE)
        strip_version(codec, &stored);
    else if (codec->is_key_nested && split_key(codec, stored, rows) &&
             sql_field_at(rows[0], 1, 0, codec->key, &nested) && !nested.is_null)
        return nested.bytes;
    return stored;
}

static void put_little_endian(struct builder *out, uint64_t number, size_t width)
{
    uint64_t bytes = htole64(number);
    put_bytes(out, &bytes, width);
}

void entry_put_stored_prefix(const struct entry_codec *codec, struct bytes key, struct builder *out)
{
    if (codec->is_key_nested)
        put_little_endian(out, 1 + sql_fixed_size(1) + key.size, LENGTH_WIDTH);
    if (codec->has_versions && entry_key_is_one_row(codec))
        put_byte(out, 0);
    if (codec->is_key_nested) {
        put_little_endian(out, 0, sql_null_bits_size(1));
        put_little_endian(out, (uint64_t)sql_fixed_size(1) << 32 | key.size, sizeof(uint64_t));
    }
    put_bytes(out, key.start, key.size);
}

bool entry_take_value(const struct entry_codec *codec, struct bytes *rest, struct bytes *value)
{
    struct cursor in = cursor_over(*rest);
    bool is_list = codec->state->kind == KIND_LIST;
    struct bytes row = take_bytes(&in, is_list ? take_little_endian(&in, LENGTH_WIDTH) : rest->size);
    if (in.rest.size > 0 && (take_u8(&in) != MERGE_DELIMITER || in.rest.size == 0))
        cursor_fail(&in);
    bool is_whole = !in.has_failed && strip_version(codec, &row);
    *value = is_whole ? row : *rest;
    *rest = is_whole ? in.rest : (struct bytes){NULL, 0};
    return is_whole;
}

/* ---- Spelling ---- */

static bool put_row(const struct sql_type *schema, struct bytes row, struct builder *out)
{
    struct sql_problem problem;
    return sql_put_row(out, schema, row, &problem) == 0;
}

static bool put_column(const struct sql_type *schema, struct bytes row, size_t column,
                       struct builder *out)
{
    struct sql_problem problem;
    return sql_put_field(out, schema, row, column, &problem) == 0;
}

/* Spark scans ranges only of times, which are longs. */
static bool put_range(const struct sql_type *schema, struct bytes row, struct builder *out)
{
    static const struct sql_type binary = {.kind = SQL_BINARY};
    struct sql_value stored;
    if (schema->fields[0].type->kind != SQL_BIGINT || !sql_field_at(row, 1, 0, &binary, &stored))
        return false;
    struct cursor in = cursor_over(stored.bytes);
    bool is_null = take_u8(&in) == RANGE_NULL;
    int64_t number = take_i64(&in);
    put_byte(out, '{');
    put_bytes(out, schema->fields[0].label.start, schema->fields[0].label.size);
    if (is_null)
        put_string(out, "null");
    else
        put_decimal(out, number);
    put_byte(out, '}');
    return cursor_is_done(&in);
}

/* The second object's opening brace takes the place of the first's closing one, as a comma. */
static bool put_split_key(const struct entry_codec *codec, struct bytes stored, struct builder *out)
{
    struct bytes rows[2];
    if (!split_key(codec, stored, rows) ||
        !(codec->encoder == KEY_RANGE_SCAN ? put_range : put_row)(&codec->parts[0], rows[0], out) ||
        out->has_failed)
        return false;
    size_t joint = --out->size;
    if (!put_row(&codec->parts[1], rows[1], out) || out->has_failed)
        return false;
    out->start[joint] = ',';
    return true;
}

bool entry_put_key(const struct entry_codec *codec, struct bytes key, struct builder *out)
{
    size_t start = out->size;
    if (entry_key_is_one_row(codec) ? put_row(codec->key, key, out) : put_split_key(codec, key, out))
        return true;
    out->size = start;
    return false;
}

bool entry_put_key_column(const struct entry_codec *codec, struct bytes key, size_t column,
                          struct builder *out)
{
    struct bytes rows[2];
    if (entry_key_is_one_row(codec))
        return put_column(codec->key, key, column, out);
    return split_key(codec, key, rows) && put_column(&codec->parts[0], rows[0], column, out);
}

bool entry_decode_key(const struct entry_codec *codec, struct bytes stored, struct row *row)
{
    struct bytes rows[2];
    row->key.size = row->item.size = row->value.size = 0;
    row->is_timer = codec->is_key_nested && codec->state->kind == KIND_TIMER;
    if (!entry_put_key(codec, entry_user_key(codec, stored), &row->key))
        return false;
    return !codec->is_key_nested ||
           (split_key(codec, stored, rows) &&
            put_column(&codec->parts[1], rows[1], 0, row->is_timer ? &row->value : &row->item));
}
