/* The words for a shuffle's query and keys. */
#include "base/json.h"
#include "spark/skew/search.h"
#include "spark/sql/ddl.h"
#include "spark/sql/row_json.h"
#include "tools/cli/skew_output.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    SHOWN_BYTES = 200, /* of a name, a value or a description; JSON has them whole */
    BRIEF_BYTES = 40,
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

static void put_likely_reading(struct builder *out, enum sql_kind stored, const char *text)
{
    int64_t number = strtoll(text, NULL, 10);
    struct sql_type likely = {.kind = reading_of_number(stored, number)};
    if (likely.kind == stored)
        return;
    put_string(out, " (or ");
    sql_put_value(out, &likely, &(struct sql_value){.word = (uint64_t)number});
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
