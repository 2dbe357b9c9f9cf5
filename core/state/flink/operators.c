/* Loads an operator: reads its subtasks' headers, and lists its partitions and states. */
#include "base/builder.h"
#include "base/error.h"
#include "state/flink/engine.h"
#include "state/flink/heap_entries.h"
#include "state/flink/unkeyed.h"
#include "state/flink_types/key.h"

#include <bsd/sys/endian.h>
#include <errno.h>
#include <stdlib.h>

enum {
    MAX_ONE_BYTE_GROUPS = 128
};

/* ---- A subtask's backend ---- */

/*
 * Until Flink 1.15, RocksDB's full snapshots had the canonical format under the same handle as the
 * heap backend's. Only the heap backend writes empty groups, and opens each with its number. A
 * canonical group can open with four zeros too, but it ends with 0xffff.
 */
static int choose_stream_format(struct subtask *subtask, struct builder *scratch)
{
    const struct keyed_handle *keyed = subtask->keyed;
    uint32_t last = keyed->first_group + keyed->group_count - 1;
    struct stream_range range;
    subtask->format = &canonical_format;
    if (keyed->format == KEYED_CANONICAL || keyed->group_count == 0)
        return 0;
    for (uint32_t i = 0; i < keyed->group_count; i++)
        if (be64dec(keyed->offsets.start + ((size_t)i * 8)) == 0)
            return 0;
    if (!keyed_group_range(keyed, last, &range) || range.end - range.start < 4)
        return 0;
    int error = handle_read(subtask->folder, &keyed->stream, range.start, 4, scratch);
    if (error || be32dec(scratch->start) != last)
        return error;
    error = handle_read(subtask->folder, &keyed->stream, range.end - 2, 2, scratch);
    if (!error && (last > 0 || be16dec(scratch->start) != UINT16_MAX))
        subtask->format = &heap_format;
    return error;
}

static int read_header_bytes(struct subtask *subtask, struct builder *bytes)
{
    const struct keyed_handle *keyed = subtask->keyed;
    subtask->format = &rocks_format;
    if (keyed->format == KEYED_ROCKSDB)
        return handle_read_header(subtask->folder, &keyed->stream, keyed->stream.size, bytes);
    int error = choose_stream_format(subtask, bytes);
    return error ? error
                 : handle_read_header(subtask->folder, &keyed->stream, stream_header_size(keyed),
                                      bytes);
}

static int parse_header(struct flink_snapshot *snapshot, struct bytes bytes,
                        struct subtask *subtask)
{
    struct state_header *header = arena_array(&snapshot->arena, 1, sizeof *header);
    const char *refusal = header ? header_parse(bytes, &snapshot->types, header) : NULL;
    subtask->header = header;
    return flink_report_header(snapshot, &subtask->keyed->stream, refusal);
}

static int check_files(const struct subtask *subtask)
{
    int error = 0;
    for (size_t i = 0; i < subtask->keyed->file_count && !error; i++)
        error = handle_check(subtask->folder, &subtask->keyed->files[i].handle);
    return error;
}

/* A header that equals the one before it is shared, since there can be thousands of subtasks. */
static int load_headers(struct flink_snapshot *snapshot, struct keyed_subtask *subtasks,
                        size_t count)
{
    struct builder bytes[2] = {{.start = NULL}, {.start = NULL}};
    const struct state_header *last = NULL;
    int error = 0;
    for (size_t i = 0, turn = 0; i < count && !error; i++) {
        struct subtask *subtask = &subtasks[i].backend;
        if (subtask->keyed->format == KEYED_NONE)
            continue;
        struct builder *own = &bytes[turn++ % 2];
        error = read_header_bytes(subtask, own);
        if (!error && last && bytes_equal(built(&bytes[0]), built(&bytes[1])))
            subtask->header = last;
        else if (!error)
            error = parse_header(snapshot, built(own), subtask);
        if (!error)
            error = check_files(subtask);
        last = subtask->header;
    }
    builder_free(&bytes[0]);
    builder_free(&bytes[1]);
    return error;
}

/* ---- Its timers on the heap ---- */

/* Timers are written for every group, in order. The smallest has the fewest to step over. */
static bool find_smallest_group(const struct keyed_handle *raw, struct stream_range *smallest)
{
    *smallest = (struct stream_range){0, UINT64_MAX};
    for (uint32_t i = 0; i < raw->group_count; i++) {
        struct stream_range range;
        if (!keyed_group_range(raw, raw->first_group + i, &range))
            return false;
        if (range.end - range.start < smallest->end - smallest->start)
            *smallest = range;
    }
    return raw->group_count > 0;
}

/* Leaves the header NULL if the raw state is something else. */
static int load_timers(struct flink_snapshot *snapshot, struct subtask *timers)
{
    const struct keyed_handle *raw = timers->keyed;
    struct stream_range range;
    if (raw->format != KEYED_GROUPS || !find_smallest_group(raw, &range))
        return 0;
    struct builder bytes = {.start = NULL};
    struct timer_header *header = arena_array(&snapshot->arena, 1, sizeof *header);
    int error =
        handle_read(timers->folder, &raw->stream, range.start, range.end - range.start, &bytes);
    if (!error && header && raw_timers_parse(built(&bytes), &snapshot->types, header))
        timers->header = &header->base;
    builder_free(&bytes);
    return error;
}

