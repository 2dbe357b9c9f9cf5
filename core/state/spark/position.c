#include "state/spark/position.h"

#include "base/error.h"
#include "base/json_tree.h"
#include "java/time.h"
#include "state/interface/engine.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_SOURCES = 4096
};

/* A state's engine_data. */
struct position {
    const char *kind;
    int64_t batch;
    struct bytes json;
};

/* ---- Offsets ---- */

static int64_t partition_number(const char *name)
{
    return checkpoint_number("", name);
}

bool offset_is_by_partition(json_t *offset)
{
    const char *topic;
    const char *partition;
    json_t *partitions;
    json_t *number;
    json_object_foreach(offset, topic, partitions) {
        if (json_object_size(partitions) == 0)
            return false;
        json_object_foreach(partitions, partition, number)
            if (partition_number(partition) < 0 || !json_is_integer(number))
                return false;
    }
    return json_object_size(offset) > 0;
}

/* NULL if jansson cannot hold it. */
static json_t *parsed(struct bytes text, size_t flags)
{
    json_t *json;
    json_error_t cause;
    json_load_bounded(text, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES | flags, &json, &cause);
    return json;
}

/* JSON is kept as the source wrote it, so that no number is rounded. */
static void put_offset(struct builder *out, struct bytes line)
{
    json_auto_t *json = parsed(line, JSON_DECODE_INT_AS_REAL);
    if (bytes_equal(line, bytes_of("-")))
        put_string(out, "null");
    else if (json)
        json_put_for_terminal(out, line);
    else
        json_put_text(out, line);
}

/* ---- The watermark ---- */

/* Appends the fields NAME and NAME_ms. Spark writes zero until the query has a watermark. */
static void put_time(struct builder *out, const char *name, const json_t *milliseconds)
{
    json_int_t time = json_integer_value(milliseconds);
    put_byte(out, '"');
    put_string(out, name);
    if (time == 0) {
        put_string(out, "\":null,\"");
        put_string(out, name);
        put_string(out, "_ms\":null");
        return;
    }
    put_string(out, "\":\"");
    put_date_time(out, floor_div(time, 1000), 'T',
                  (uint32_t)floor_mod(time, 1000) * NANOS_PER_MILLI, 3);
    put_string(out, "Z\",\"");
    put_string(out, name);
    put_string(out, "_ms\":");
    put_decimal(out, time);
}

static void put_watermark(struct builder *out, const struct batch *batch)
{
    put_byte(out, '{');
    put_time(out, "used", json_object_get(batch->offsets.header, "batchWatermarkMs"));
    put_byte(out, ',');
    put_time(out, "next", json_object_get(batch->commit, "nextBatchWatermarkMs"));
    put_byte(out, '}');
}

/* ---- Scans ---- */

/* An entry's key is its row's item, or empty, and its value is the row's. Both are JSON. */
struct position_scan {
    struct state_scan base;
    const struct position *position;
    struct builder entries; /* a line for the key of each, and one for its value */
    struct bytes rest;
    bool has_row;
};

static void put_partitions(struct builder *out, const char *topic, json_t *partitions)
{
    const char *partition;
    json_t *offset;
    json_object_foreach(partitions, partition, offset) {
        put_string(out, "{\"topic\":");
        out->has_failed |= !json_put_utf8(out, bytes_of(topic));
        put_string(out, ",\"partition\":");
        put_decimal(out, partition_number(partition));
        put_string(out, "}\n");
        put_decimal(out, json_integer_value(offset));
        put_byte(out, '\n');
    }
}

static void put_entries(struct builder *out, const struct position *position)
{
    json_auto_t *offset = parsed(position->json, 0);
    const char *topic;
    json_t *partitions;
    if (offset_is_by_partition(offset)) {
        json_object_foreach(offset, topic, partitions)
            put_partitions(out, topic, partitions);
    } else {
        put_byte(out, '\n');
        put_bytes(out, position->json.start, position->json.size);
    }
}

static void end_scan(struct state_scan *scan)
{
    builder_free(&((struct position_scan *)scan)->entries);
    free(scan);
}

static int start_scan(const struct state *state, const struct partition *partition,
                      struct selection selection, struct state_scan **scan)
{
    (void)selection;
    struct builder entries = {.start = NULL};
    put_entries(&entries, state->engine_data);
    struct position_scan *started = entries.has_failed ? NULL : malloc(sizeof *started);
    if (!started) {
        builder_free(&entries);
        return error_with_errno(-ENOMEM, "cannot read state %s", state->name.json);
    }
    *started = (struct position_scan){
        {partition, entries.capacity}, state->engine_data, entries, .rest = built(&entries)};
    *scan = &started->base;
    return 0;
}

static int next_entry(struct state_scan *scan, struct raw_entry *entry)
{
    struct position_scan *own = (struct position_scan *)scan;
    if (own->rest.size == 0)
        return 0;
    *entry = (struct raw_entry){.key = take_line(&own->rest)};
    entry->value = take_line(&own->rest);
    return 1;
}

