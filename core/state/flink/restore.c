/* The tests with real Flink restore a job after each of these changes, and compare the outcome. */
#include "base/log.h"
#include "state/flink/engine.h"
#include "state/flink/snapshot.h"
#include "state/flink/unkeyed.h"
#include "state/flink_types/compatibility.h"

#include <inttypes.h>

enum {
    LEAST_DEFAULT_GROUPS = 128,
    MOST_DEFAULT_GROUPS = 32768
};

/* One operator's restore. */
struct restore {
    struct findings *findings;
    unsigned backends; /* the set of those that the new job may have */
    bool is_flink_2;   /* the new job */
};

/* A part of an entry. */
struct part {
    const char *problem;
    const char *noun;
    unsigned value_in; /* the backends that treat it as a value; to the others it is a key */
};

/* ---- Types ---- */

/* A database has a map's keys inside its own, where they cannot be migrated. */
static const struct part keys = {"key_type_changed", "keys", 0};
static const struct part namespaces = {"namespace_type_changed", "namespaces", 0};
static const struct part items = {"item_type_changed", "map keys", BACKEND_HEAP};
static const struct part values = {"value_type_changed", "values", ALL_BACKENDS};

static struct restore_rules rules_for(const struct part *part, enum backend backend)
{
    if (!(part->value_in & backend))
        return KEY_RULES;
    return (struct restore_rules){.no_migration = backend == BACKEND_FORST_ASYNC
                                                      ? "ForSt does not migrate asynchronous state"
                                                      : NULL,
                                  .keeps_objects = backend == BACKEND_HEAP};
}

/* What each of the backends that the new job may have makes of one change. Starts as all zeros. */
struct outcomes {
    enum compatibility worst;
    enum backend worst_backend;
    bool may_work;
    struct builder why; /* of the worst */
};

static void add_outcome(struct outcomes *outcomes, enum backend backend, enum compatibility outcome,
                        const char *why)
{
    outcomes->may_work |= outcome != INCOMPATIBLE;
    if (outcome <= outcomes->worst)
        return;
    outcomes->worst = outcome;
    outcomes->worst_backend = backend;
    outcomes->why.size = 0;
    put_string(&outcomes->why, why);
}

/* Frees the outcomes. */
static void report(struct findings *findings, const char *problem, const char *noun,
                   struct outcomes *outcomes)
{
    static const char *const verdicts[] = {
        [COMPATIBLE_AFTER_MIGRATION] = "will be migrated",
        [COMPATIBILITY_UNKNOWN] = "may not be restorable",
        [INCOMPATIBLE] = "cannot be restored",
    };
    const char *why = builder_string(&outcomes->why);
    if (outcomes->worst == INCOMPATIBLE && outcomes->may_work)
        findings_add(findings, SEVERITY_WARNING, problem,
                     "its %s cannot be restored if the new job has %s: %s", noun,
                     backend_name(outcomes->worst_backend), why);
    else if (outcomes->worst != COMPATIBLE_AS_IS)
        findings_add(findings, outcomes->may_work ? SEVERITY_WARNING : SEVERITY_ERROR, problem,
                     "its %s %s: %s", noun, verdicts[outcomes->worst], why);
    builder_free(&outcomes->why);
}

static void compare_types(const struct restore *restore, const struct part *part,
                          const struct type *before, const struct type *after)
{
    struct outcomes outcomes = {.worst = COMPATIBLE_AS_IS};
    for (enum backend backend = 1; backend <= restore->backends; backend <<= 1) {
        if (!(restore->backends & backend))
            continue;
        struct builder why = {.start = NULL};
        enum compatibility outcome =
            compatibility_under(rules_for(part, backend), before, after, &why);
        add_outcome(&outcomes, backend, outcome, builder_string(&why));
        builder_free(&why);
    }
    report(restore->findings, part->problem, part->noun, &outcomes);
}

