/*
 * Spark numbers a query's stateful operators from the sink towards the sources, and gives each the
 * state of its number. Spark 4 refuses any change to that list if the old checkpoint records the
 * operators' names. Otherwise only the schemas and the missing files stop a restart.
 */
#include "state/spark/change.h"

#include "base/log.h"
#include "state/spark/engine.h"
#include "state/spark/snapshot.h"

#include <sys/param.h>

static const struct batch *batch_in(const struct snapshot *snapshot)
{
    return &((const struct spark_snapshot *)snapshot)->batch;
}

/* ---- One operator ---- */

/* A name that was told from a schema is less exact than a recorded one. */
static bool may_be_a(const struct stored_operator *op, const char *name)
{
    if (operator_is_a(op, name))
        return true;
    return !op->is_name_recorded &&
           (operator_is_a(op, UNKNOWN_OPERATOR) || (operator_is_a(op, "flatMapGroupsWithState") &&
                                                    strcmp(name, "applyInPandasWithState") == 0));
}

/* Whether one's files are where the other looks for its own. */
static bool have_one_layout(const struct stored_operator *old,
                            const struct stored_operator *changed)
{
    return old->store_count == changed->store_count && old->declared_in < 0 &&
           changed->declared_in < 0;
}

/* Returns whether Spark goes on to compare the schemas. */
static bool compare_kinds(struct findings *findings, const struct stored_operator *old,
                          const struct stored_operator *changed, bool checks_names)
{
    if (may_be_a(old, changed->name) || may_be_a(changed, old->name))
        return true;
    bool is_refused = checks_names || !have_one_layout(old, changed);
    findings_add(findings, is_refused ? SEVERITY_ERROR : SEVERITY_WARNING, "operator_changed",
                 "the new query has %s in its place, %s", changed->name,
                 is_refused ? "which Spark refuses"
                            : "which takes this state for its own if the types fit");
    return !is_refused;
}

static int read_properties(const struct stored_operator *op, json_t **properties)
{
    json_auto_t *metadata = NULL;
    int error = versioned_json_read(op->files[0], &metadata);
    const char *text = json_string_value(json_object_get(metadata, "operatorPropertiesJson"));
    return error ? error : json_object_parse(op->files[0], bytes_of(text ? text : ""), properties);
}

/* Those of transformWithState. */
static void compare_modes(struct findings *findings, const struct stored_operator *old,
                          const struct stored_operator *changed)
{
    static const char *const modes[] = {"timeMode", "outputMode"};
    json_auto_t *before = NULL;
    json_auto_t *after = NULL;
    if (read_properties(old, &before) < 0 || read_properties(changed, &after) < 0)
        return;
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++) {
        const char *was = json_string_value(json_object_get(before, modes[i]));
        const char *is = json_string_value(json_object_get(after, modes[i]));
        if (was && is && strcmp(was, is) != 0)
            findings_add(findings, SEVERITY_ERROR, "mode_changed",
                         "its %s was %s and is now %s, which Spark refuses", modes[i], was, is);
    }
}

static void compare_operator(const struct query_change *change, struct state_operator *before,
                             struct state_operator *after, bool checks_names)
{
    const struct stored_operator *old = before->engine_data;
    const struct stored_operator *changed = after->engine_data;
    if (!compare_kinds(change->findings, old, changed, checks_names) || operator_load(before) < 0 ||
        operator_load(after) < 0)
        return;
    if (old->declared_in >= 0 && changed->declared_in >= 0)
        compare_modes(change->findings, old, changed);
    if (operator_is_a(old, "symmetricHashJoin") &&
        strcmp(pinned_setting(&change->before, STREAMING_SETTING "join.stateFormatVersion"), "1") ==
            0)
        findings_add(change->findings, SEVERITY_WARNING, "join_format",
                     "its state has format 1, from which Spark restarts only an inner join, and no "
                     "file says which kind this is");
    change_compare_states(change, before, after);
}

/* ---- The list of operators ---- */

static bool records_names(const struct snapshot *snapshot)
{
    for (size_t i = 0; i < stateful_count(snapshot); i++)
        if (((const struct stored_operator *)snapshot->operators[i].engine_data)->is_name_recorded)
            return true;
    return false;
}

static void compare_operators(const struct query_change *change, struct snapshot *before,
                              struct snapshot *after)
{
    struct findings *findings = change->findings;
    size_t old_count = stateful_count(before);
    size_t new_count = stateful_count(after);
    bool checks_names = is_written_by_spark_4(&change->after) && records_names(before);
    for (size_t i = 0; i < MAX(old_count, new_count); i++) {
        findings->op = i < old_count ? &before->operators[i] : &after->operators[i];
        if (i >= old_count)
            findings_add(findings, SEVERITY_ERROR, "operator_added",
                         "the old query has no operator of this number, and Spark does not start "
                         "one without state");
        else if (i >= new_count)
            findings_add(findings, checks_names ? SEVERITY_ERROR : SEVERITY_WARNING,
                         "operator_gone", "the new query has no operator of this number, %s",
                         checks_names ? "which Spark refuses" : "so its state is lost");
        else
            compare_operator(change, &before->operators[i], &after->operators[i], checks_names);
    }
    findings->op = NULL;
}

/* ---- The checkpoint's format ---- */

/* A commit's version is checkpointFormatVersion. Gives 0 if the batch has no commit. */
static int commit_version(const struct batch *batch)
{
    struct builder text = {.start = NULL};
    struct path path = log_path_of(batch->folder.text, "commits", batch->number);
    int version = 0;
    if (io_exists(path.text) && file_read(path.text, &text) == 0)
        version = bytes_start_with(built(&text), bytes_of("v2")) ? 2 : 1;
    builder_free(&text);
    return version;
}

static bool has_column_families(const struct snapshot *snapshot)
{
    for (size_t i = 0; i < stateful_count(snapshot); i++)
        if (((const struct stored_operator *)snapshot->operators[i].engine_data)->declared_in >= 0)
            return true;
    return false;
}

static void compare_formats(const struct query_change *change, const struct snapshot *before,
                            const struct snapshot *after)
{
    int old = commit_version(batch_in(before));
    int changed = commit_version(batch_in(after));
    if (old && changed && old != changed)
        findings_add(change->findings, SEVERITY_ERROR, "format_changed",
                     STREAMING_SETTING "stateStore.checkpointFormatVersion was %d and is now %d, "
                                       "and Spark reads only commits of its own format",
                     old, changed);
    if (!is_written_by_spark_4(&change->before) || is_written_by_spark_4(&change->after))
        return;
    if (has_column_families(before))
        findings_add(change->findings, SEVERITY_ERROR, "spark_older",
                     "the new query ran on Spark 3, which cannot read column families");
    else
        findings_add(change->findings, SEVERITY_WARNING, "spark_older",
                     "the new query ran on Spark 3, and blockfs cannot tell whether that reads "
                     "all that Spark 4 wrote");
}

void spark_compare_jobs(struct snapshot *before, struct snapshot *after, struct findings *findings)
{
    struct query_change change = {findings, batch_in(before)->offsets, batch_in(after)->offsets};
    compare_formats(&change, before, after);
    change_compare_sources(&change);
    if (stateful_count(before) > 0)
        change_compare_settings(&change);
    compare_operators(&change, before, after);
    log_line(BFS_LOG_WARNING,
             "a checkpoint does not hold its query, so a change that keeps all names and "
             "types, such as of a window's length or of the column in a sum, does not show");
}
