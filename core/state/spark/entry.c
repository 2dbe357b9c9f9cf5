/*
 * The default provider stores UnsafeRows as they are. In RocksDB's, a row is a version byte of zero
 * and an UnsafeRow, sizes are little-endian i32s, and:
 *
 *     a key        is one row; or for a scan, the size of a row, that row, and a second one
 *     a range      is in a binary column: a byte for the sign, and the big-endian number
 *     a list       is elements with MERGE_DELIMITER between them, each a size and a row
 */
#include "state/spark/entry.h"

#include "spark/sql/row_json.h"
#include "state/spark/records.h"

enum {
    LENGTH_WIDTH = 4,
    BITS_PER_WORD = 64,
    RANGE_NULL = 2
};

static struct sql_type columns_of(const struct sql_type *schema, size_t first, size_t end)
{
    return (struct sql_type){SQL_STRUCT, .field_count = end - first,
                             .fields = schema->fields + first};
}

struct entry_codec entry_codec_of(const struct stored_state *state, enum provider provider)
{
    const struct sql_type *key = state->schema.key;
    if (!key)
        return (struct entry_codec){state, provider == PROVIDER_ROCKSDB, .encoder = KEY_UNKNOWN};
    size_t count = key->field_count;
    size_t split = state->schema.prefix_columns;
    struct entry_codec codec = {state, provider == PROVIDER_ROCKSDB, KEY_WHOLE, .grouping = *key};
    if (codec.has_versions && state->schema.encoder != KEY_WHOLE)
        codec.encoder = split > 0 && split < count ? state->schema.encoder : KEY_UNKNOWN;
    if (codec.encoder == KEY_PREFIX_SCAN || codec.encoder == KEY_RANGE_SCAN) {
        codec.parts[0] = columns_of(key, 0, split);
        codec.parts[1] = columns_of(key, split, count);
    }
    if (codec.encoder == KEY_PREFIX_SCAN) {
        codec.is_key_nested = (state->kind == KIND_MAP || state->kind == KIND_TIMER) &&
                              count == 2 && key->fields[0].type->kind == SQL_STRUCT;
        codec.is_key_extended = !codec.is_key_nested;
        codec.grouping = codec.is_key_nested ? *key->fields[0].type : codec.parts[0];
    } else if (codec.encoder == KEY_WHOLE && state->has_added_column && count <= BITS_PER_WORD) {
        codec.is_key_extended = true;
        codec.grouping.field_count--;
    }
    return codec;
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

/* The last column is a number, so without its slot the variable parts only lie one word earlier. */
static bool put_without_last_column(const struct sql_type *rest, struct bytes row,
                                    struct builder *out)
{
    static const uint64_t word = sizeof(uint64_t);
    size_t parts_at = sql_fixed_size(rest->field_count + 1);
    if (row.size < parts_at)
        return false;
    put_little_endian(out, sql_word_at(row.start) & ~(UINT64_C(1) << rest->field_count), word);
    for (size_t i = 0; i < rest->field_count; i++) {
        uint64_t slot = sql_word_at(row.start + word * (1 + i));
        bool has_offset = slot != 0 && sql_width(rest->fields[i].type) == 0;
        put_little_endian(out, has_offset ? slot - (word << 32) : slot, word);
    }
    put_bytes(out, row.start + parts_at, row.size - parts_at);
    return !out->has_failed;
}

static bool find_grouping_row(const struct entry_codec *codec, struct bytes stored,
                              struct bytes *row)
{
    struct bytes rows[2];
    struct sql_value nested = {.is_null = true};
    if (!split_key(codec, stored, rows))
        return false;
    if (codec->is_key_nested)
        sql_field_at(rows[0], 1, 0, &codec->grouping, &nested);
    *row = codec->is_key_nested ? nested.bytes : rows[0];
    return !codec->is_key_nested || !nested.is_null;
}

struct bytes entry_grouping_key(const struct entry_codec *codec, struct bytes stored,
                                struct builder *room)
{
    struct bytes row = stored;
    if (codec->encoder == KEY_PREFIX_SCAN)
        return find_grouping_row(codec, stored, &row) ? row : stored;
    if (codec->encoder != KEY_WHOLE || !strip_version(codec, &row) || !codec->is_key_extended)
        return row;
    room->size = 0;
    return put_without_last_column(&codec->grouping, row, room) ? built(room) : stored;
}

void entry_put_stored_prefix(const struct entry_codec *codec, struct bytes grouping_key,
                             struct builder *out)
{
    size_t outer_size = codec->is_key_nested ? sql_fixed_size(1) : 0;
    if (codec->encoder == KEY_WHOLE && codec->is_key_extended)
        return;
    if (codec->encoder == KEY_PREFIX_SCAN)
        put_little_endian(out, 1 + outer_size + grouping_key.size, LENGTH_WIDTH);
    if (codec->has_versions && entry_has_grouping_row(codec))
        put_byte(out, 0);
    if (codec->is_key_nested) {
        put_little_endian(out, 0, sql_null_bits_size(1));
        put_little_endian(out, (uint64_t)outer_size << 32 | grouping_key.size, sizeof(uint64_t));
    }
    put_bytes(out, grouping_key.start, grouping_key.size);
}

bool entry_take_value(const struct entry_codec *codec, struct bytes *rest, struct bytes *value)
{
    if (codec->state->kind != KIND_LIST) {
        *value = *rest;
        *rest = (struct bytes){NULL, 0};
        return strip_version(codec, value);
    }
    struct cursor in = cursor_over(*rest);
    struct bytes row = take_bytes(&in, take_little_endian(&in, LENGTH_WIDTH));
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
    return sql_put_row(out, schema, row) == 0;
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

bool entry_put_key(const struct entry_codec *codec, struct bytes stored, struct builder *out)
{
    size_t start = out->size;
    if (codec->encoder == KEY_WHOLE)
        return strip_version(codec, &stored) && put_row(codec->state->schema.key, stored, out);
    if (codec->is_key_nested)
        return find_grouping_row(codec, stored, &stored) && put_row(&codec->grouping, stored, out);
    if (put_split_key(codec, stored, out))
        return true;
    out->size = start;
    return false;
}

bool entry_put_grouping_key(const struct entry_codec *codec, struct bytes grouping_key,
                            struct builder *out)
{
    return entry_has_grouping_row(codec) ? put_row(&codec->grouping, grouping_key, out)
                                         : entry_put_key(codec, grouping_key, out);
}

bool entry_decode_key(const struct entry_codec *codec, struct bytes stored, struct row *row)
{
    struct bytes rows[2];
    row->key.size = row->item.size = row->value.size = 0;
    row->is_timer = codec->is_key_nested && codec->state->kind == KIND_TIMER;
    if (!entry_put_key(codec, stored, &row->key))
        return false;
    return !codec->is_key_nested || (split_key(codec, stored, rows) &&
                                     sql_put_field(row->is_timer ? &row->value : &row->item,
                                                   &codec->parts[1], rows[1], 0) == 0);
}
