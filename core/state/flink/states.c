/* Reads the states of a loaded operator. */
#include "base/error.h"
#include "state/flink/engine.h"
#include "state/flink/keys.h"
#include "state/flink/unkeyed.h"
#include "state/flink_types/key.h"
#include "state/flink_types/type.h"

#include <errno.h>
#include <stdlib.h>

struct flink_scan {
    struct state_scan base;
    struct unkeyed_scan unkeyed; /* for an unkeyed state, which needs none of the rest */
    struct keyspace_scan *entries;
    const struct state_schema *schema; /* as this subtask has it */
    struct arena types;                /* for a schema that was completed from a counterpart */
    struct row_decoder decoder;
    struct builder scratch;
    bool has_other_forms; /* of keys */
    struct encoded_key usual_form;
};

static const struct keyed_subtask *subtask_of(const struct state_operator *op,
                                              const struct partition *partition)
{
    return &((const struct flink_operator *)op->engine_data)->subtasks[partition - op->partitions];
}

/* The state's position in the subtask's header, or -1 if the subtask does not have it. */
static ssize_t position_in(const struct subtask *subtask, const struct state *state)
{
    for (size_t i = 0; subtask->header && i < subtask->header->count; i++)
        if (bytes_equal(subtask->header->states[i].name.text, state->name.text))
            return (ssize_t)i;
    return -1;
}

/*
 * The same for the partition, in whichever `holder` has the state. Timers on the heap come first,
 * as RocksDB keeps the family of that name from before a job moved them there.
 */
static ssize_t find_state(const struct state *state, const struct partition *partition,
                          const struct subtask **holder)
{
    const struct keyed_subtask *subtask = subtask_of(state->owner, partition);
    *holder = position_in(&subtask->timers, state) >= 0 ? &subtask->timers : &subtask->backend;
    return position_in(*holder, state);
}

/* ---- Types and sizes ---- */

static json_t *type_json(const struct type *type, bool applies)
{
    if (!applies)
        return json_null();
    struct builder text = {.start = NULL};
    type_describe(type, &text);
    json_t *json = text.has_failed ? NULL : json_string(builder_string(&text));
    builder_free(&text);
    return json;
}

static json_t *describe_unkeyed(const struct unkeyed_part *part)
{
    if (!part->offsets)
        return json_pack("{ss}", "kind", part->kind);
    enum unkeyed_mode mode = part->offsets->mode;
    /* clang-format off */
    return json_pack("{ss ss so so}",
        "kind", part->kind,
        "distribution", unkeyed_mode_name(mode),
        "item_type", type_json(&part->schema->item, mode == MODE_BROADCAST),
        "value_type", type_json(&part->schema->value, true));
    /* clang-format on */
}

json_t *flink_describe(const struct state *state)
{
    if (state->is_unkeyed)
        return describe_unkeyed(state->engine_data);
    const struct state_schema *schema = state->engine_data;
    const struct operator_metadata *metadata = metadata_of(state->owner);
    /* clang-format off */
    return json_pack("{ss so so so so sb si si}",
        "kind", state_kind_name(schema->kind),
        "key_type", type_json(schema->key, true),
        "namespace_type", type_json(schema->namespace, schema->namespace->kind != TYPE_NO_NAMESPACE),
        "item_type", type_json(schema->item, schema->kind == STATE_MAP),
        "value_type", type_json(schema->value, schema->kind != STATE_TIMER),
        "ttl", (int)schema->has_ttl,
        "parallelism", (int)metadata->parallelism,
        "max_parallelism", (int)metadata->max_parallelism);
    /* clang-format on */
}

int flink_check_partition(const struct state_operator *op, const struct partition *partition)
{
    const struct subtask *backend = &subtask_of(op, partition)->backend;
    return backend->header ? keyspace_check(backend) : 0;
}

