/* The words for a shuffle's query, keys and figures. */
#include "tools/cli/skew_words.h"

#include "base/json.h"
#include "base/quantity.h"
#include "base/utf8.h"
#include "spark/events/plan_text.h"
#include "spark/skew/search.h"
#include "spark/sql/ddl.h"
#include "spark/sql/row_json.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    SHOWN_BYTES = 200, /* of a value or a description; JSON has them whole */
    NAME_BYTES = 80,   /* of a column or an expression, which must leave room for its value */
    BRIEF_BYTES = 40,
};

void put_at_most(struct builder *out, const char *text, size_t most)
{
    size_t size = strnlen(text, most);
    while (size > 0 && (text[size] & 0xc0) == 0x80)
        size--;
    for (const char *rest = text; rest < text + size;) {
        const char *start = rest;
        uint32_t character = utf8_next(&rest);
        if (turns_text_around(character))
            put_format(out, "\\u%04" PRIX32, character);
        else
            put_bytes(out, start, (size_t)(rest - start));
    }
    put_string(out, text[size] ? "..." : "");
}

/* A string that is cut keeps its closing quote, so that one can see where it ends. */
static void put_value(struct builder *out, const struct causes *causes, const char *json)
{
    size_t most = causes->is_brief ? BRIEF_BYTES : SHOWN_BYTES;
    put_at_most(out, json, most);
    put_string(out, json[0] == '"' && strlen(json) > most ? "\"" : "");
}

void causes_put_quoted(struct builder *out, const struct causes *causes, const char *text)
{
    struct builder quoted = {.start = NULL};
    json_put_text(&quoted, bytes_of(text));
    put_value(out, causes, builder_string(&quoted));
    out->has_failed |= quoted.has_failed;
    builder_free(&quoted);
}

const char *causes_description(const struct causes *causes)
{
    if (!causes->logged)
        return NULL;
    return causes->logged->query ? causes->logged->query : causes->logged->job;
}

/* Spark describes a batch as "NAME\nid = ID\nrunId = ID\nbatch = 3", and NAME may be empty. */
void causes_put_description(struct builder *out, const struct causes *causes)
{
    const char *text = causes_description(causes);
    size_t stream = stream_name_length(causes->logged);
    const char *id = stream > 0 ? strstr(text, "\nid = ") : NULL;
    const char *start = id == text ? id + strlen("\nid = ") : text;
    char *name = id ? strndup(start, strcspn(start, "\n")) : NULL;
    if (name) {
        put_format(out, "batch %ld of the stream ",
                   strtol(text + stream + strlen("batch = "), NULL, 10));
        causes_put_quoted(out, causes, name);
    } else {
        causes_put_quoted(out, causes, text);
    }
    free(name);
}

void causes_put_partitioning(struct builder *out, const struct causes *causes)
{
    if (!causes->logged->exchange.partitioning)
        return;
    put_string(out, ": ");
    put_at_most(out, causes->logged->exchange.partitioning, SHOWN_BYTES);
}

void causes_put_query(struct builder *out, const struct causes *causes)
{
    if (!causes->logged || causes->logged->stage < 0)
        return;
    put_format(out, "stage %" PRId64, causes->logged->stage);
    if (causes_description(causes)) {
        put_string(out, ", ");
        causes_put_description(out, causes);
    }
    causes_put_partitioning(out, causes);
}

void causes_put_column(struct builder *out, const struct causes *causes, size_t column)
{
    if (causes->schema)
        put_string(out, (const char *)causes->schema->fields[column].name.start);
    else if (causes->logged && column < causes->logged->exchange.column_count)
        put_string(out, causes->logged->exchange.columns[column]);
    else
        put_format(out, "_c%zu", column);
}

void causes_put_part(struct builder *out, const struct causes *causes, const struct key_part *part)
{
    if (part->words)
        put_string(out, part->words);
    else if (part->column == KEY_NO_COLUMN)
        put_string(out, "key");
    else
        causes_put_column(out, causes, part->column);
}

static void put_name(struct builder *out, const struct causes *causes, const struct key_part *part)
{
    struct builder name = {.start = NULL};
    causes_put_part(&name, causes, part);
    put_at_most(out, builder_string(&name), causes->is_brief ? BRIEF_BYTES : NAME_BYTES);
    out->has_failed |= name.has_failed;
    builder_free(&name);
}

static void put_parts(struct builder *out, const struct causes *causes, const struct key *key,
                      bool has_types)
{
    for (size_t i = 0; i < key->count; i++) {
        put_string(out, i > 0 ? ", " : "");
        put_name(out, causes, &key->parts[i]);
        put_string(out, has_types ? " " : "");
        if (has_types)
            sql_put_type(out, key->parts[i].type);
    }
}

void causes_put_names(struct builder *out, const struct causes *causes)
{
    put_parts(out, causes, &causes->keys->key, false);
}

static bool is_inferred(const struct causes *causes, const struct key_part *part)
{
    return !causes->schema && !part->is_proved && causes->keys->basis != KEY_OF_RECORD;
}

bool causes_infer_types(const struct causes *causes)
{
    for (size_t i = 0; i < causes->keys->key.count; i++)
        if (is_inferred(causes, &causes->keys->key.parts[i]))
            return true;
    return !causes->schema && causes->keys->key.count == 0;
}

