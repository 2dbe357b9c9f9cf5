#include "state/queries/plans.h"

#include "state/interface/engine.h"

struct plan {
    const struct query *query;
    const struct snapshot *snapshot;
    const struct key_reading *key;
    bool measures;
};

static void want_operators(struct fetch *fetch, const void *context)
{
    const struct plan *plan = context;
    for (struct state_operator *op = NULL; query_next_operator(plan->query, plan->snapshot, &op);)
        plan->snapshot->engine->want_operator(op, fetch);
}

int query_fetch_operators(const struct query *query, const struct snapshot *snapshot)
{
    if (!snapshot->engine->want_operator)
        return 0;
    return fetch_in_rounds(snapshot->place, want_operators,
                           &(struct plan){.query = query, .snapshot = snapshot});
}

static void want_partition(struct fetch *fetch, const struct plan *plan, const struct state *state,
                           const struct partition *partition)
{
    const struct state_engine *engine = engine_of(state);
    if (plan->measures && engine->want_measured)
        engine->want_measured(state, partition, fetch);
    else if (engine->want_partition)
        engine->want_partition(state, partition, fetch);
}

static void want_state(struct fetch *fetch, const struct plan *plan, const struct state *state)
{
    const struct key_reading *reading = state->is_unkeyed ? NULL : plan->key;
    struct builder key = {.start = NULL};
    struct selection sought = EVERYTHING;
    bool is_possible = !reading || key_reading_select(reading, state, sought, &key, &sought) > 0;
    for (size_t i = 0; is_possible && i < state->partition_count; i++) {
        struct selection part = selection_within(sought, groups_of(&state->partitions[i]));
        if (part.first_group < part.end_group)
            want_partition(fetch, plan, state, &state->partitions[i]);
    }
    builder_free(&key);
}

/* Without a key, one partition after another, so that a plan opens each database once. */
static void want_keyed(struct fetch *fetch, const struct plan *plan,
                       const struct state_operator *op)
{
    if (plan->key) {
        for (const struct state *state = NULL; query_next_state(plan->query, op, &state);)
            want_state(fetch, plan, state);
        return;
    }
    for (size_t i = 0; i < op->partition_count; i++)
        for (const struct state *state = NULL; query_next_state(plan->query, op, &state);)
            want_partition(fetch, plan, state, &op->partitions[i]);
}

static void want_entries(struct fetch *fetch, const void *context)
{
    const struct plan *plan = context;
    const struct query *query = plan->query;
    for (struct state_operator *op = NULL; query_next_operator(query, plan->snapshot, &op);) {
        want_keyed(fetch, plan, op);
        for (size_t i = 0; i < op->unkeyed_count; i++) {
            const struct state *state = &op->unkeyed[i];
            if (plan->measures ? query_has_state(query, state->name.text)
                               : query_reads_unkeyed(query, state))
                want_state(fetch, plan, state);
        }
    }
}

int query_fetch_entries(const struct query *query, const struct snapshot *snapshot,
                        const struct key_reading *key, bool measures)
{
    return fetch_in_rounds(snapshot->place, want_entries,
                           &(struct plan){query, snapshot, key, measures});
}