int flink_measure(const struct state *state, const struct partition *partition,
                  struct state_size *size)
{
    if (state->is_unkeyed) {
        size->bytes += part_of(state, partition)->size;
        return 0;
    }
    const struct subtask *subtask;
    ssize_t position = find_state(state, partition, &subtask);
    return position < 0 ? 0 : keyspace_measure(subtask, (size_t)position, size);
}

/* ---- Plans ---- */

static void want_files(const struct state *state, const struct partition *partition, bool scans,
                       struct fetch *fetch)
{
    if (state->is_unkeyed) {
        if (scans && !state->is_opaque)
            handle_want(part_of(state, partition)->stream, fetch);
        return;
    }
    const struct subtask *subtask;
    ssize_t position = find_state(state, partition, &subtask);
    if (position >= 0)
        keyspace_want(subtask, scans ? position : -1, fetch);
}

void flink_want_partition(const struct state *state, const struct partition *partition,
                          struct fetch *fetch)
{
    want_files(state, partition, true, fetch);
}

void flink_want_measured(const struct state *state, const struct partition *partition,
                         struct fetch *fetch)
{
    want_files(state, partition, false, fetch);
}

/* ---- What a counterpart knows of subclasses ---- */

/* The partition of the counterpart that most likely has the same entries. */
static const struct partition *counterpart_of(const struct state *state, uint32_t group)
{
    const struct state *other = state->counterpart;
    const struct partition *partition = other->partitions;
    while (partition + 1 < other->partitions + other->partition_count &&
           partition->end_group <= group)
        partition++;
    return partition;
}

static const struct type *completed_type(const struct type *type, const struct type *other,
                                         struct arena *arena)
{
    struct type merged = type_with_subclasses_of(type, other, arena);
    const struct type *kept = (void *)arena_copy(arena, &merged, sizeof merged);
    return kept ? kept : type;
}

static const struct state_schema *completed_schema(const struct state *state, uint32_t group,
                                                   const struct state_schema *own,
                                                   struct arena *arena)
{
    const struct subtask *holder;
    ssize_t position = find_state(state->counterpart, counterpart_of(state, group), &holder);
    const struct state_schema *other =
        position < 0 ? state->counterpart->engine_data : &holder->header->states[position];
    struct state_schema schema = *own;
    schema.key = completed_type(own->key, other->key, arena);
    schema.item = completed_type(own->item, other->item, arena);
    schema.value = completed_type(own->value, other->value, arena);
    const struct state_schema *kept = (void *)arena_copy(arena, &schema, sizeof schema);
    return kept ? kept : own;
}

static const struct unkeyed_part *
completed_part(const struct state *state, const struct partition *partition, struct arena *arena)
{
    const struct unkeyed_part *own = part_of(state, partition);
    const struct unkeyed_part *other =
        part_of(state->counterpart, counterpart_of(state, partition->first_group));
    if (!own->schema || !other->schema)
        return own;
    struct unkeyed_schema schema = {
        .item = type_with_subclasses_of(&own->schema->item, &other->schema->item, arena),
        .value = type_with_subclasses_of(&own->schema->value, &other->schema->value, arena)};
    struct unkeyed_part part = *own;
    part.schema = (void *)arena_copy(arena, &schema, sizeof schema);
    const struct unkeyed_part *kept = (void *)arena_copy(arena, &part, sizeof part);
    return arena->has_failed ? own : kept;
}

/* ---- Scans ---- */

static int start_unkeyed(struct flink_scan *scan, const struct state *state)
{
    const struct partition *partition = scan->base.partition;
    const struct unkeyed_part *part = state->counterpart
                                          ? completed_part(state, partition, &scan->types)
                                          : part_of(state, partition);
    scan->unkeyed.part = part;
    return scan->types.has_failed ? error_with_errno(-ENOMEM, "cannot read %s", part->folder)
                                  : handle_open(part->folder, part->stream, &scan->unkeyed.stream);
}

