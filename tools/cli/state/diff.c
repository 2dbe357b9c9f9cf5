/* blockfs state diff: the entries that differ. Operators are paired by id, and states by name. */
#include "engines/engines.h"
#include "state/interface/engine.h"
#include "tools/cli/state/batch.h"
#include "tools/cli/state/lines.h"
#include "tools/cli/state/subcommands.h"

#include <errno.h>

struct diff {
    const struct query *query;
    struct diff_batch before;
    struct diff_batch after;
    struct builder lines;
};

static void put_change(struct builder *out, const char *change, const struct diff_row *row,
                       struct bytes more)
{
    put_string(out, "{\"change\":\"");
    put_string(out, change);
    put_string(out, "\",");
    put_bytes(out, row->fields.start, row->fields.size);
    put_bytes(out, more.start, more.size);
    put_string(out, "}\n");
}

/* Compares the next rows of the two sorted batches. One that is used up comes last. */
static int order_at(const struct diff *diff, size_t before, size_t after)
{
    if (before == diff->before.count || after == diff->after.count)
        return before == diff->before.count ? 1 : -1;
    return bytes_compare(diff->before.rows[before].identity, diff->after.rows[after].identity);
}

static int compare_batches(struct diff *diff)
{
    const struct diff_row *before = diff->before.rows;
    const struct diff_row *after = diff->after.rows;
    for (size_t i = 0, j = 0; i < diff->before.count || j < diff->after.count;) {
        int order = order_at(diff, i, j);
        if (order < 0)
            put_change(&diff->lines, "removed", &before[i], bytes_of(""));
        else if (order > 0)
            put_change(&diff->lines, "added", &after[j], bytes_of(""));
        else if (!bytes_equal(before[i].content, after[j].content))
            put_change(&diff->lines, "changed", &after[j], before[i].as_old);
        i += order <= 0;
        j += order >= 0;
    }
    return flush_lines(&diff->lines) ? 0 : -EINTR;
}

static int compare_selection(struct diff *diff, const struct state *before,
                             const struct state *after, struct selection groups)
{
    int error = batch_load(&diff->before, before, groups);
    if (!error)
        error = batch_load(&diff->after, after, groups);
    return error ? error : compare_batches(diff);
}

static int compare_by_hash(struct diff *diff, const struct state *before, const struct state *after)
{
    struct spool spools[2] = {{.files = {NULL}}, {.files = {NULL}}};
    int error = spool_fill(&spools[0], before);
    if (!error)
        error = spool_fill(&spools[1], after);
    for (uint32_t number = 0; number < SPOOL_BATCHES && !error; number++) {
        error = batch_load_spooled(&diff->before, &spools[0], number);
        if (!error)
            error = batch_load_spooled(&diff->after, &spools[1], number);
        if (!error)
            error = compare_batches(diff);
    }
    spool_free(&spools[0]);
    spool_free(&spools[1]);
    return error;
}

/* `other` is the state of that name in the other snapshot, or NULL. */
static int compare_state(struct diff *diff, const struct state *state, const struct state *other,
                         bool is_earlier)
{
    const struct state *before = is_earlier ? state : other;
    const struct state *after = is_earlier ? other : state;
    uint32_t groups = state->owner->group_count;
    if (state->is_unkeyed)
        return compare_selection(diff, before, after, EVERYTHING);
    if (engine_of(state)->has_large_groups || (other && other->owner->group_count != groups))
        return compare_by_hash(diff, before, after);
    int error = 0;
    for (uint32_t group = 0; group < groups && !error; group++)
        error = compare_selection(diff, before, after, one_group(group));
    return error;
}

/*
 * Is called for the operators of the earlier snapshot, and then for those of the later one. The
 * second pass skips the states that the first has compared.
 */
static int pair_state(struct diff *diff, const struct state *state,
                      const struct state_operator *other_op, bool is_earlier)
{
    const struct state *same = NULL;
    if (other_op)
        same = (state->is_unkeyed ? operator_unkeyed_state : operator_state)(other_op,
                                                                             state->name.text);
    bool is_done = !is_earlier && same && query_has_operator(diff->query, other_op);
    return is_done ? 0 : compare_state(diff, state, same, is_earlier);
}

static int compare_operator(struct diff *diff, const struct state_operator *op,
                            struct snapshot *other, bool is_earlier)
{
    struct state_operator *other_op = snapshot_operator(other, op->id);
    int error = other_op ? operator_load(other_op) : 0;
    for (size_t i = 0; i < op->state_count && !error; i++)
        if (query_has_state(diff->query, op->states[i].name.text))
            error = pair_state(diff, &op->states[i], other_op, is_earlier);
    for (size_t i = 0; i < op->unkeyed_count && !error; i++)
        if (query_reads_unkeyed(diff->query, &op->unkeyed[i]))
            error = pair_state(diff, &op->unkeyed[i], other_op, is_earlier);
    return error;
}

static int compare_snapshots(const struct query *query, struct snapshot *snapshots[2])
{
    struct diff diff = {.query = query};
    int error = 0;
    for (size_t side = 0; side < 2; side++) {
        for (size_t i = 0; i < snapshots[side]->operator_count && !error; i++)
            if (query_has_operator(query, &snapshots[side]->operators[i]))
                error = compare_operator(&diff, &snapshots[side]->operators[i], snapshots[1 - side],
                                         side == 0);
    }
    batch_free(&diff.before);
    batch_free(&diff.after);
    builder_free(&diff.lines);
    return error ? STATUS_FAILED : STATUS_DONE;
}

int state_diff(const struct query *query)
{
    if (query_snapshot_count(query) != 2)
        return cli_usage(query->command,
                         "state diff needs two snapshots, or a job and --later-batch");
    struct snapshot *snapshots[2] = {NULL, NULL};
    int status = STATUS_DONE;
    for (size_t i = 0; i < 2 && status == STATUS_DONE; i++) {
        struct state_place place;
        if (place_find(query_path(query, i), &place) < 0 ||
            query_open(query, i, &place, &snapshots[i]) < 0)
            status = STATUS_FAILED;
    }
    for (size_t i = 0; i < 2 && status == STATUS_DONE; i++)
        status = query_check_readable(query, snapshots[i]);
    if (status == STATUS_DONE)
        status = query_check_names(query, snapshots[0], snapshots[1]);
    if (status == STATUS_DONE)
        status = compare_snapshots(query, snapshots);
    snapshot_release(snapshots[0]);
    snapshot_release(snapshots[1]);
    return status;
}
