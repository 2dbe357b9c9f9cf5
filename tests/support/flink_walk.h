/* Drives Flink's parsers over bytes that may be anything, for property tests and fuzz targets. */
#pragma once

#include "state/flink/heap_entries.h"
#include "state/interface/reader.h"
#include "state/queries/query.h"

#include <jansson.h>
#include <stdlib.h>

struct walk {
    size_t rows;
    size_t failures;
    bool has_bad_json;
};

/* jansson refuses three things that JSON allows: a lone surrogate, NUL in a key, a huge number. */
static inline bool is_json_text(struct bytes text)
{
    json_error_t error;
    json_auto_t *value = json_loadb((const char *)text.start, text.size, JSON_ALLOW_NUL, &error);
    return value || strstr(error.text, "invalid Unicode") ||
           json_error_code(&error) == json_error_null_byte_in_key ||
           json_error_code(&error) == json_error_numeric_overflow;
}

static inline void walk_states(const struct state *states, size_t count, struct walk *walk)
{
    struct builder line = {.start = NULL};
    for (size_t i = 0; i < count; i++) {
        struct reader reader = reader_start(&states[i], EVERYTHING);
        int result = 0;
        while (!states[i].is_opaque && (result = reader_next_row(&reader)) > 0) {
            line.size = 0;
            put_byte(&line, '{');
            reader_put_fields(&reader, &line);
            put_byte(&line, '}');
            walk->has_bad_json |= !is_json_text(built(&line));
            walk->rows++;
        }
        walk->failures += result < 0;
        reader_end(&reader);
    }
    builder_free(&line);
}

/* Reads every state of the snapshot. */
static inline struct walk walk_snapshot(const char *folder)
{
    struct walk walk = {.rows = 0};
    struct state_place place;
    struct snapshot *snapshot;
    if (place_find(folder, &place) < 0 || place_open(&place, &snapshot) < 0)
        return (struct walk){.failures = 1};
    for (size_t i = 0; i < snapshot->operator_count; i++) {
        struct state_operator *op = &snapshot->operators[i];
        if (operator_load(op) < 0) {
            walk.failures++;
            continue;
        }
        walk_states(op->states, op->state_count, &walk);
        walk_states(op->unkeyed, op->unkeyed_count, &walk);
    }
    snapshot_release(snapshot);
    return walk;
}

/* Reads one key group of raw timers. What it can be parsed from, it must also be split by. */
static inline struct walk walk_raw_timers(struct bytes group)
{
    struct walk walk = {.rows = 0};
    struct arena arena = {.has_failed = false};
    struct timer_header header;
    struct heap_entries entries = {.lost = 0};
    struct raw_entry entry;
    bool is_timers = raw_timers_parse(group, &(struct type_context){.arena = &arena}, &header);
    size_t count = is_timers ? header.base.count : 0;
    struct heap_section *sections = arena_array(&arena, count, sizeof *sections);
    walk.failures = is_timers && raw_timers_split(group, &header, sections);
    for (size_t i = 0; i < count && !walk.failures; i++) {
        heap_entries_start(
            &entries, (struct heap_layout){.schema = &header.base.states[i], .is_raw = true},
            (struct bytes){group.start + sections[i].start, sections[i].end - sections[i].start});
        while (heap_entries_next(&entries, &entry) > 0)
            walk.rows++;
    }
    walk.failures += entries.lost;
    heap_entries_free(&entries);
    arena_free(&arena);
    return walk;
}
