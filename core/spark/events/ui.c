#include "spark/events/ui.h"

#include "base/error.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

/* Without a length, Spark 3.5 gives only 20. */
#define BRIEF_QUERIES "sql?details=false&planDescription=false&length=1000000"

static const char *const job_lists[] = {"runningJobIds", "successJobIds", "failedJobIds"};

static int out_of_memory(void)
{
    return error_explain(-ENOMEM, "out of memory");
}

static void forget_query(struct ui_query *query)
{
    json_decref(query->reply);
    free(query->stages);
    arena_free(&query->arena);
    *query = (struct ui_query){.reply = NULL};
}

void ui_free(struct ui *ui)
{
    json_decref(ui->jobs);
    json_decref(ui->queries);
    forget_query(&ui->query);
}

bool ui_list_has(const json_t *numbers, int64_t number)
{
    size_t i;
    const json_t *each;
    json_array_foreach(numbers, i, each)
        if (json_is_integer(each) && json_integer_value(each) == number)
            return true;
    return false;
}

/* ---- From a stage to its query ---- */

static int keep_job(const json_t *job, void *jobs)
{
    json_t *brief = json_pack("{sIsIsO?}", "jobId", (json_int_t)field_number(job, "jobId"),
                              "numSkippedStages", (json_int_t)field_number(job, "numSkippedStages"),
                              "stageIds", json_object_get(job, "stageIds"));
    return json_array_append_new(jobs, brief) < 0 ? out_of_memory() : 0;
}

static json_t *jobs_of(const json_t *query)
{
    json_t *jobs = json_array();
    for (size_t i = 0; i < sizeof job_lists / sizeof *job_lists; i++)
        json_array_extend(jobs, json_object_get(query, job_lists[i]));
    return jobs;
}

static int keep_query(const json_t *query, void *queries)
{
    json_t *brief =
        json_pack("{sIso}", "id", (json_int_t)field_number(query, "id"), "jobs", jobs_of(query));
    return json_array_append_new(queries, brief) < 0 ? out_of_memory() : 0;
}

static int read_list(struct ui *ui, const char *path, live_visitor *keep, json_t **list)
{
    if (*list)
        return 0;
    json_auto_t *all = json_array();
    int error = live_visit(ui->app, path, NULL, keep, all);
    if (error && error != -ENOENT)
        return error;
    *list = json_incref(all);
    return 0;
}

/* Jobs that run at once can share a stage. The first of them started it. */
static int64_t job_of_stage(const struct ui *ui, int64_t stage)
{
    int64_t first = INT64_MAX;
    size_t i;
    const json_t *job;
    json_array_foreach(ui->jobs, i, job)
        if (ui_list_has(json_object_get(job, "stageIds"), stage))
            first = MIN(first, field_number(job, "jobId"));
    return first == INT64_MAX ? -1 : first;
}

static int64_t query_of_job(const struct ui *ui, int64_t job)
{
    size_t i;
    const json_t *query;
    json_array_foreach(ui->queries, i, query)
        if (ui_list_has(json_object_get(query, "jobs"), job))
            return field_number(query, "id");
    return -1;
}

static int read_query(struct ui *ui, int64_t id)
{
    struct ui_query *query = &ui->query;
    if (query->reply && field_number(query->reply, "id") == id)
        return 0;
    forget_query(query);
    char path[32];
    snprintf(path, sizeof path, "sql/%" PRId64, id);
    int error = live_get(ui->app, path, &query->reply);
    if (error)
        return error == -ENOENT ? -ESRCH : error;
    query->description = field_text(query->reply, "description");
    query->text = field_text(query->reply, "planDescription");
    query->root = plan_parse(bytes_of(query->text), &query->arena);
    return query->arena.has_failed ? out_of_memory() : 0;
}

int ui_read_jobs(struct ui *ui)
{
    return read_list(ui, "jobs", keep_job, &ui->jobs);
}

int64_t ui_query_of_stage(const struct ui *ui, int64_t stage)
{
    return query_of_job(ui, job_of_stage(ui, stage));
}

