/* The tests with real Flink restore a job after each of these changes, and compare the outcome. */
#include "flink/engine/restore.h"

#include "flink/engine/unkeyed_states.h"
#include "flink/serializers/compatibility.h"

#include <inttypes.h>

enum {
    LEAST_DEFAULT_GROUPS = 128,
    MOST_DEFAULT_GROUPS = 32768
};

typedef enum compatibility comparison(const struct type *before, const struct type *after,
                                      struct builder *why);

static const struct operator_metadata *metadata_of(const struct state_operator *op)
{
    return ((const struct flink_operator *)op->engine_data)->metadata;
}

/* ---- Types ---- */

/* Frees `why`. */
static void add_outcome(struct findings *findings, enum compatibility outcome, const char *problem,
                        const char *part, struct builder *why)
{
    static const char *const verdicts[] = {
        [COMPATIBLE_AFTER_MIGRATION] = "will be migrated",
        [COMPATIBILITY_UNKNOWN] = "may not be restorable",
        [INCOMPATIBLE] = "cannot be restored",
    };
    if (outcome != COMPATIBLE_AS_IS)
        findings_add(findings, outcome == INCOMPATIBLE ? SEVERITY_ERROR : SEVERITY_WARNING, problem,
                     "its %s %s: %s", part, verdicts[outcome], builder_string(why));
    builder_free(why);
}

static void compare_types(struct findings *findings, comparison *compare, const char *problem,
                          const char *part, const struct type *before, const struct type *after)
{
    struct builder why = {.start = NULL};
    add_outcome(findings, compare(before, after, &why), problem, part, &why);
}

/* ---- States ---- */

static void add_kind_change(struct findings *findings, const char *before, const char *after)
{
    findings_add(findings, SEVERITY_ERROR, "kind_changed", "it was %s state, and is now %s state",
                 before, after);
}

/* A job registers some states only when it first uses them, so this need not be a loss. */
static void add_missing_state(struct findings *findings)
{
    findings_add(findings, SEVERITY_WARNING, "state_gone",
                 "the new snapshot lacks it; if the new job does too, nothing will read it");
}

static bool uses_format(const struct state_operator *op, const struct source_format *format)
{
    const struct flink_operator *own = op->engine_data;
    return op->partition_count > 0 && own->subtasks[0].backend.format == format;
}

static void compare_keyed(const struct state *state, const struct state *later,
                          struct findings *findings)
{
    const struct state_schema *before = state->engine_data;
    const struct state_schema *after = later->engine_data;
    if (before->kind != after->kind) {
        add_kind_change(findings, state_kind_name(before->kind), state_kind_name(after->kind));
        return;
    }
    compare_types(findings, key_compatibility, "namespace_type_changed", "namespaces",
                  before->namespace, after->namespace);
    if (before->kind == STATE_TIMER)
        return;
    /* Only RocksDB has a map's keys inside its own, where they cannot be migrated. */
    if (before->kind == STATE_MAP)
        compare_types(findings,
                      uses_format(later->owner, &heap_format) ? type_compatibility
                                                              : key_compatibility,
                      "item_type_changed", "map keys", before->item, after->item);
    compare_types(findings, type_compatibility, "value_type_changed", "values", before->value,
                  after->value);
    struct builder why = {.start = NULL};
    bool is_flink_2 = ((struct flink_snapshot *)later->owner->snapshot)->types.is_flink_2;
    add_outcome(findings, ttl_compatibility(before->has_ttl, after->has_ttl, is_flink_2, &why),
                "ttl_changed", "values", &why);
}

