/* Whether a snapshot is whole, and what a new job could not restore from it. */
#include "base/error.h"
#include "base/json_tree.h"
#include "state/interface/engine.h"
#include "state/interface/summary.h"
#include "state/queries/answers.h"
#include "state/queries/plans.h"

struct check {
    struct findings findings; /* first, so that add_finding() can get the rest */
    const struct query *query;
    json_t *causes;      /* of the errors so far, as one file can fail for many states */
    bool is_at_snapshot; /* and neither still looking for it in a store, nor at the new job */
    struct check_totals totals;
};

static void add_finding(struct findings *findings, enum severity severity, const char *problem,
                        const char *message)
{
    struct check *check = (struct check *)findings;
    const struct state_operator *op = findings->op;
    json_t *rest = op ? operator_json(op)
                      : json_pack("{sn sn sn}", "operator_id", "operator", "operator_name");
    json_object_set_new(rest, "state",
                        findings->state ? name_json(findings->state->name) : json_null());
    if (op && check->query->is_for_table)
        json_object_set_new(rest, "label", json_text(op->label));
    /* clang-format off */
    json_auto_t *row = json_pack("{ss ss so}",
        "severity", severity == SEVERITY_ERROR ? "error" : "warning",
        "problem", problem,
        "message", json_text(message));
    /* clang-format on */
    check->totals.errors += severity == SEVERITY_ERROR;
    check->totals.not_checked += check->is_at_snapshot && strcmp(problem, PROBLEM_NOT_CHECKED) == 0;
    check->query->add_row(json_object_update_new(row, rest) == 0 ? json_incref(row) : NULL);
}

static void add_error(const struct error *error, void *context)
{
    struct check *check = context;
    struct error of_store;
    /* Once the store has failed, that is the cause of whatever follows, and is said once. */
    if (io_failure(&of_store) < 0)
        error = &of_store;
    if (json_object_get(check->causes, error->cause))
        return;
    json_object_set_new_nocheck(check->causes, error->cause, json_true());
    add_finding(&check->findings, SEVERITY_ERROR, findings_problem_of(error->code), error->cause);
}

static void set_subject(struct findings *findings, const struct state_operator *op)
{
    findings->op = op;
    findings->state = NULL;
}

/* If an operator cannot be loaded, that error is the finding. */
static void compare_operators(struct state_operator *before, struct state_operator *after,
                              struct findings *findings)
{
    set_subject(findings, before ? before : after);
    if ((!before || operator_load(before) == 0) && (!after || operator_load(after) == 0))
        findings->op->snapshot->engine->compare(before, after, findings);
}

static void compare_snapshots(struct snapshot *before, struct snapshot *after,
                              struct findings *findings)
{
    for (size_t i = 0; i < before->operator_count; i++)
        compare_operators(&before->operators[i], snapshot_operator(after, before->operators[i].id),
                          findings);
    for (size_t i = 0; i < after->operator_count; i++)
        if (!snapshot_operator(before, after->operators[i].id))
            compare_operators(NULL, &after->operators[i], findings);
}

static void compare_with(struct snapshot *snapshot, const char *path, struct findings *findings)
{
    struct state_place place;
    struct snapshot *later;
    set_subject(findings, NULL);
    if (place_find(path, &place) < 0 || place_open(&place, &later) < 0)
        return;
    if (later->engine != snapshot->engine)
        add_finding(findings, SEVERITY_ERROR, "other_engine",
                    "the two snapshots are of different engines");
    else if (snapshot->engine->compare_jobs)
        snapshot->engine->compare_jobs(snapshot, later, findings);
    else if (query_fetch_operators(&(struct query){.side_count = 0}, later) == 0)
        compare_snapshots(snapshot, later, findings);
    set_subject(findings, NULL);
    snapshot_release(later);
}

static void check_snapshot(const struct query_side *side, const char *new_job, struct check *check)
{
    struct findings *findings = &check->findings;
    struct state_place place;
    struct snapshot *snapshot;
    check->is_at_snapshot = !io_is_remote(side->path);
    if (place_find(side->path, &place) < 0)
        return;
    check->is_at_snapshot = true;
    if (side->checkpoint == LAST_CHECKPOINT && !new_job && place.engine->verify_unfinished &&
        place.engine->last_checkpoint(place.path) < 0 &&
        place.engine->verify_unfinished(place.path, findings))
        return;
    if (place_open_at(&place, side->checkpoint, &snapshot) < 0)
        return;
    snapshot->engine->verify(snapshot, findings);
    check->is_at_snapshot = false;
    if (new_job)
        compare_with(snapshot, new_job, findings);
    snapshot_release(snapshot);
}

struct check_totals state_check(const struct query *query, const char *new_job)
{
    struct check check = {.findings.add = add_finding, .query = query, .causes = json_object()};
    struct error_catch catcher = {.visit = add_error, .context = &check};
    error_catch(&catcher);
    check_snapshot(&query->sides[0], new_job, &check);
    error_release(&catcher);
    json_decref(check.causes);
    return check.totals;
}
