/* A shuffle's figures as JSON. jansson cannot hold a key's value, which may have 38 digits. */
#include "base/json.h"
#include "base/json_tree.h"
#include "spark/sql/ddl.h"
#include "tools/cli/skew_advice.h"
#include "tools/cli/skew_output.h"
#include "tools/cli/skew_words.h"

#include <stdlib.h>

/* Appends a field, or an array's element if `name` is NULL. `json` is its value, or the start. */
static void put(struct builder *out, const char *name, const char *json)
{
    if (out->size > 0 && !strchr("[{", out->start[out->size - 1]))
        put_byte(out, ',');
    if (name) {
        json_put_text(out, bytes_of(name));
        put_byte(out, ':');
    }
    put_string(out, json);
}

static void put_number(struct builder *out, const char *name, uint64_t number)
{
    put(out, name, "");
    put_decimal(out, (int64_t)number);
}

/* A negative number stands for one that is not known. */
static void put_known(struct builder *out, const char *name, int64_t number)
{
    if (number < 0)
        put(out, name, "null");
    else
        put_number(out, name, (uint64_t)number);
}

static void put_real(struct builder *out, const char *name, double number, int decimals)
{
    put(out, name, number < 0 ? "null" : "");
    if (number >= 0)
        put_format(out, "%.*f", decimals, number);
}

static void put_text(struct builder *out, const char *name, const char *text)
{
    put(out, name, text ? "" : "null");
    if (text)
        json_put_text(out, bytes_of(text));
}

/* Unlike put_text(), it keeps bytes that are not UTF-8, as escapes. */
static void put_file_name(struct builder *out, const char *name, const char *bytes)
{
    json_auto_t *value = json_text(bytes);
    char *json = json_dumps(value, JSON_ENCODE_ANY);
    put(out, name, json ? json : "");
    out->has_failed |= !json;
    free(json);
}

static void put_maps(struct builder *out, const struct shuffle_stats *stats)
{
    const struct map_index *first = stats->indexes;
    put_file_name(out, "app", first->has_app ? first->group : NULL);
    put_file_name(out, "path", first->has_app ? NULL : first->group);
    put_number(out, "shuffle", (uint64_t)first->shuffle);
    put_number(out, "maps", stats->maps);
    put_number(out, "copies", stats->copies);
    put(out, "may_repeat_maps", stats->may_repeat_maps ? "true" : "false");
    put(out, "identical_maps", "[");
    const struct map_digest *end = stats->identical + stats->identical_count;
    for (const struct map_digest *map = stats->identical; map < end; put_byte(out, ']')) {
        put(out, NULL, "[");
        for (int64_t lowest = map->map; map < end && map->first_alike == lowest; map++)
            put_number(out, NULL, (uint64_t)map->map);
    }
    put_byte(out, ']');
}

static void put_top_maps(struct builder *out, const struct hot_reducer *hot)
{
    put(out, NULL, "{");
    put_number(out, "reducer", hot->reducer);
    put(out, "maps", "[");
    for (int i = 0; i < TOP_MAPS && hot->top_maps[i].bytes > 0; i++) {
        put(out, NULL, "{");
        put_number(out, "map", (uint64_t)hot->top_maps[i].index->map);
        put_number(out, "bytes", hot->top_maps[i].bytes);
        put_byte(out, '}');
    }
    put_string(out, "]}");
}

