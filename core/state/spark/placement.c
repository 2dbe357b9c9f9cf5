/*
 * A pattern is compared with a dump's text. So it gives a partition only if it has every column
 * that Spark hashed, and each text stands for one value.
 */
#include "state/spark/placement.h"

#include "spark/sql/hash.h"
#include "spark/sql/respell.h"

#include <sys/param.h>

/* Under a collation Spark hashes other bytes, and a dump has U+FFFD for any that are not UTF-8. */
static bool hash_string(const struct sql_type *type, struct bytes json, uint32_t *hash)
{
    if (type->collation || memmem(json.start, json.size, "\ufffd", strlen("\ufffd")))
        return false;
    json_auto_t *string =
        json_loadb((const char *)json.start, json.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    struct bytes text = {(const uint8_t *)json_string_value(string), json_string_length(string)};
    return text.start && sql_hash_value(type, &(struct sql_value){.bytes = text}, hash);
}

static bool hash_literal(const struct sql_type *type, struct bytes json, uint32_t *hash)
{
    char text[64] = "";
    struct sql_value value;
    uint8_t room[SQL_RESERVED_SIZE];
    size_t quotes = json.size >= 2 && json.start[0] == '"';
    if (json.size == 0 || json.size >= sizeof text)
        return false;
    memcpy(text, json.start + quotes, json.size - (2 * quotes));
    return sql_parse_literal(type, text, &value, room) && sql_hash_value(type, &value, hash);
}

static bool hash_window(const struct sql_type *type, struct bytes json, uint32_t *hash)
{
    struct bytes bounds[2] = {{NULL, 0}, {NULL, 0}};
    struct bytes stray;
    return sql_assign_members(type, json, bounds, &stray) &&
           hash_literal(type->fields[0].type, bounds[0], hash) &&
           hash_literal(type->fields[1].type, bounds[1], hash);
}

/* A timestamp outside a window is not among them: many have the same milliseconds. */
static bool has_one_spelling(const struct sql_type *type)
{
    return (type->kind >= SQL_BOOLEAN && type->kind <= SQL_BIGINT) || type->kind == SQL_DATE ||
           (type->kind == SQL_DECIMAL && sql_width(type) > 0);
}

static enum placement hash_column(const struct sql_type *type, struct bytes json, uint32_t *hash)
{
    if (json.size == 0)
        return PLACEMENT_UNKNOWN;
    if (bytes_equal(json, bytes_of("null")))
        return PLACEMENT_CERTAIN;
    if (type_is_window(type))
        return hash_window(type, json, hash) ? PLACEMENT_LIKELY : PLACEMENT_UNKNOWN;
    bool is_hashed = type->kind == SQL_STRING
                         ? hash_string(type, json, hash)
                         : has_one_spelling(type) && hash_literal(type, json, hash);
    return is_hashed ? PLACEMENT_CERTAIN : PLACEMENT_UNKNOWN;
}

/* A variable of transformWithState may hold a column as another type than was hashed. */
static bool is_as_hashed(const struct sql_type *type, const struct sql_type *hashed)
{
    return type->kind == hashed->kind && type->precision == hashed->precision &&
           type->scale == hashed->scale && !hashed->collation;
}

/* Empty if the column may have any value. A bare value may be in any one of the columns. */
static struct bytes demanded_of(const struct key_pattern *pattern, size_t column)
{
    size_t count = pattern->codec->grouping.field_count;
    if (!pattern->has_columns)
        return count == 1 ? built(&pattern->bare[0]) : bytes_of("");
    return pattern->bare[column].size > 0 ? bytes_of("") : built(&pattern->wanted[column]);
}

enum placement placement_of(const struct key_pattern *pattern, const struct stored_operator *op,
                            uint32_t *partition)
{
    const struct sql_type *grouping = &pattern->codec->grouping;
    if (pattern->has_failed || !entry_has_grouping_row(pattern->codec) || op->hashed_count == 0 ||
        op->hashed_count != grouping->field_count)
        return PLACEMENT_UNKNOWN;
    uint32_t hash = SQL_HASH_SEED;
    enum placement placement = PLACEMENT_CERTAIN;
    for (size_t i = 0; i < op->hashed_count; i++) {
        const struct sql_type *type = grouping->fields[i].type;
        if (!is_as_hashed(type, op->hashed_columns[i].type))
            return PLACEMENT_UNKNOWN;
        enum placement by_column = hash_column(type, demanded_of(pattern, i), &hash);
        placement = MIN(placement, by_column);
    }
    *partition = sql_partition(hash, op->partition_count);
    return placement;
}
