#include "state/spark/key.h"

#include "spark/sql/unsafe.h"
#include "state/spark/placement.h"

static struct sql_value value_of_json(const struct sql_type *type, const json_t *json)
{
    struct sql_value value = {.is_null = json_is_null(json)};
    unsigned width = sql_width(type);
    /* A row's slot is zero beyond the type's width, also for a negative number. */
    uint64_t mask = width < sizeof mask ? (UINT64_C(1) << 8 * width) - 1 : UINT64_MAX;
    if (type->kind == SQL_STRING)
        value.bytes =
            (struct bytes){(const uint8_t *)json_string_value(json), json_string_length(json)};
    else
        value.word = (uint64_t)json_integer_value(json) & mask;
    return value;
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

/*
 * The value that a simple key must have, or NULL if more than one fits the pattern. A dump has
 * U+FFFD for any bytes that are not UTF-8. A string that is in doubt is only ever taken as it is.
 */
static json_t *only_value(const struct key_pattern *pattern)
{
    if (!key_is_simple(pattern->codec))
        return NULL;
    struct bytes json = built(pattern->has_columns ? &pattern->wanted[0] : &pattern->bare[0]);
    if (json.size == 0)
        return NULL;
    bool is_string = pattern->codec->grouping.fields[0].type->kind == SQL_STRING;
    if (is_string ? memmem(json.start, json.size, "\ufffd", strlen("\ufffd")) != NULL
                  : pattern->doubt.size > 0)
        return NULL;
    return json_loadb((const char *)json.start, json.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
}

static bool asks_for_added_column(const struct key_pattern *pattern)
{
    return pattern->column_count > 1 && pattern->wanted[1].size > 0;
}

static void select_partition(const struct state *state, const struct key_pattern *pattern,
                             struct selection *selection)
{
    uint32_t partition = 0;
    enum placement placement = placement_of(pattern, state->owner->engine_data, &partition);
    selection->has_likely_group = placement == PLACEMENT_LIKELY;
    selection->likely_group = partition;
    if (placement == PLACEMENT_CERTAIN)
        *selection = selection_within(*selection, one_group(partition));
}

/* Encodes the key if no more than the value is asked for. */
static void select_value(const struct key_pattern *pattern, const json_t *json, struct builder *key,
                         struct selection *selection)
{
    const struct sql_type *type = pattern->codec->grouping.fields[0].type;
    struct sql_value value = value_of_json(type, json);
    selection->is_matched_by_engine = asks_for_added_column(pattern);
    if (!selection->is_matched_by_engine)
        put_row_of(type, &value, key);
}

bool spark_select_key(const struct state *state, struct bytes text, struct builder *key,
                      struct selection *selection)
{
    struct key_pattern pattern = key_pattern_of(state->engine_data, text);
    json_auto_t *value = pattern.has_failed ? NULL : only_value(&pattern);
    *selection = (struct selection){
        .end_group = state->owner->group_count, .has_key = true, .is_matched_by_engine = true};
    select_partition(state, &pattern, selection);
    if (value)
        select_value(&pattern, value, key, selection);
    if (selection->is_matched_by_engine)
        put_bytes(key, text.start, text.size);
    selection->key = built(key);
    /* Every spelling of an integer is known, so a scan would find nothing. */
    bool is_hopeless = key_is_simple(pattern.codec) && pattern.doubt.size > 0 &&
                       pattern.codec->grouping.fields[0].type->kind != SQL_STRING;
    key_pattern_free(&pattern);
    return !is_hopeless && !key->has_failed;
}

bool spark_key_json(const struct state *state, struct bytes key, struct builder *out)
{
    return entry_put_grouping_key(state->engine_data, key, out);
}

bool spark_refuses_key(const struct state *state, struct bytes text, struct builder *why)
{
    struct key_pattern pattern = key_pattern_of(state->engine_data, text);
    bool is_refused = pattern.doubt.size > 0;
    put_bytes(why, pattern.doubt.start, pattern.doubt.size);
    key_pattern_free(&pattern);
    return is_refused;
}