static int start_keyed(struct flink_scan *scan, const struct state *state,
                       struct selection selection)
{
    const struct subtask *subtask;
    size_t position = (size_t)find_state(state, scan->base.partition, &subtask);
    scan->schema = &subtask->header->states[position];
    if (state->counterpart)
        scan->schema = completed_schema(state, selection.first_group, scan->schema, &scan->types);
    if (scan->types.has_failed)
        return error_with_errno(-ENOMEM, "cannot read %s", subtask->folder);
    scan->has_other_forms = key_has_other_forms(scan->schema->key);
    struct scan_request request = {.state = position,
                                   .schema = scan->schema,
                                   .first_group = selection.first_group,
                                   .end_group = selection.end_group,
                                   .fails_early = selection.fails_early};
    /* A timer is stored with its time before its key, so the key does not narrow that search. */
    if (scan->schema->kind != STATE_TIMER && !selection.is_matched_by_engine &&
        !scan->has_other_forms)
        request.prefix = selection.key;
    return keyspace_start_scan(subtask, request, &scan->entries);
}

int flink_start_scan(const struct state *state, const struct partition *partition,
                     struct selection selection, struct state_scan **started)
{
    const struct subtask *subtask;
    if (!state->is_unkeyed && find_state(state, partition, &subtask) < 0)
        return 0;
    struct flink_scan *scan = malloc(sizeof *scan);
    if (!scan)
        return error_with_errno(-ENOMEM, "cannot read state %s", state->name.json);
    *scan = (struct flink_scan){.base.partition = partition};
    int error =
        state->is_unkeyed ? start_unkeyed(scan, state) : start_keyed(scan, state, selection);
    if (error)
        flink_end_scan(&scan->base);
    else
        *started = &scan->base;
    return error;
}

void flink_end_scan(struct state_scan *base)
{
    struct flink_scan *scan = (struct flink_scan *)base;
    unkeyed_scan_end(&scan->unkeyed);
    if (scan->entries)
        keyspace_end_scan(scan->entries);
    arena_free(&scan->types);
    builder_free(&scan->scratch);
    builder_free(&scan->usual_form.bytes);
    free(scan);
}

int flink_next_entry(struct state_scan *base, struct raw_entry *entry)
{
    struct flink_scan *scan = (struct flink_scan *)base;
    if (scan->entries)
        return scan->entries->keyspace->subtask.format->next(scan->entries, entry);
    entry->key_group = base->partition->first_group;
    return unkeyed_scan_next(&scan->unkeyed, entry);
}

/* Keys that a dump shows alike are one key, in the form that a typed one gets. */
struct bytes flink_entry_key(struct state_scan *base, const struct raw_entry *entry)
{
    struct flink_scan *scan = (struct flink_scan *)base;
    struct bytes key = entry_key(scan->schema, entry, &scan->scratch);
    return scan->has_other_forms &&
                   key_encode_json(scan->schema->key, built(&scan->scratch), &scan->usual_form)
               ? built(&scan->usual_form.bytes)
               : key;
}

bool flink_key_matches(struct state_scan *base, const struct raw_entry *entry,
                       struct selection selection)
{
    struct flink_scan *scan = (struct flink_scan *)base;
    return key_shows_as(scan->schema, entry, selection.key, &scan->scratch);
}

void flink_start_rows(struct state_scan *base, const struct raw_entry *entry, struct row *row)
{
    struct flink_scan *scan = (struct flink_scan *)base;
    base->held_bytes = scan->entries
                           ? scan->entries->held_bytes
                           : scan->unkeyed.reader.entry.capacity + scan->unkeyed.value.capacity;
    if (!scan->entries)
        return;
    scan->decoder.has_unsplit_rest = scan->entries->has_unsplit_rest;
    row_start(&scan->decoder, scan->schema, entry, row);
}

bool flink_next_row(struct state_scan *base, struct row *row)
{
    struct flink_scan *scan = (struct flink_scan *)base;
    return scan->entries ? row_next(&scan->decoder, row) : unkeyed_scan_row(&scan->unkeyed, row);
}