static void put_reducers(struct builder *out, const struct shuffle_stats *stats)
{
    put(out, "sizes_are_estimates", stats->precision != SIZES_EXACT ? "true" : "false");
    put(out, "may_hide_skew", stats->precision == SIZES_AVERAGED ? "true" : "false");
    put_number(out, "bytes", stats->total);
    put_number(out, "median", (uint64_t)stats->median);
    put_number(out, "max", stats->max);
    put_string(out, ",\"hot_reducers\":[");
    for (size_t i = 0; i < stats->hot_count; i++)
        put_number(out, NULL, stats->hot[i].reducer);
    put_string(out, "],\"hot_maps\":[");
    for (size_t i = 0; i < stats->hot_count; i++)
        put_top_maps(out, &stats->hot[i]);
    put_string(out, "],\"empty_reducers\":[");
    for (size_t reducer = 0; reducer < stats->reducers; reducer++)
        if (stats->reducer_bytes[reducer] == 0)
            put_number(out, NULL, reducer);
    put_string(out, "],\"reducer_bytes\":[");
    for (size_t reducer = 0; reducer < stats->reducers; reducer++)
        put_number(out, NULL, stats->reducer_bytes[reducer]);
    put_byte(out, ']');
}

static void put_history(struct builder *out, const struct causes *causes)
{
    const struct logged_shuffle *logged = causes->logged;
    put_known(out, "stage", logged->stage);
    put_text(out, "query", causes_description(causes));
    put_text(out, "app_name", causes->history->app_name);
    put_text(out, "partitioning", logged->exchange.partitioning);
    put(out, "columns", logged->exchange.columns ? "[" : "null");
    for (size_t i = 0; logged->exchange.columns && i < logged->exchange.column_count; i++)
        put_text(out, NULL, logged->exchange.columns[i]);
    put_string(out, logged->exchange.columns ? "]" : "");
    put(out, "replaced_maps", "[");
    for (size_t i = 0; i < logged->map_count; i++)
        if (logged->maps[i].is_replaced)
            put_number(out, NULL, (uint64_t)logged->maps[i].id);
    put_byte(out, ']');
}

static void put_readers(struct builder *out, const struct logged_shuffle *logged)
{
    put_known(out, "all_maps", logged->all_maps);
    put(out, "read_by", "[");
    for (size_t i = 0; i < logged->reader_count; i++) {
        const struct logged_reader *reader = &logged->readers[i];
        put(out, NULL, "{");
        put_known(out, "stage", reader->stage);
        put_known(out, "tasks", reader->tasks);
        put_real(out, "slowest_seconds", reader->slowest_seconds, 3);
        put_real(out, "median_seconds", reader->median_seconds, 3);
        put_known(out, "spilled_bytes", reader->spilled_bytes);
        put_byte(out, '}');
    }
    put_byte(out, ']');
}

static void put_columns(struct builder *out, const char *name, const struct key *key)
{
    bool has_columns = key->count > 0;
    for (size_t i = 0; i < key->count; i++)
        has_columns &= key->parts[i].column != KEY_NO_COLUMN && !key->parts[i].is_input;
    put(out, name, has_columns ? "[" : "null");
    for (size_t i = 0; has_columns && i < key->count; i++)
        put_number(out, NULL, key->parts[i].column);
    put_string(out, has_columns ? "]" : "");
}

static void put_type(struct builder *out, const struct causes *causes, const struct key_part *part)
{
    (void)causes;
    sql_put_type(out, part->type);
}

/* A string for each part of a SQL shuffle's key. */
static void put_parts(struct builder *out, const char *name, const struct causes *causes,
                      void (*spell)(struct builder *, const struct causes *,
                                    const struct key_part *))
{
    const struct key *key = &causes->keys->key;
    size_t count = causes->keys->basis == KEY_OF_RECORD ? 0 : key->count;
    put(out, name, count > 0 ? "[" : "null");
    for (size_t i = 0; i < count; i++) {
        struct builder text = {.start = NULL};
        spell(&text, causes, &key->parts[i]);
        put_text(out, NULL, builder_string(&text));
        out->has_failed |= text.has_failed;
        builder_free(&text);
    }
    put_string(out, count > 0 ? "]" : "");
}

static void put_values(struct builder *out, const char *values, size_t parts)
{
    put(out, "key", values ? "[" : "null");
    for (const char *value = values; values && parts-- > 0; value += strlen(value) + 1)
        put(out, NULL, value);
    put_string(out, values ? "]" : "");
}