int ui_find_query(struct ui *ui, int64_t stage)
{
    int error = ui_read_jobs(ui);
    int64_t job = job_of_stage(ui, stage);
    if (!error && job >= 0)
        error = read_list(ui, BRIEF_QUERIES, keep_query, &ui->queries);
    if (error)
        return error;
    int64_t query = query_of_job(ui, job);
    return query < 0 ? -ESRCH : read_query(ui, query);
}

/* ---- A query's stages ---- */

struct attempts {
    struct ui_stage stage;
    size_t count;
    bool is_pending;
};

static int add_attempt(const json_t *attempt, void *context)
{
    struct attempts *all = context;
    const char *status = field_text(attempt, "status");
    int64_t others = field_number(attempt, "numActiveTasks") |
                     field_number(attempt, "numFailedTasks") |
                     field_number(attempt, "numKilledTasks");
    all->stage.is_exact =
        all->count++ == 0 && strcmp(status, "COMPLETE") == 0 && others == 0 &&
        field_number(attempt, "numCompleteTasks") == field_number(attempt, "numTasks");
    if (__builtin_add_overflow(all->stage.records, field_number(attempt, "shuffleWriteRecords"),
                               &all->stage.records))
        all->stage.records = INT64_MAX;
    all->stage.bytes = field_number(attempt, "shuffleWriteBytes");
    all->stage.is_active |= strcmp(status, "ACTIVE") == 0;
    all->is_pending |= strcmp(status, "PENDING") == 0;
    return 0;
}

static int read_stage(struct ui *ui, struct ui_stage stage, struct builder *stages)
{
    const struct ui_stage *known = (const struct ui_stage *)stages->start;
    for (size_t i = 0; i < stages->size / sizeof stage; i++)
        if (known[i].id == stage.id)
            return 0;
    char path[48];
    snprintf(path, sizeof path, "stages/%" PRId64 "?details=false", stage.id);
    struct attempts all = {.stage = stage};
    int error = live_visit(ui->app, path, NULL, add_attempt, &all);
    ui->query.lacks_stages |= error == -ENOENT;
    if (!error && (all.stage.records > 0 || all.stage.is_active || all.is_pending))
        put_bytes(stages, &all.stage, sizeof stage);
    return error == -ENOENT ? 0 : error;
}

/* Under adaptive execution a job lists all earlier stages again, and skips all but its last. */
static int read_job(struct ui *ui, const json_t *job, struct builder *stages)
{
    const json_t *ids = json_object_get(job, "stageIds");
    bool ran_only_last = field_number(job, "numSkippedStages") == (int64_t)json_array_size(ids) - 1;
    int64_t last = -1;
    size_t i;
    const json_t *each;
    json_array_foreach(ids, i, each)
        last = MAX(last, json_integer_value(each));
    int error = 0;
    json_array_foreach(ids, i, each) {
        int64_t id = json_integer_value(each);
        if (!error && (id == last || !ran_only_last))
            error = read_stage(ui, (struct ui_stage){id, .ends_job = id == last}, stages);
    }
    return error;
}

static int compare_stages(const void *a, const void *b)
{
    return ORDER(((const struct ui_stage *)a)->id, ((const struct ui_stage *)b)->id);
}

int ui_read_stages(struct ui *ui)
{
    struct ui_query *query = &ui->query;
    if (query->has_read_stages)
        return 0;
    json_auto_t *wanted = jobs_of(query->reply);
    struct builder stages = {.start = NULL};
    size_t found = 0;
    int error = 0;
    size_t i;
    const json_t *job;
    json_array_foreach(ui->jobs, i, job) {
        if (error || !ui_list_has(wanted, field_number(job, "jobId")))
            continue;
        found++;
        error = read_job(ui, job, &stages);
    }
    if (error || stages.has_failed || !wanted) {
        builder_free(&stages);
        return error ? error : out_of_memory();
    }
    query->stages = (struct ui_stage *)stages.start;
    query->stage_count = stages.size / sizeof *query->stages;
    query->has_read_stages = true;
    query->lacks_stages |= found < json_array_size(wanted);
    if (query->stage_count > 0)
        qsort(query->stages, query->stage_count, sizeof *query->stages, compare_stages);
    return 0;
}
