#include "tools/cli/skew_causes.h"

#include "spark/rows/guess.h"
#include "spark/sql/ddl.h"
#include "spark/sql/row_json.h"
#include "spark/sql/spelling.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SHOWN_BYTES = 200, /* of a name, a value or a description; JSON has them whole */
    BRIEF_BYTES = 40,
    FIRST_LIKELY_DAY = 7305, /* 1990 */
    LAST_LIKELY_DAY = 29220, /* 2050 */
};

static void put_at_most(struct builder *out, const char *text, size_t most)
{
    size_t size = strnlen(text, most);
    while (size > 0 && (text[size] & 0xc0) == 0x80)
        size--;
    put_bytes(out, text, size);
    put_string(out, text[size] ? "..." : "");
}

/* A string that is cut keeps its closing quote, so that one can see where it ends. */
static void put_value(struct builder *out, const struct causes *causes, const char *json)
{
    size_t most = causes->is_brief ? BRIEF_BYTES : SHOWN_BYTES;
    put_at_most(out, json, most);
    put_string(out, json[0] == '"' && strlen(json) > most ? "\"" : "");
}

void causes_put_query(struct builder *out, const struct causes *causes)
{
    const struct logged_shuffle *logged = causes->logged;
    if (!logged || logged->stage < 0)
        return;
    put_string(out, "stage ");
    put_decimal(out, logged->stage);
    if (logged->query) {
        struct builder quoted = {.start = NULL};
        json_put_text(&quoted, bytes_of(logged->query));
        put_string(out, ", ");
        put_value(out, causes, builder_string(&quoted));
        builder_free(&quoted);
    }
    if (logged->exchange.partitioning) {
        put_string(out, ": ");
        put_at_most(out, logged->exchange.partitioning, SHOWN_BYTES);
    }
}

static void put_column(struct builder *out, const struct causes *causes, size_t column)
{
    if (causes->schema) {
        put_at_most(out, (const char *)causes->schema->fields[column].name.start, SHOWN_BYTES);
    } else if (causes->logged && column < causes->logged->exchange.column_count) {
        put_at_most(out, causes->logged->exchange.columns[column], SHOWN_BYTES);
    } else {
        put_string(out, "_c");
        put_decimal(out, (int64_t)column);
    }
}

static void put_columns(struct builder *out, const struct causes *causes, const struct key *key,
                        bool has_types)
{
    for (size_t i = 0; i < key->count; i++) {
        put_string(out, i > 0 ? ", " : "");
        put_column(out, causes, key->parts[i].column);
        put_string(out, has_types ? " " : "");
        if (has_types)
            sql_put_type(out, key->parts[i].type);
    }
}

void causes_put_key(struct builder *out, const struct causes *causes)
{
    const struct hot_keys *keys = causes->keys;
    put_string(out, keys->key.count > 0 ? "key: " : "no key: ");
    if (keys->key.count == 0) {
        put_string(out, keys->why_none);
        return;
    }
    put_columns(out, causes, &keys->key, true);
    put_string(out, causes->schema ? "" : "; types are inferred, and values are as stored");
    if (keys->twin.count > 0) {
        put_string(out, "; or ");
        put_columns(out, causes, &keys->twin, false);
        put_string(out, ", with the same values");
    }
}

/* Several types are stored as an INT or a BIGINT is, and the number may suggest one. */
static void put_likely_reading(struct builder *out, enum sql_kind stored, const char *text)
{
    int64_t number = strtoll(text, NULL, 10);
    int64_t day = stored == SQL_INT ? number : number / (MICROS_PER_SECOND * 86400);
    struct sql_type likely = {.kind = stored == SQL_INT ? SQL_DATE : SQL_TIMESTAMP};
    if (stored == SQL_BIGINT && looks_like_double((uint64_t)number))
        likely.kind = SQL_DOUBLE;
    else if ((stored != SQL_INT && stored != SQL_BIGINT) || day < FIRST_LIKELY_DAY ||
             day > LAST_LIKELY_DAY)
        return;
    struct sql_problem problem;
    put_string(out, " (or ");
    sql_put_value(out, &likely, &(struct sql_value){.word = (uint64_t)number}, &problem);
    put_string(out, " as a ");
    put_string(out, sql_kind_name(likely.kind));
    put_byte(out, ')');
}

static void put_grouped(struct builder *out, uint64_t number)
{
    char digits[24];
    int count = snprintf(digits, sizeof digits, "%" PRIu64, number);
    for (int i = 0; i < count; i++) {
        put_string(out, i > 0 && (count - i) % 3 == 0 ? "," : "");
        put_bytes(out, &digits[i], 1);
    }
}

