#include "spark/state/engine/key.h"

#include "spark/sql/hash.h"
#include "spark/sql/row_json.h"
#include "spark/sql/spelling.h"

static json_t *parse(struct bytes text)
{
    return json_loadb((const char *)text.start, text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
}

static json_t *column_in(const json_t *object, const struct sql_field *column)
{
    return json_object_getn(object, (const char *)column->name.start, column->name.size);
}

/* NULL unless the text is an object whose fields are all columns of the key. */
static json_t *parse_columns(const struct sql_type *key, struct bytes text)
{
    json_auto_t *object = parse(text);
    size_t known = 0;
    for (size_t i = 0; i < key->field_count; i++)
        known += column_in(object, &key->fields[i]) != NULL;
    bool is_usable = json_is_object(object) && known >= json_object_size(object) &&
                     (known > 0 || key->field_count == 0);
    return is_usable ? json_incref(object) : NULL;
}

/* ---- Keys that are grouped by one string or integer ---- */

/* Under a collation Spark hashes something other than a string's bytes. */
bool key_is_simple(const struct entry_codec *codec)
{
    if (!entry_has_grouping_row(codec) || codec->grouping.field_count != 1)
        return false;
    const struct sql_type *type = codec->grouping.fields[0].type;
    return (type->kind >= SQL_TINYINT && type->kind <= SQL_BIGINT) ||
           (type->kind == SQL_STRING && !type->collation);
}

static bool value_of_json(const struct sql_type *type, const json_t *json, struct sql_value *value)
{
    *value = (struct sql_value){.is_null = json_is_null(json)};
    if (type->kind == SQL_STRING) {
        value->bytes =
            (struct bytes){(const uint8_t *)json_string_value(json), json_string_length(json)};
        return value->is_null || json_is_string(json);
    }
    size_t width = sql_width(type);
    value->word = (uint64_t)json_integer_value(json) & (UINT64_MAX >> (64 - 8 * width));
    return value->is_null ||
           (json_is_integer(json) && as_signed(value->word, width) == json_integer_value(json));
}

static void put_row_of(const struct sql_type *type, const struct sql_value *value,
                       struct builder *out)
{
    static const uint8_t padding[8];
    bool has_part = type->kind == SQL_STRING && !value->is_null;
    uint64_t slot = has_part ? (uint64_t)sql_fixed_size(1) << 32 | value->bytes.size : value->word;
    uint64_t words[] = {htole64(value->is_null), htole64(slot)};
    put_bytes(out, words, sizeof words);
    put_bytes(out, value->bytes.start, value->bytes.size);
    put_bytes(out, padding, sql_padded(value->bytes.size) - value->bytes.size);
}

/* Narrows the selection to the value's partition, and encodes the key unless that is matched. */
static bool select_value(const struct state *state, struct bytes text, const json_t *given,
                         struct builder *key, struct selection *selection)
{
    const struct entry_codec *codec = state->engine_data;
    const struct sql_type *type = codec->grouping.fields[0].type;
    json_auto_t *bare = given || type->kind == SQL_STRING ? NULL : parse(text);
    struct sql_value value = {.bytes = text};
    uint32_t hash = SQL_HASH_SEED;
    if ((given || type->kind != SQL_STRING) && !value_of_json(type, given ? given : bare, &value))
        return false;
    sql_hash_value(type, &value, &hash);
    selection->first_group = sql_partition(hash, state->owner->group_count);
    selection->end_group = selection->first_group + 1;
    if (!selection->is_matched_by_engine)
        put_row_of(type, &value, key);
    return true;
}

bool spark_select_key(const struct state *state, struct bytes text, struct builder *key,
                      struct selection *selection)
{
    const struct entry_codec *codec = state->engine_data;
    const struct sql_field *first = codec->grouping.fields;
    json_auto_t *columns = parse_columns(entry_key_type(codec), text);
    bool gives_whole_key = key_is_simple(codec) && (!columns || column_in(columns, first));
    *selection = (struct selection){
        .end_group = state->owner->group_count,
        .has_key = true,
        .is_matched_by_engine = !gives_whole_key || json_object_size(columns) > 1,
    };
    if (gives_whole_key && !select_value(state, text, column_in(columns, first), key, selection))
        return false;
    if (selection->is_matched_by_engine)
        put_bytes(key, text.start, text.size);
    selection->key = built(key);
    return !key->has_failed;
}

bool spark_key_json(const struct state *state, struct bytes key, struct builder *out)
{
    return entry_put_grouping_key(state->engine_data, key, out);
}

/* ---- Any other key ---- */

struct key_pattern key_pattern_of(const struct entry_codec *codec, struct bytes text)
{
    struct key_pattern pattern = {codec, text,
                                  .columns = parse_columns(entry_key_type(codec), text)};
    sql_put_string(&pattern.quoted, text);
    return pattern;
}

void key_pattern_free(struct key_pattern *pattern)
{
    json_decref(pattern->columns);
    builder_free(&pattern->quoted);
    builder_free(&pattern->json);
    builder_free(&pattern->grouping_key);
}

/* A double is printed as 5.0 and a decimal as 5.00, and people type 5. */
static bool are_equal(const json_t *wanted, const json_t *found)
{
    if (json_is_number(wanted) && json_is_real(found))
        return json_number_value(wanted) == json_real_value(found);
    return json_equal(wanted, found);
}

static bool has_columns(struct key_pattern *pattern, struct bytes stored)
{
    const char *name;
    const json_t *wanted;
    pattern->json.size = 0;
    entry_put_key(pattern->codec, stored, &pattern->json);
    json_auto_t *found = parse(built(&pattern->json));
    json_object_foreach(pattern->columns, name, wanted) {
        if (!are_equal(wanted, json_object_get(found, name)))
            return false;
    }
    return true;
}

static bool has_value(struct key_pattern *pattern, struct bytes stored)
{
    const struct sql_type *schema = &pattern->codec->grouping;
    struct bytes row = entry_grouping_key(pattern->codec, stored, &pattern->grouping_key);
    struct sql_problem problem;
    for (size_t i = 0; entry_has_grouping_row(pattern->codec) && i < schema->field_count; i++) {
        pattern->json.size = 0;
        bool is_string = schema->fields[i].type->kind == SQL_STRING;
        if (sql_put_field(&pattern->json, schema, row, i, &problem) == 0 &&
            (bytes_equal(built(&pattern->json), built(&pattern->quoted)) ||
             (!is_string && bytes_equal(built(&pattern->json), pattern->text))))
            return true;
    }
    return false;
}

bool key_pattern_matches(struct key_pattern *pattern, struct bytes stored)
{
    return pattern->columns ? has_columns(pattern, stored) : has_value(pattern, stored);
}
