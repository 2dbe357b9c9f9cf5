/* Properties of the parsers of the heap backend, raw timers, operator state and connectors. */
#include "io/scratch.h"
#include "state/flink_types/connectors.h"
#include "state/flink_types/key.h"
#include "tests/support/dice.h"
#include "tests/support/files.h"
#include "tests/support/flink_walk.h"
#include "tests/support/text.h"

#include <blockfs/log.h>

static void ignore(enum bfs_log_level level, const char *line)
{
    (void)level, (void)line;
}

static void append_file(const char *path, struct builder *out)
{
    put_bytes(out, read_file(path), (size_t)stat_of(path).st_size);
}

static void damage(struct builder *bytes)
{
    for (size_t count = dice_between(1, 3); count > 0; count--)
        bytes->start[dice_between(0, bytes->size - 1)] ^= (uint8_t)dice_between(1, 255);
}

static void walk_damaged_copies(const char *sample)
{
    const char *folder;
    struct builder whole = {.start = NULL};
    struct builder copy = {.start = NULL};
    size_t intact = walk_snapshot(text(FIXTURES_DIR "/flink/%s", sample)).rows;
    int shorter = 0;
    append_file(text(FIXTURES_DIR "/flink/%s/_metadata", sample), &whole);
    holds(scratch_root(&folder) == 0);
    for (int round = 0; round < 200; round++) {
        copy.size = 0;
        put_bytes(&copy, whole.start, whole.size);
        damage(&copy);
        FILE *file = fopen(text("%s/_metadata", folder), "we");
        holds(file && fwrite(copy.start, copy.size, 1, file) == 1 && fclose(file) == 0);
        struct walk walk = walk_snapshot(folder);
        holds(!walk.has_bad_json);
        shorter += walk.rows < intact;
    }
    assert_between(shorter, 1, 199);
    scratch_end();
    builder_free(&whole);
    builder_free(&copy);
}

Test(flink_backends, a_damaged_snapshot_gives_only_json)
{
    bfs_log_set_handler(ignore);
    walk_damaged_copies("heap-2.2");
    walk_damaged_copies("heap-1.20");
    walk_damaged_copies("unkeyed-2.2");
    walk_damaged_copies("unkeyed-1.20");
}

Test(flink_backends, raw_timers_that_parse_can_be_read)
{
    struct bytes magic = bytes_of("\xf1\xcd\x85\x9f");
    struct builder file = {.start = NULL};
    struct builder copy = {.start = NULL};
    size_t timers = 0;
    append_file(FIXTURES_DIR "/flink/forst-2.2/_metadata", &file);
    for (struct cursor in = cursor_over(built(&file)); skip_to(&in, magic); take_bytes(&in, 1)) {
        struct bytes group = {in.rest.start, 0};
        while (group.size < 400 && walk_raw_timers(group).rows == 0)
            group.size++;
        timers += walk_raw_timers(group).rows;
        for (int round = 0; round < 100; round++) {
            copy.size = 0;
            put_bytes(&copy, group.start, group.size);
            damage(&copy);
            holds(walk_raw_timers(built(&copy)).failures == 0);
        }
    }
    assert_number(timers, 20);
    builder_free(&file);
    builder_free(&copy);
}

/* ---- Groups with states that cannot be stepped over ---- */

enum {
    STATES = 5,
    GROUPS = 128,
    GROUP = 7
};

static uint64_t next_key_of_group(uint64_t key)
{
    while (key_group_of((uint32_t)++key, GROUPS) != GROUP)
        continue;
    return key;
}

/* An unknown value is small numbers and zeros, which are what looks most like a section's start. */
static void put_section(struct builder *group, size_t id, bool is_known)
{
    size_t count = dice_between(0, 3);
    put_big_endian(group, id, 2);
    put_big_endian(group, count, 4);
    for (uint64_t key = dice_between(0, 100000); count > 0; count--) {
        key = next_key_of_group(key);
        put_byte(group, 0);
        put_big_endian(group, key, 8);
        for (size_t i = is_known ? 1 : dice_between(1, 4); i > 0; i--)
            put_big_endian(group, dice_between(0, 3), is_known ? 8 : dice_between(1, 8));
    }
}