void causes_put_hot_key(struct builder *out, const struct causes *causes, const struct hot_key *key)
{
    const char *value = key->values;
    for (size_t i = 0; i < causes->keys->key.count; i++, value += strlen(value) + 1) {
        const struct key_part *part = &causes->keys->key.parts[i];
        put_string(out, i > 0 ? ", " : "");
        put_column(out, causes, part->column);
        put_string(out, " = ");
        put_value(out, causes, value);
        if (!causes->schema)
            put_likely_reading(out, part->type->kind, value);
    }
    put_string(out, " is ");
    put_grouped(out, key->rows);
    put_string(out, key->rows == 1 ? " row, " : " rows, ");
    put_decimal(out, (int64_t)(100.0 * (double)key->bytes / (double)key->reducer_bytes + 0.5));
    put_string(out, "% of it");
}

/* ---- JSON. jansson cannot hold a key's value, which may be a decimal of 38 digits. ---- */

static void put_text_or_null(struct builder *out, const char *label, const char *text)
{
    put_string(out, label);
    if (text)
        json_put_text(out, bytes_of(text));
    else
        put_string(out, "null");
}

static void put_number(struct builder *out, const char *label, uint64_t number)
{
    put_string(out, label);
    put_decimal(out, (int64_t)number);
}

static void put_history_json(struct builder *out, const struct causes *causes)
{
    const struct logged_shuffle *logged = causes->logged;
    if (logged->stage < 0)
        put_string(out, ",\"stage\":null");
    else
        put_number(out, ",\"stage\":", (uint64_t)logged->stage);
    put_text_or_null(out, ",\"query\":", logged->query);
    put_text_or_null(out, ",\"app_name\":", causes->history->app_name);
    put_text_or_null(out, ",\"partitioning\":", logged->exchange.partitioning);
    put_string(out, logged->exchange.columns ? ",\"columns\":[" : ",\"columns\":null");
    for (size_t i = 0; logged->exchange.columns && i < logged->exchange.column_count; i++)
        put_text_or_null(out, i > 0 ? "," : "", logged->exchange.columns[i]);
    put_string(out, logged->exchange.columns ? "]" : "");
    put_string(out, ",\"replaced_maps\":[");
    for (size_t i = 0, count = 0; i < logged->map_count; i++)
        if (logged->maps[i].is_replaced)
            put_number(out, count++ > 0 ? "," : "", (uint64_t)logged->maps[i].id);
    put_byte(out, ']');
}

static void put_columns_json(struct builder *out, const char *label, const struct key *key)
{
    put_string(out, label);
    for (size_t i = 0; i < key->count; i++)
        put_number(out, i > 0 ? "," : "[", key->parts[i].column);
    put_string(out, key->count > 0 ? "]" : "null");
}

static void put_hot_key_json(struct builder *out, const struct hot_key *key, size_t parts)
{
    put_number(out, "{\"reducer\":", key->reducer);
    const char *value = key->values;
    for (size_t i = 0; i < parts; i++, value += strlen(value) + 1) {
        put_string(out, i > 0 ? "," : ",\"key\":[");
        put_string(out, value);
    }
    put_number(out, "],\"rows\":", key->rows);
    put_number(out, ",\"bytes\":", key->bytes);
    put_number(out, ",\"reducer_bytes\":", key->reducer_bytes);
    put_byte(out, '}');
}

static void put_keys_json(struct builder *out, const struct causes *causes)
{
    const struct hot_keys *keys = causes->keys;
    bool has_key = keys->key.count > 0;
    put_columns_json(out, ",\"key_columns\":", &keys->key);
    put_columns_json(out, ",\"equal_columns\":", has_key ? &keys->twin : &keys->key);
    put_string(out, ",\"key_types\":");
    for (size_t i = 0; i < keys->key.count; i++) {
        struct builder ddl = {.start = NULL};
        sql_put_type(&ddl, keys->key.parts[i].type);
        put_text_or_null(out, i > 0 ? "," : "[", builder_string(&ddl));
        builder_free(&ddl);
    }
    put_string(out, has_key ? "]" : "null");
    put_string(out,
               causes->schema ? ",\"key_types_inferred\":false" : ",\"key_types_inferred\":true");
    put_text_or_null(out, ",\"no_key\":", has_key ? NULL : keys->why_none);
    put_number(out, ",\"maps_without_data\":", keys->maps_without_data);
    put_string(out, ",\"hot_keys\":[");
    for (size_t i = 0; i < keys->count; i++) {
        put_string(out, i > 0 ? "," : "");
        put_hot_key_json(out, &keys->all[i], keys->key.count);
    }
    put_byte(out, ']');
}

void causes_put_json(struct builder *out, const struct causes *causes)
{
    if (causes->logged)
        put_history_json(out, causes);
    if (causes->keys)
        put_keys_json(out, causes);
}