static void add_ttl_change(const struct restore *restore, bool has_ttl)
{
    struct outcomes outcomes = {.worst = COMPATIBLE_AS_IS};
    unsigned forst = restore->backends & BACKENDS_FORST;
    if (!restore->is_flink_2)
        add_outcome(&outcomes, BACKEND_HEAP, INCOMPATIBLE, "Flink 1 cannot migrate that");
    else if (restore->backends != forst)
        add_outcome(&outcomes, BACKEND_HEAP, COMPATIBLE_AFTER_MIGRATION, "Flink 2 can do that");
    if (forst)
        add_outcome(&outcomes, BACKEND_FORST, INCOMPATIBLE, "ForSt cannot migrate that");
    report(restore->findings, "ttl_changed",
           has_ttl ? "values, which gained a TTL," : "values, which lost their TTL,", &outcomes);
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

static void compare_keyed(const struct restore *restore, const struct state *state,
                          const struct state *later)
{
    const struct state_schema *before = state->engine_data;
    const struct state_schema *after = later->engine_data;
    if (before->kind != after->kind) {
        add_kind_change(restore->findings, state_kind_name(before->kind),
                        state_kind_name(after->kind));
        return;
    }
    compare_types(restore, &namespaces, before->namespace, after->namespace);
    if (before->kind == STATE_TIMER)
        return;
    if (before->kind == STATE_MAP)
        compare_types(restore, &items, before->item, after->item);
    compare_types(restore, &values, before->value, after->value);
    if (before->has_ttl != after->has_ttl)
        add_ttl_change(restore, after->has_ttl);
    else if (before->has_ttl && before->is_async != after->is_async)
        findings_add(restore->findings, SEVERITY_ERROR, "ttl_changed",
                     "its values cannot be restored: ForSt's asynchronous state has a serializer "
                     "of its own for a TTL, and cannot be exchanged with other state");
}

/* Whatever the backend, a state without keys is on the heap. */
static void compare_unkeyed(struct findings *findings, const struct state *state,
                            const struct state *later)
{
    struct restore restore = {.findings = findings, .backends = BACKEND_HEAP};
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
        compare_types(&restore, &items, &before->schema->item, &after->schema->item);
    compare_types(&restore, &values, &before->schema->value, &after->schema->value);
}

static void compare_states(const struct restore *restore, const struct state *states, size_t count,
                           const struct state_operator *after)
{
    struct findings *findings = restore->findings;
    for (const struct state *state = states; state < states + count; state++) {
        const struct state *later =
            (state->is_unkeyed ? operator_unkeyed_state : operator_state)(after, state->name.text);
        findings->state = state;
        if (state->is_opaque)
            continue;
        if (!later)
            add_missing_state(findings);
        else if (state->is_unkeyed)
            compare_unkeyed(findings, state, later);
        else
            compare_keyed(restore, state, later);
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

static const char *advice_for(unsigned restoring, unsigned failing)
{
    if (restoring == BACKENDS_FORST)
        return "only ForSt restores its asynchronous state";
    return failing & BACKENDS_FORST
               ? "ForSt restores only checkpoints and native savepoints of RocksDB or ForSt"
               : "another backend needs a canonical savepoint";
}

/*
 * The heap backend and RocksDB write the same canonical savepoint. That a job has kept its backend
 * is so much the rule that a finding would be noise, so that doubt is only logged.
 */
static void compare_backends(const struct state_operator *before, const struct restore *restore)
{
    unsigned restoring = backends_restoring(before);
    unsigned failing = restore->backends & ~restoring;
    if (failing == 0)
        return;
    if (failing == restore->backends)
        findings_add(restore->findings, SEVERITY_ERROR, "backend_changed",
                     "the new job's state backend cannot restore it: %s",
                     advice_for(restoring, failing));
    else if (restore->backends & BACKEND_HEAP)
        log_line(BFS_LOG_WARNING,
                 "a canonical savepoint does not show the new job's backend; the restore of %s "
                 "fails if that is %s",
                 before->label, backend_name(failing));
    else
        findings_add(restore->findings, SEVERITY_WARNING, "backend_changed",
                     "the new job has RocksDB or ForSt, and the restore fails if it is %s: %s",
                     backend_name(failing), advice_for(restoring, failing));
}

static void compare_keyed_states(const struct state_operator *before,
                                 const struct state_operator *after, struct findings *findings)
{
    struct restore restore = {findings, backends_of(after), snapshot_of(after)->types.is_flink_2};
    compare_backends(before, &restore);
    if (restore.backends == 0) /* but it may have timers, which are on the heap */
        restore.backends = BACKEND_HEAP;
    if (before->state_count > 0 && after->state_count > 0)
        compare_types(&restore, &keys,
                      ((const struct state_schema *)before->states->engine_data)->key,
                      ((const struct state_schema *)after->states->engine_data)->key);
    compare_states(&restore, before->states, before->state_count, after);
}

static bool is_first_in_both(const struct state_operator *op, const struct snapshot *other)
{
    const struct state_operator *first = op->snapshot->operators;
    while (!snapshot_operator(other, first->id))
        first++;
    return first == op;
}

/* Each release of Flink reads _metadata up to the version that it writes. */
static void compare_releases(const struct state_operator *before,
                             const struct state_operator *after, struct findings *findings)
{
    int32_t version = snapshot_of(before)->metadata.version;
    int32_t newest = snapshot_of(after)->metadata.version;
    if (version <= newest || !is_first_in_both(before, after->snapshot))
        return;
    findings->op = NULL;
    findings_add(findings, SEVERITY_ERROR, "flink_older",
                 "the new job runs an older Flink, which reads " METADATA_NAME
                 " up to version %" PRId32 ", and this has version %" PRId32,
                 newest, version);
    findings->op = before;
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
    compare_releases(before, after, findings);
    compare_parallelism(metadata_of(before), metadata_of(after), findings);
    if (before->refusal || after->refusal)
        findings_add(findings, SEVERITY_ERROR, "not_compared",
                     "its keyed state was not compared: %s",
                     before->refusal ? before->refusal : after->refusal);
    else
        compare_keyed_states(before, after, findings);
    compare_states(&(struct restore){.findings = findings}, before->unkeyed, before->unkeyed_count,
                   after);
    compare_sources(before, after, findings);
}
