/* A shuffle's figures as JSON. jansson cannot hold a key's value, which may have 38 digits. */
#include "base/json.h"
#include "base/json_tree.h"
#include "spark/sql/ddl.h"
#include "tools/cli/skew_output.h"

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
    if (logged->stage < 0)
        put(out, "stage", "null");
    else
        put_number(out, "stage", (uint64_t)logged->stage);
    put_text(out, "query", logged->query);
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

static void put_columns(struct builder *out, const char *name, const struct key *key)
{
    put(out, name, key->count > 0 ? "[" : "null");
    for (size_t i = 0; i < key->count; i++)
        put_number(out, NULL, key->parts[i].column);
    put_string(out, key->count > 0 ? "]" : "");
}

static void put_hot_key(struct builder *out, const struct hot_key *key, size_t parts)
{
    put(out, NULL, "{");
    put_number(out, "reducer", key->reducer);
    put(out, "key", "[");
    for (const char *value = key->values; parts-- > 0; value += strlen(value) + 1)
        put(out, NULL, value);
    put_byte(out, ']');
    put_number(out, "rows", key->rows);
    put_number(out, "bytes", key->bytes);
    put_number(out, "reducer_bytes", key->reducer_bytes);
    put_byte(out, '}');
}

static void put_keys(struct builder *out, const struct causes *causes)
{
    const struct hot_keys *keys = causes->keys;
    bool has_key = keys->key.count > 0;
    put_columns(out, "key_columns", &keys->key);
    put_columns(out, "equal_columns", has_key ? &keys->twin : &keys->key);
    put(out, "key_types", has_key ? "[" : "null");
    for (size_t i = 0; i < keys->key.count; i++) {
        struct builder ddl = {.start = NULL};
        sql_put_type(&ddl, keys->key.parts[i].type);
        put_text(out, NULL, builder_string(&ddl));
        builder_free(&ddl);
    }
    put_string(out, has_key ? "]" : "");
    put(out, "key_types_inferred", causes->schema ? "false" : "true");
    put_text(out, "no_key", has_key ? NULL : keys->why_none);
    put_number(out, "maps_without_data", keys->maps_without_data);
    put(out, "hot_keys", "[");
    for (size_t i = 0; i < keys->count; i++)
        put_hot_key(out, &keys->all[i], keys->key.count);
    put_byte(out, ']');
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
    if (causes->keys)
        put_keys(&line, causes);
    put_string(&line, "}\n");
    json_put_for_terminal(&safe, built(&line));
    bool has_memory = !line.has_failed && !safe.has_failed;
    if (has_memory)
        fwrite(safe.start, 1, safe.size, stdout);
    builder_free(&line);
    builder_free(&safe);
    return has_memory;
}
