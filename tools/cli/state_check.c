/* blockfs state check: whether a snapshot is whole, and what a new job could not restore from it.
 */
#include "base/error.h"
#include "base/json_text.h"
#include "state/interface/engine.h"
#include "state/interface/summary.h"
#include "state/queries/engines.h"
#include "tools/cli/report.h"
#include "tools/cli/state_subcommands.h"

static const struct column columns[] = {
    {"SEVERITY", "severity", COLUMN_TEXT, false},
    {"OPERATOR", "label", COLUMN_TEXT, true},
    {"STATE", "state", COLUMN_TEXT, true},
    {"PROBLEM", "message", COLUMN_TEXT, false},
    {0},
};

struct check {
    struct findings findings;
    const struct query *query;
    struct report report;
    json_t *logged; /* the errors logged so far, as one file can fail for many states */
    size_t errors;
    size_t not_checked; /* of those */
};

/* The log's handler gets no argument of ours. */
static struct check check;

static json_t *subject_json(const struct findings *findings)
{
    json_t *row = findings->op
                      ? operator_json(findings->op)
                      : json_pack("{sn sn sn}", "operator_id", "operator", "operator_name");
    json_object_set_new(row, "state",
                        findings->state ? name_json(findings->state->name) : json_null());
    if (findings->op && !check.query->json)
        json_object_set_new(row, "label", json_text(findings->op->label));
    return row;
}

static void add_finding(struct findings *findings, enum severity severity, const char *problem,
                        const char *message)
{
    /* clang-format off */
    json_t *row = json_pack("{ss ss so}",
        "severity", severity == SEVERITY_ERROR ? "error" : "warning",
        "problem", problem,
        "message", json_text(message));
    /* clang-format on */
    check.report.out_of_memory |= json_object_update_new(row, subject_json(findings)) < 0;
    check.errors += severity == SEVERITY_ERROR;
    check.not_checked += strcmp(problem, PROBLEM_NOT_CHECKED) == 0;
    report_add(&check.report, row);
}

static void add_error(const struct error *error, void *context)
{
    (void)context;
    if (json_object_get(check.logged, error->cause))
        return;
    json_object_set_new_nocheck(check.logged, error->cause, json_true());
    add_finding(&check.findings, SEVERITY_ERROR, findings_problem_of(error->code), error->cause);
}

static void set_subject(const struct state_operator *op)
{
    check.findings.op = op;
    check.findings.state = NULL;
}

/* An operator that cannot be loaded has been reported by that failure. */
static void compare_operators(struct state_operator *before, struct state_operator *after)
{
    set_subject(before ? before : after);
    if ((!before || operator_load(before) == 0) && (!after || operator_load(after) == 0))
        check.findings.op->snapshot->engine->compare(before, after, &check.findings);
}

static void compare_snapshots(struct snapshot *before, struct snapshot *after)
{
    for (size_t i = 0; i < before->operator_count; i++)
        compare_operators(&before->operators[i], snapshot_operator(after, before->operators[i].id));
    for (size_t i = 0; i < after->operator_count; i++)
        if (!snapshot_operator(before, after->operators[i].id))
            compare_operators(NULL, &after->operators[i]);
}

static void compare_with(struct snapshot *snapshot, const char *path)
{
    struct state_place place;
    struct snapshot *later;
    set_subject(NULL);
    if (place_find(path, &place) < 0 || place_open(&place, &later) < 0)
        return;
    if (later->engine != snapshot->engine)
        add_finding(&check.findings, SEVERITY_ERROR, "other_engine",
                    "the two snapshots are of different engines");
    else if (!snapshot->engine->compare)
        add_finding(&check.findings, SEVERITY_ERROR, "not_compared",
                    "--for does not work on this engine's state");
    else
        compare_snapshots(snapshot, later);
    set_subject(NULL);
    snapshot_release(later);
}

static void check_snapshot(const struct query *query)
{
    struct state_place place;
    struct snapshot *snapshot;
    if (place_find(query->operands[0], &place) < 0)
        return;
    if (query->batches[0] == LAST_CHECKPOINT && !query->new_job &&
        place.engine->verify_unfinished && place.engine->last_checkpoint(place.path) < 0 &&
        place.engine->verify_unfinished(place.path, &check.findings))
        return;
    if (place_open_at(&place, query->batches[0], &snapshot) < 0)
        return;
    snapshot->engine->verify(snapshot, &check.findings);
    if (query->new_job)
        compare_with(snapshot, query->new_job);
    snapshot_release(snapshot);
}

int state_check(const struct query *query)
{
    if (query->operand_count != 1)
        return cli_usage(query->command,
                         "state check needs one snapshot; give a second with --for");
    check = (struct check){.findings.add = add_finding,
                           .query = query,
                           .report = report_start(columns, query->json),
                           .logged = json_object()};
    struct error_catch catcher = {.visit = add_error};
    error_catch(&catcher);
    check_snapshot(query);
    error_release(&catcher);
    json_decref(check.logged);
    int status = report_finish(&check.report, check.errors > 0 ? STATUS_FAILED : STATUS_DONE);
    if (status == STATUS_DONE && !query->json)
        puts(query->new_job ? "The snapshot is whole, and nothing was found that stops the restore."
                            : "The snapshot is whole.");
    if (check.not_checked > 0)
        cli_note("could not check all of the snapshot%s",
                 check.not_checked == check.errors ? "; it may well be whole" : "");
    return status;
}
