#include "flink/engine/states.h"

#include "base/log.h"
#include "flink/engine/unkeyed_states.h"
#include "flink/serializers/key.h"
#include "flink/serializers/value.h"

#include <errno.h>
#include <stdlib.h>

struct flink_scan {
    struct state_scan base;
    struct unkeyed_scan *unkeyed; /* for an unkeyed state, which needs none of the rest */
    struct source_pool *sources;
    struct source_scan *entries;
    const struct state_schema *schema; /* as this subtask has it */
    struct row_decoder decoder;
    struct builder scratch;
};

static const struct keyed_subtask *subtask_of(const struct state_operator *op,
                                              const struct partition *partition)
{
    return &((const struct flink_operator *)op->engine_data)->subtasks[partition - op->partitions];
}

static struct source_pool *sources_of(const struct state_operator *op)
{
    return ((const struct flink_operator *)op->engine_data)->sources;
}

static const struct type *key_type_of(const struct state *state)
{
    return ((const struct state_schema *)state->engine_data)->key;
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
    const struct flink_operator *own = state->owner->engine_data;
    /* clang-format off */
    return json_pack("{ss so so so so sb si si}",
        "kind", state_kind_name(schema->kind),
        "key_type", type_json(schema->key, true),
        "namespace_type", type_json(schema->namespace, schema->namespace->kind != TYPE_NO_NAMESPACE),
        "item_type", type_json(schema->item, schema->kind == STATE_MAP),
        "value_type", type_json(schema->value, schema->kind != STATE_TIMER),
        "ttl", (int)schema->has_ttl,
        "parallelism", (int)own->metadata->parallelism,
        "max_parallelism", (int)own->metadata->max_parallelism);
    /* clang-format on */
}

int flink_check_partition(const struct state_operator *op, const struct partition *partition)
{
    const struct subtask *backend = &subtask_of(op, partition)->backend;
    if (!backend->header)
        return 0;
    struct source *source;
    int error = source_pool_acquire(sources_of(op), backend, &source);
    if (!error)
        source_pool_release(sources_of(op), source);
    return error;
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
    if (position < 0)
        return 0;
    struct source *source;
    int error = source_pool_acquire(sources_of(state->owner), subtask, &source);
    if (error)
        return error;
    error = source->subtask.format->measure(source, (size_t)position, size);
    source_pool_release(sources_of(state->owner), source);
    return error;
}

/* ---- Keys ---- */

bool flink_select_key(const struct state *state, struct bytes text, struct builder *key,
                      struct selection *selection)
{
    struct encoded_key encoded = {.bytes = *key};
    bool is_key = key_encode(key_type_of(state), text, &encoded);
    *key = encoded.bytes;
    *selection = encoded.has_hash ? one_group(key_group_of(encoded.hash, state->owner->group_count))
                                  : EVERYTHING;
    selection->has_key = true;
    selection->key = built(key);
    return is_key;
}

bool flink_key_json(const struct state *state, struct bytes key, struct builder *out)
{
    struct cursor in = cursor_over(key);
    return value_decode(key_type_of(state), &in, out);
}

/* ---- Scans ---- */

static int start_in_source(struct flink_scan *scan, const struct subtask *subtask,
                           struct scan_request request)
{
    struct source *source;
    int error = source_pool_acquire(scan->sources, subtask, &source);
    if (error)
        return error;
    error = source->subtask.format->start(source, request, &scan->entries);
    if (error)
        source_pool_release(scan->sources, source);
    return error;
}

static int start_unkeyed(const struct state *state, const struct partition *partition,
                         struct state_scan **started)
{
    struct flink_scan *scan = malloc(sizeof *scan);
    if (!scan)
        return log_failure(-ENOMEM, "cannot read state %s", state->name.json);
    *scan = (struct flink_scan){.base.partition = partition};
    int error = unkeyed_scan_start(part_of(state, partition), &scan->unkeyed);
    if (error)
        free(scan);
    else
        *started = &scan->base;
    return error;
}

int flink_start_scan(const struct state *state, const struct partition *partition,
                     struct selection selection, struct state_scan **started)
{
    if (state->is_unkeyed)
        return start_unkeyed(state, partition, started);
    const struct subtask *subtask;
    ssize_t position = find_state(state, partition, &subtask);
    if (position < 0)
        return 0;
    struct flink_scan *scan = malloc(sizeof *scan);
    if (!scan)
        return log_failure(-ENOMEM, "cannot read %s", subtask->folder);
    *scan = (struct flink_scan){.base.partition = partition,
                                .sources = sources_of(state->owner),
                                .schema = &subtask->header->states[position]};
    struct scan_request request = {.state = (size_t)position,
                                   .first_group = selection.first_group,
                                   .end_group = selection.end_group,
                                   .fails_early = selection.fails_early};
    /* A timer is stored with its time before its key, so the key does not narrow that search. */
    if (scan->schema->kind != STATE_TIMER)
        request.prefix = selection.key;
    int error = start_in_source(scan, subtask, request);
    if (error)
        free(scan);
    else
        *started = &scan->base;
    return error;
}

void flink_end_scan(struct state_scan *base)
{
    struct flink_scan *scan = (struct flink_scan *)base;
    if (scan->unkeyed) {
        unkeyed_scan_end(scan->unkeyed);
    } else {
        struct source *source = scan->entries->source;
        source->subtask.format->end(scan->entries);
        source_pool_release(scan->sources, source);
    }
    builder_free(&scan->scratch);
    free(scan);
}

int flink_next_entry(struct state_scan *base, struct raw_entry *entry)
{
    struct flink_scan *scan = (struct flink_scan *)base;
    if (!scan->unkeyed)
        return scan->entries->source->subtask.format->next(scan->entries, entry);
    entry->key_group = base->partition->first_group;
    return unkeyed_scan_next(scan->unkeyed, entry);
}

struct bytes flink_entry_key(struct state_scan *base, const struct raw_entry *entry)
{
    struct flink_scan *scan = (struct flink_scan *)base;
    return entry_key(scan->schema, entry, &scan->scratch);
}

void flink_start_rows(struct state_scan *base, const struct raw_entry *entry, struct row *row)
{
    struct flink_scan *scan = (struct flink_scan *)base;
    base->held_bytes =
        scan->unkeyed ? unkeyed_scan_held_bytes(scan->unkeyed) : scan->entries->held_bytes;
    if (scan->unkeyed)
        return;
    scan->decoder.has_unsplit_rest = scan->entries->has_unsplit_rest;
    row_start(&scan->decoder, scan->schema, entry, row);
}

bool flink_next_row(struct state_scan *base, struct row *row)
{
    struct flink_scan *scan = (struct flink_scan *)base;
    return scan->unkeyed ? unkeyed_scan_row(scan->unkeyed, row) : row_next(&scan->decoder, row);
}