static void put_hot_key(struct builder *out, const struct hot_key *key, size_t parts)
{
    put(out, NULL, "{");
    put_number(out, "reducer", key->reducer);
    put_values(out, key->values, parts);
    put_number(out, "rows", key->rows);
    put_number(out, "bytes", key->bytes);
    put_number(out, "reducer_bytes", key->reducer_bytes);
    put_byte(out, '}');
}

static void put_column_shares(struct builder *out, const struct hot_keys *keys)
{
    put(out, "column_bytes", keys->column_shares ? "[" : "null");
    for (size_t i = 0; keys->column_shares && i < keys->column_count; i++)
        put_real(out, NULL, keys->column_shares[i], 4);
    put_string(out, keys->column_shares ? "]" : "");
}

static void put_keys(struct builder *out, const struct causes *causes)
{
    static const char *const bases[] = {
        [KEY_BY_VALUE] = "value", [KEY_BY_INPUTS] = "inputs", [KEY_OF_RECORD] = "record"};
    const struct hot_keys *keys = causes->keys;
    bool has_key = keys->key.count > 0;
    put_text(out, "key_basis", bases[keys->basis]);
    put_parts(out, "key_names", causes, causes_put_part);
    put_columns(out, "key_columns", &keys->key);
    put_columns(out, "equal_columns", has_key ? &keys->twin : &keys->key);
    put_parts(out, "key_types", causes, put_type);
    put(out, "key_types_inferred", causes_infer_types(causes) ? "true" : "false");
    put_text(out, "no_key", has_key ? NULL : keys->why_none);
    put_number(out, "maps_without_data", keys->maps_without_data);
    put_column_shares(out, keys);
    put(out, "hot_keys", "[");
    for (size_t i = 0; i < keys->count; i++)
        put_hot_key(out, &keys->all[i], keys->key.count);
    put_byte(out, ']');
}

static void put_join(struct builder *out, const struct join_product *join, size_t parts)
{
    put(out, "join", "{");
    put_known(out, "other_shuffle", join->partner);
    put_values(out, join->values, parts);
    put_known(out, "rows", join->rows > 0 ? (int64_t)join->rows : -1);
    put_known(out, "other_rows", join->rows > 0 ? (int64_t)join->partner_rows : -1);
    put_number(out, "input_rows", join->input_rows);
    put_number(out, "output_rows", join->output_rows);
    put_byte(out, '}');
}

static void put_diagnosis(struct builder *out, const struct causes *causes)
{
    const struct diagnosis *diagnosis = causes->diagnosis;
    bool has_cost = diagnosis->cause != CAUSE_NONE && diagnosis->stage >= 0;
    put_text(out, "cause", cause_name(diagnosis->cause));
    put_text(out, "unchecked", diagnosis->unchecked);
    put_text(out, "remedy", advice_for(diagnosis->remedy)->name);
    put_real(out, "lost_seconds", has_cost ? diagnosis->lost_seconds : -1, 3);
    if (diagnosis->cause == CAUSE_JOIN_MULTIPLIES)
        put_join(out, &diagnosis->join, causes->keys->key.count);
    else
        put(out, "join", "null");
}

bool skew_print_json(const struct shuffle_stats *stats, const struct causes *causes)
{
    struct builder line = {.start = NULL};
    struct builder safe = {.start = NULL};
    put_byte(&line, '{');
    put_maps(&line, stats);
    put_reducers(&line, stats);
    if (causes->logged)
        put_history(&line, causes);
    if (causes->logged && causes->history->wants_readers)
        put_readers(&line, causes->logged);
    if (causes->keys)
        put_keys(&line, causes);
    if (causes->diagnosis)
        put_diagnosis(&line, causes);
    put_string(&line, "}\n");
    json_put_for_terminal(&safe, built(&line));
    bool has_memory = !line.has_failed && !safe.has_failed;
    if (has_memory)
        fwrite(safe.start, 1, safe.size, stdout);
    builder_free(&line);
    builder_free(&safe);
    return has_memory;
}