static struct bytes entry_key(struct state_scan *scan, const struct raw_entry *entry)
{
    (void)scan;
    return entry->key;
}

static void start_rows(struct state_scan *scan, const struct raw_entry *entry, struct row *row)
{
    struct position_scan *own = (struct position_scan *)scan;
    own->has_row = true;
    row->kind = own->position->kind;
    row->is_decoded = true;
    row->item.size = row->value.size = 0;
    put_bytes(&row->item, entry->key.start, entry->key.size);
    put_bytes(&row->value, entry->value.start, entry->value.size);
}

static bool next_row(struct state_scan *scan, struct row *row)
{
    (void)row;
    struct position_scan *own = (struct position_scan *)scan;
    bool had_row = own->has_row;
    own->has_row = false;
    return had_row;
}

/* ---- For `state list` ---- */

static int measure(const struct state *state, const struct partition *partition,
                   struct state_size *size)
{
    struct reader reader = reader_start(state, groups_of(partition));
    struct raw_entry entry;
    int result;
    size->bytes += ((const struct position *)state->engine_data)->json.size;
    size->has_entries = true;
    while ((result = reader_next_entry(&reader, &entry)) > 0)
        size->entries++;
    reader_end(&reader);
    return result;
}

/* NOLINTNEXTLINE(misc-no-recursion): jansson limits the depth of what it parses. */
static bool has_real(json_t *json)
{
    const char *name;
    json_t *member;
    json_object_foreach(json, name, member)
        if (has_real(member))
            return true;
    for (size_t i = 0; i < json_array_size(json); i++)
        if (has_real(json_array_get(json, i)))
            return true;
    return json_is_real(json);
}

/* A listing would round a fraction or a huge number, so JSON that has one is given as text. */
static json_t *position_json(struct bytes text)
{
    json_auto_t *json = parsed(text, JSON_ALLOW_NUL);
    return json && !has_real(json) ? json_incref(json)
                                   : json_stringn((const char *)text.start, text.size);
}

static json_t *describe(const struct state *state)
{
    const struct position *position = state->engine_data;
    /* clang-format off */
    return json_pack("{ss sn sn sn sb sn sI so}",
        "kind", position->kind,
        "key_type", "item_type", "value_type",
        "ttl", false,
        "provider",
        "batch", (json_int_t)position->batch,
        "position", position_json(position->json));
    /* clang-format on */
}

/* ---- The operator ---- */

static const struct state_engine position_engine = {
    .partition_word = "partition",
    .describe = describe,
    .measure = measure,
    .start_scan = start_scan,
    .end_scan = end_scan,
    .next_entry = next_entry,
    .entry_key = entry_key,
    .start_rows = start_rows,
    .next_row = next_row,
};

/* Takes the text out of `json`. A lack of memory is left in the arena. */
static void add_state(struct state_operator *op, const char *name, struct position position,
                      struct builder *json, struct arena *arena)
{
    static const struct partition whole = {.number = NO_TASK, .end_group = 1};
    struct position *kept = arena_array(arena, 1, sizeof *kept);
    arena->has_failed |= json->has_failed;
    if (arena->has_failed)
        return;
    *kept = position;
    kept->json = (struct bytes){(uint8_t *)arena_copy(arena, json->start, json->size), json->size};
    json->size = 0;
    op->unkeyed[op->unkeyed_count++] = (struct state){.owner = op,
                                                      .name = name_in_arena(bytes_of(name), arena),
                                                      .is_unkeyed = true,
                                                      .engine_data = kept,
                                                      .partitions = &whole,
                                                      .partition_count = 1};
}

int position_operator(const struct batch *batch, struct arena *arena, struct state_operator *op)
{
    size_t count = offsets_source_count(&batch->offsets);
    if (count > MAX_SOURCES)
        return error_explain(-EFBIG, "%s has more sources than the limit of %d",
                             batch->offsets.path.text, MAX_SOURCES);
    *op = (struct state_operator){.id = "query",
                                  .uid = EMPTY_NAME,
                                  .name = EMPTY_NAME,
                                  .has_unkeyed = true,
                                  .own_engine = &position_engine,
                                  .is_loaded = true,
                                  .unkeyed = arena_array(arena, count + 1, sizeof *op->unkeyed)};
    struct builder json = {.start = NULL};
    struct bytes lines = batch->offsets.sources;
    for (size_t i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "source-%zu", i);
        put_offset(&json, take_line(&lines));
        add_state(op, name, (struct position){"OFFSETS", .batch = batch->number}, &json, arena);
    }
    put_watermark(&json, batch);
    add_state(op, "watermark", (struct position){"WATERMARK", .batch = batch->number}, &json,
              arena);
    builder_free(&json);
    return arena->has_failed ? file_failure(batch->offsets.path.text, -ENOMEM) : 0;
}