/* ---- Partitions and states ---- */

static const struct keyed_handle *groups_handle(const struct keyed_subtask *subtask)
{
    return subtask->backend.keyed->format != KEYED_NONE ? subtask->backend.keyed
                                                        : subtask->timers.keyed;
}

static int compare_subtasks(const void *first, const void *second)
{
    return ORDER(groups_handle(first)->first_group, groups_handle(second)->first_group);
}

static struct keyed_subtask keyed_subtask_of(struct flink_snapshot *snapshot,
                                             const struct subtask_metadata *metadata,
                                             uint32_t groups)
{
    struct subtask backend = {.folder = snapshot->folder,
                              .pool = &snapshot->keyspaces,
                              .metadata = metadata,
                              .keyed = &metadata->keyed,
                              .group_count = groups,
                              .group_width = groups > MAX_ONE_BYTE_GROUPS ? 2 : 1};
    struct subtask timers = backend;
    timers.keyed = &metadata->raw_keyed;
    timers.format = &heap_format;
    return (struct keyed_subtask){backend, timers};
}

/* Each subtask that has keyed state becomes a partition. */
static bool list_partitions(struct flink_snapshot *snapshot, struct state_operator *op)
{
    struct flink_operator *own = op->engine_data;
    const struct operator_metadata *metadata = own->metadata;
    own->subtasks = arena_array(&snapshot->arena, metadata->subtask_count, sizeof *own->subtasks);
    op->partitions = arena_array(&snapshot->arena, metadata->subtask_count, sizeof *op->partitions);
    op->partition_count = 0;
    if (!own->subtasks || !op->partitions)
        return false;
    for (size_t i = 0; i < metadata->subtask_count && !op->refusal; i++) {
        struct keyed_subtask subtask =
            keyed_subtask_of(snapshot, &metadata->subtasks[i], op->group_count);
        if (groups_handle(&subtask)->format != KEYED_NONE)
            own->subtasks[op->partition_count++] = subtask;
    }
    qsort(own->subtasks, op->partition_count, sizeof *own->subtasks, compare_subtasks);
    for (size_t i = 0; i < op->partition_count; i++) {
        const struct keyed_handle *keyed = groups_handle(&own->subtasks[i]);
        op->partitions[i] = (struct partition){.number = own->subtasks[i].backend.metadata->index,
                                               .first_group = keyed->first_group,
                                               .end_group = keyed->first_group + keyed->group_count,
                                               .has_table_files = keyed->format == KEYED_ROCKSDB};
    }
    return true;
}

static void put_states(struct builder *all, struct state_operator *op,
                       const struct subtask *subtask)
{
    const struct state_header *header = subtask->header;
    for (size_t i = 0; header && i < header->count; i++) {
        const struct state_schema *schema = &header->states[i];
        /* Only the hash of a string or a number is certain: a subclass can override hashCode(). */
        struct state state = {
            .owner = op,
            .name = schema->name,
            .has_ttl = schema->has_ttl,
            .lacks_commas = subtask->format == &heap_format,
            .has_text_key = key_is_text(schema->key),
            .has_exact_key = schema->key->kind == TYPE_STRING || schema->key->kind == TYPE_INTEGER,
            .engine_data = schema,
        };
        put_bytes(all, &state, sizeof state);
    }
}

/* A subtask lists only the states that it has used, so this takes the union of all of them. */
static bool list_states(struct flink_snapshot *snapshot, struct state_operator *op)
{
    const struct keyed_subtask *subtasks = ((struct flink_operator *)op->engine_data)->subtasks;
    struct builder all = {.start = NULL};
    for (size_t i = 0; i < op->partition_count; i++) {
        if (i == 0 || subtasks[i].backend.header != subtasks[i - 1].backend.header)
            put_states(&all, op, &subtasks[i].backend);
        put_states(&all, op, &subtasks[i].timers);
    }
    size_t count = all.size / sizeof(struct state);
    op->states = flink_keep_array(snapshot, &all);
    op->state_count = 0;
    if (!op->states)
        return false;
    qsort(op->states, count, sizeof *op->states, state_order);
    for (size_t i = 0; i < count; i++)
        if (op->state_count == 0 ||
            state_order(&op->states[op->state_count - 1], &op->states[i]) != 0)
            op->states[op->state_count++] = op->states[i];
    return true;
}

int flink_load_operator(struct state_operator *op)
{
    struct flink_snapshot *snapshot = snapshot_of(op);
    const struct flink_operator *own = op->engine_data;
    if (!list_partitions(snapshot, op))
        return error_with_errno(-ENOMEM, "cannot read %s", snapshot->path);
    int error = load_headers(snapshot, own->subtasks, op->partition_count);
    for (size_t i = 0; i < op->partition_count && !error; i++)
        error = load_timers(snapshot, &own->subtasks[i].timers);
    if (!error)
        error = flink_load_unkeyed(op);
    if (!error && (!list_states(snapshot, op) || snapshot->arena.has_failed))
        return error_with_errno(-ENOMEM, "cannot read %s", snapshot->path);
    return error;
}