Test(flink_backends, a_section_with_entries_is_found_exactly_or_said_to_be_hidden)
{
    static const struct type number = {.kind = TYPE_INTEGER, .width = 8};
    static const struct type no_namespace = {.kind = TYPE_NO_NAMESPACE, .width = 1};
    static const struct type unknown = {.kind = TYPE_UNKNOWN};
    int hidden = 0;
    for (int round = 0; round < 2000; round++) {
        struct state_schema states[STATES];
        struct heap_section written[STATES];
        struct heap_section found[STATES] = {{.start = 0}};
        struct builder group = {.start = NULL};
        for (size_t i = 0, id = dice_between(0, STATES - 1); i < STATES;
             i++, id = (id + 2) % STATES) {
            bool is_known = dice_between(0, 2) > 0;
            states[id] = (struct state_schema){
                .key = &number, .namespace = &no_namespace, .value = is_known ? &number : &unknown};
            written[id].start = group.size;
            put_section(&group, id, is_known);
            written[id].end = group.size;
        }
        struct state_header header = {.count = STATES, .states = states};
        holds(!heap_group_split(built(&group), &header,
                                (struct heap_layout){.group = GROUP, .group_count = GROUPS},
                                found));
        for (size_t id = 0; id < STATES; id++) {
            uint64_t size = written[id].end - written[id].start;
            hidden += found[id].is_hidden;
            holds(found[id].is_hidden || (found[id].end - found[id].start == size &&
                                          (size == 6 || found[id].start == written[id].start)));
        }
        builder_free(&group);
    }
    assert_between(hidden, 0, 2000 * STATES / 8);
}

/* ---- Kafka's enumerator ---- */

static void put_enumerator(struct builder *out, int32_t version)
{
    struct builder state = {.start = NULL};
    put_big_endian(&state, 0, version == 0 ? 4 : 0);
    put_big_endian(&state, UINT64_C(1) << 32, version == 0 ? 8 : 0);
    put_big_endian(&state, 1, 4);
    put_big_endian(&state, 0, version == 3 ? 4 : 0);
    put_big_endian(&state, 28, version % 3 == 0 ? 4 : 0);
    put_bytes(&state, "\0\6orders\0\0\0\x09", 12);
    put_big_endian(&state, 42, version % 3 == 0 ? 8 : 0);
    put_big_endian(&state, (uint64_t)INT64_MIN, version % 3 == 0 ? 8 : 0);
    put_bytes(&state, "\0\0\0\1\1", version >= 2 ? 5 : 0);
    put_big_endian(out, 1, 4);
    put_big_endian(out, (uint64_t)version, 4);
    put_big_endian(out, state.size, 4);
    put_bytes(out, state.start, state.size);
    builder_free(&state);
}

Test(flink_backends, each_version_of_kafkas_enumerator_decodes_or_is_left_alone)
{
    static const char *const endings[] = {
        ",\"offset\":42,\"stopping_offset\":null,\"assigned\":true}]}",
        ",\"assigned\":true}]}",
        ",\"assigned\":false}],\"initial_discovery_finished\":true}",
        (",\"offset\":42,\"stopping_offset\":null,\"assigned\":false}],\"initial_discovery_"
         "finished\":true}"),
    };
    for (int32_t round = 0; round < 2000; round++) {
        struct builder stored = {.start = NULL};
        struct builder out = {.start = NULL};
        put_enumerator(&stored, round % 4);
        holds(connector_decode_coordinator(built(&stored), &out));
        assert_text(
            builder_string(&out),
            text("{\"partitions\":[{\"topic\":\"orders\",\"partition\":9%s", endings[round % 4]));
        out.size = 0;
        damage(&stored);
        holds(connector_decode_coordinator(built(&stored), &out) ? is_json_text(built(&out))
                                                                 : out.size == 0);
        builder_free(&stored);
        builder_free(&out);
    }
}