static void compare_unkeyed(const struct state *state, const struct state *later,
                            struct findings *findings)
{
    const struct unkeyed_part *before = state->engine_data;
    const struct unkeyed_part *after = later->engine_data;
    if (!before->offsets || !after->offsets)
        return;
    enum unkeyed_mode mode = before->offsets->mode;
    if ((mode == MODE_BROADCAST) != (after->offsets->mode == MODE_BROADCAST)) {
        add_missing_state(findings); /* Flink keeps lists and broadcast states apart */
        return;
    }
    if (mode != after->offsets->mode) {
        add_kind_change(findings, unkeyed_mode_name(mode), unkeyed_mode_name(after->offsets->mode));
        return;
    }
    if (mode == MODE_BROADCAST)
        compare_types(findings, type_compatibility, "item_type_changed", "map keys",
                      &before->schema->item, &after->schema->item);
    compare_types(findings, type_compatibility, "value_type_changed", "values",
                  &before->schema->value, &after->schema->value);
}

static void compare_states(const struct state *states, size_t count,
                           const struct state_operator *after, struct findings *findings)
{
    for (const struct state *state = states; state < states + count; state++) {
        const struct state *later =
            (state->is_unkeyed ? operator_unkeyed_state : operator_state)(after, state->name.text);
        findings->state = state;
        if (state->is_opaque)
            continue;
        if (later)
            (state->is_unkeyed ? compare_unkeyed : compare_keyed)(state, later, findings);
        else
            add_missing_state(findings);
    }
    findings->state = NULL;
}

/* ---- Operators ---- */

static uint32_t default_max_parallelism(uint32_t parallelism)
{
    uint32_t groups = LEAST_DEFAULT_GROUPS;
    while (groups < MOST_DEFAULT_GROUPS && groups < (uint64_t)parallelism + (parallelism / 2))
        groups *= 2;
    return groups;
}

/* A job that sets none takes over the snapshot's, and a snapshot does not say whether it was set.
 */
static void compare_parallelism(const struct operator_metadata *before,
                                const struct operator_metadata *after, struct findings *findings)
{
    if (before->max_parallelism == after->max_parallelism)
        return;
    bool may_be_unset = after->max_parallelism == default_max_parallelism(after->parallelism) &&
                        after->parallelism <= before->max_parallelism;
    findings_add(findings, may_be_unset ? SEVERITY_WARNING : SEVERITY_ERROR,
                 "max_parallelism_changed",
                 "its max parallelism was %" PRIu32 ", and is now %" PRIu32 "%s",
                 before->max_parallelism, after->max_parallelism,
                 may_be_unset ? "; the restore fails if the new job sets that, and works if it is "
                                "only Flink's default"
                              : "");
}

static void compare_backends(const struct state_operator *before,
                             const struct state_operator *after, struct findings *findings)
{
    if ((uses_format(before, &heap_format) && uses_format(after, &rocks_format)) ||
        (uses_format(before, &rocks_format) && uses_format(after, &heap_format)))
        findings_add(findings, SEVERITY_ERROR, "backend_changed",
                     "the new job has another state backend, which needs a canonical savepoint");
    if (before->state_count > 0 && after->state_count > 0)
        compare_types(findings, key_compatibility, "key_type_changed", "keys",
                      ((const struct state_schema *)before->states->engine_data)->key,
                      ((const struct state_schema *)after->states->engine_data)->key);
}

void flink_compare(const struct state_operator *before, const struct state_operator *after,
                   struct findings *findings)
{
    if (!before)
        return;
    if (!after) {
        if (before->stored_bytes > 0 || metadata_of(before)->coordinator.kind != HANDLE_NONE)
            findings_add(findings, SEVERITY_ERROR, "operator_gone",
                         "the new job has no operator with its id, %s; Flink drops its state only "
                         "with --allowNonRestoredState",
                         before->id);
        return;
    }
    compare_parallelism(metadata_of(before), metadata_of(after), findings);
    compare_backends(before, after, findings);
    if (before->refusal || after->refusal)
        findings_add(findings, SEVERITY_WARNING, "not_compared",
                     "its keyed state was not compared: %s",
                     before->refusal ? before->refusal : after->refusal);
    else
        compare_states(before->states, before->state_count, after, findings);
    compare_states(before->unkeyed, before->unkeyed_count, after, findings);
}