void causes_put_key(struct builder *out, const struct causes *causes)
{
    const struct hot_keys *keys = causes->keys;
    if (keys->key.count == 0) {
        put_format(out, "no key: %s", keys->why_none);
        return;
    }
    if (keys->basis == KEY_OF_RECORD) {
        put_string(out, "key: that of the RDD's records");
        return;
    }
    put_string(out, keys->basis == KEY_BY_INPUTS ? "key: computed from " : "key: ");
    put_parts(out, causes, &keys->key, true);
    if (causes_infer_types(causes))
        put_string(out, "; types are inferred, and values are as stored");
    if (keys->twin.count > 0) {
        put_string(out, "; or ");
        put_parts(out, causes, &keys->twin, false);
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

void put_grouped(struct builder *out, uint64_t number)
{
    char digits[24];
    int count = snprintf(digits, sizeof digits, "%" PRIu64, number);
    for (int i = 0; i < count; i++) {
        put_string(out, i > 0 && (count - i) % 3 == 0 ? "," : "");
        put_bytes(out, &digits[i], 1);
    }
}

void put_count(struct builder *out, uint64_t count, const char *noun)
{
    put_grouped(out, count);
    put_format(out, " %s%s", noun, count == 1 ? "" : "s");
}

void put_percent(struct builder *out, double share)
{
    if (share > 0 && share < 0.005)
        put_string(out, "under 1%");
    else
        put_format(out, "%.0f%%", share < 1 ? MIN(100 * share, 99) : 100);
}

void put_seconds(struct builder *out, double seconds)
{
    if (seconds < 0.9995)
        put_format(out, "%.0f ms", 1000 * seconds);
    else if (seconds < 119.5)
        put_format(out, "%.*f s", seconds < 9.95, seconds);
    else if (seconds < 7170)
        put_format(out, "%.*f min", seconds < 597, seconds / 60);
    else
        put_format(out, "%.1f h", seconds / 3600);
}

void put_reader(struct builder *out, const struct logged_reader *reader)
{
    if (reader->tasks == 1) {
        put_string(out, "its only task");
    } else {
        put_string(out, "the slowest of ");
        put_count(out, (uint64_t)reader->tasks, "task");
    }
    put_string(out, reader->is_running ? " has so far taken " : " took ");
    put_seconds(out, reader->slowest_seconds);
    if (reader->tasks > 2 && reader->median_seconds > 0) {
        put_string(out, ", the median ");
        put_seconds(out, reader->median_seconds);
    }
    if (reader->spilled_bytes > 0)
        put_format(out, "; %s spilled to disk", size_text((uint64_t)reader->spilled_bytes).text);
    else if (reader->spilled_bytes == 0)
        put_string(out, "; no spill");
}

void put_cost(struct builder *out, double lost_seconds, const struct logged_reader *reader)
{
    if (lost_seconds >= 0.001) {
        put_string(out, "about ");
        put_seconds(out, lost_seconds);
        put_string(out, " lost: ");
    }
    put_reader(out, reader);
}

/* Spark joins on `a <=> b` by two parts, "coalesce(a, 0)" and "isnull(a)". Gives "a", or nothing.
 */
static struct bytes null_safe_name(const struct key *key, size_t first)
{
    if (first + 1 >= key->count || !key->parts[first].words || !key->parts[first + 1].words)
        return bytes_of("");
    struct bytes filled = bytes_of(key->parts[first].words);
    struct bytes name = bytes_of(key->parts[first + 1].words);
    bool is_pair = text_take(&name, "isnull(") && text_drop(&name, ")") &&
                   text_take(&filled, "coalesce(") && bytes_start_with(filled, name) &&
                   bytes_start_with(text_from(filled, name.size), bytes_of(", "));
    return is_pair ? name : bytes_of("");
}

void causes_put_values(struct builder *out, const struct causes *causes, const char *values)
{
    for (size_t i = 0; i < causes->keys->key.count; i++, values += strlen(values) + 1) {
        const struct key_part *part = &causes->keys->key.parts[i];
        put_string(out, i > 0 ? ", " : "");
        const char *value = values;
        struct bytes name = null_safe_name(&causes->keys->key, i);
        if (name.size > 0) {
            values += strlen(values) + 1;
            value = strcmp(values, "true") == 0 ? "null" : value;
            char words[NAME_BYTES + 2]; /* with a byte more than is shown, which tells of a cut */
            snprintf(words, sizeof words, "%.*s", (int)name.size, name.start);
            put_name(out, causes, &(struct key_part){.words = words});
            i++;
        } else {
            put_name(out, causes, part);
        }
        put_string(out, " = ");
        put_value(out, causes, value);
        if (is_inferred(causes, part))
            put_likely_reading(out, part->type->kind, value);
    }
}

void causes_put_hot_key(struct builder *out, const struct causes *causes, const struct hot_key *key)
{
    causes_put_values(out, causes, key->values);
    put_string(out, " is ");
    put_count(out, key->rows, "row");
    put_string(out, ", ");
    put_percent(out, (double)key->bytes / (double)key->reducer_bytes);
    put_string(out, " of it");
}
