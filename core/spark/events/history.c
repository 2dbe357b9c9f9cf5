#include "spark/events/history.h"

#include "base/builder.h"
#include "base/error.h"
#include "base/log.h"
#include "spark/events/passes.h"
#include "spark/events/plan_columns.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>

/* Without an id to go by, one task in this many may have miscounted what it wrote. */
enum {
    TOLERANCE = 10
};

const char *logged_app_id(const char *app)
{
    return app && fnmatch("pid-[0-9]*-*", app, 0) != 0 ? app : NULL;
}

static bool is_of_other_id(const struct history *history, const struct task_survey *survey)
{
    return history->app && survey->app_id && strcmp(history->app, survey->app_id) != 0;
}

static bool fits(const struct history *history, const struct task_survey *survey)
{
    if (is_of_other_id(history, survey) || survey->has_old_map_ids)
        return false;
    if (history->app && survey->app_id)
        return survey->disagreeing <= survey->agreeing;
    return survey->agreeing > 0 && survey->unexcused == 0 && !survey->ends_too_early &&
           survey->disagreeing * TOLERANCE <= survey->agreeing;
}

static int refuse(const struct history *history, const struct event_log *log,
                  const struct task_survey *survey)
{
    if (is_of_other_id(history, survey))
        return error_explain(-ENOENT, "%s is the log of another application: %s, not %s", log->path,
                             survey->app_id, history->app);
    if (survey->has_old_map_ids)
        return error_explain(
            -ENOTSUP, "%s: with spark.shuffle.useOldFetchProtocol, maps name no tasks", log->path);
    if (survey->disagreeing > 0)
        return error_explain(-ENOENT,
                             "%s is the log of another application: %zu of the maps are not what "
                             "its tasks of those ids wrote",
                             log->path, survey->disagreeing);
    if (survey->ends_too_early)
        return error_explain(-ENOENT,
                             "%s is the log of another application: it ended before it had as many "
                             "tasks as these maps' ids show",
                             log->path);
    return error_explain(-ENOENT,
                         "%s has no task that wrote these maps: it is the log of another "
                         "application, or does not reach them yet",
                         log->path);
}

/* Two runs of one job write maps of the same sizes, and then only the times tell them apart. */
static int compare_surveys(const struct task_survey *a, const struct task_survey *b)
{
    int order = ORDER(a->timely, b->timely);
    order = order ? order : ORDER(b->disagreeing, a->disagreeing);
    return order ? order : ORDER(a->agreeing, b->agreeing);
}

/* Names, once, the logs that could not be read. The one that is sought may be among them. */
static void note_failures(struct event_logs *logs)
{
    for (const struct event_log *log = logs->first; log && !logs->has_noted_failures;
         log = log->next)
        if (log->failure && !log->is_foreign)
            log_line(BFS_LOG_INFO, "%s", log->failure);
    logs->has_noted_failures = true;
}

static int choose_log(struct history *history, struct event_logs *logs,
                      const struct event_log **best)
{
    struct task_survey leading = {.agreeing = 0};
    const struct event_log *equal = NULL;
    *best = NULL;
    int failure = event_logs_fetch(logs, history->app);
    if (failure)
        return failure;
    for (const struct event_log *log = shortlist_logs(logs, history); log; log = log->next_listed) {
        struct log_reading reading = {.log = log};
        struct task_survey survey;
        struct error_catch caught = {.visit = NULL};
        error_catch(&caught);
        int error = survey_tasks(history, &reading, &survey);
        error_release(&caught);
        if (error && error != -EMEDIUMTYPE)
            log_line(BFS_LOG_INFO, "%s", caught.first.cause);
        if (error || !fits(history, &survey))
            continue;
        int order = *best ? compare_surveys(&survey, &leading) : 1;
        if (order > 0) {
            *best = log;
            leading = survey;
            equal = NULL;
        } else if (order == 0 && !(survey.app_id && leading.app_id &&
                                   strcmp(survey.app_id, leading.app_id) == 0)) {
            equal = log;
        }
    }
    if (logs->arena.has_failed)
        return error_explain(-ENOMEM, "out of memory");
    if (!*best || !history->app)
        note_failures(logs);
    if (!*best)
        return error_explain(-ENOENT, "no log in %s is that of %s", logs->path,
                             history->app ? history->app : "the application that wrote these maps");
    if (equal)
        return error_explain(-ENOTUNIQ, "both %s and %s fit these maps; give the right one",
                             (*best)->path, equal->path);
    return 0;
}

/* Of the maps of one partition, the one that counts comes first. */
static int compare_attempts(const void *first, const void *second)
{
    const struct logged_map *a = first;
    const struct logged_map *b = second;
    int order = ORDER(a->task.partition, b->task.partition);
    order = order ? order : ORDER(b->task.has_succeeded, a->task.has_succeeded);
    return order ? order : ORDER(b->id, a->id);
}

static int compare_ids(const void *first, const void *second)
{
    return ORDER(((const struct logged_map *)first)->id, ((const struct logged_map *)second)->id);
}

/* A map may run again in a later stage, so only its partition says which one it replaces. */
static void mark_replaced(struct logged_shuffle *shuffle)
{
    struct logged_map *maps = shuffle->maps;
    qsort(maps, shuffle->map_count, sizeof *maps, compare_attempts);
    shuffle->knows_all_maps = shuffle->map_count > 0 && maps[0].task.partition >= 0;
    for (size_t i = 1, kept = 0; i < shuffle->map_count; i++) {
        kept = maps[i].task.partition == maps[kept].task.partition ? kept : i;
        maps[i].is_replaced = maps[i].task.partition >= 0 && maps[i].id != maps[kept].id;
    }
    qsort(maps, shuffle->map_count, sizeof *maps, compare_ids);
}

static void sum_up(struct logged_shuffle *shuffle)
{
    size_t strange = 0;
    for (size_t i = 0; i < shuffle->map_count; i++)
        strange += shuffle->maps[i].task.has_other_output;
    if (2 * strange > shuffle->map_count)
        return;
    mark_replaced(shuffle);
    for (size_t i = 0; i < shuffle->map_count; i++) {
        const struct logged_task *task = &shuffle->maps[i].task;
        if (shuffle->stage < 0 && !task->has_other_output)
            shuffle->stage = task->stage;
        if (shuffle->accumulator < 0 && !task->has_other_output)
            shuffle->accumulator = task->accumulator;
    }
}

/* A plan that does not list the columns is no failure here. */
static void find_columns(struct logged_shuffle *shuffle, const char *words, const char *plan,
                         struct arena *arena)
{
    struct candidates candidates = {.count = 0};
    candidates_add_shuffle(&candidates, words, plan);
    struct error_catch caught = {.visit = NULL};
    error_catch(&caught);
    int error = candidates_conclude(&candidates, arena, &shuffle->columns);
    error_release(&caught);
    arena->has_failed |= error == -ENOMEM;
    arena_free(&candidates.arena);
}

void history_take_exchange(struct history *history, struct logged_shuffle *shuffle,
                           const char *words, const char *plan)
{
    struct arena *arena = &history->arena;
    exchange_parse(words, plan, arena, &shuffle->exchange);
    if (shuffle->wants_plan && (shuffle->node = arena_copy(arena, words, strlen(words))))
        shuffle->plan = arena_copy(arena, plan, strlen(plan));
    if (history->wants_readers)
        find_columns(shuffle, words, plan, arena);
}

static int read_log(struct history *history, const struct event_log *log)
{
    struct log_reading reading = {.log = log};
    struct task_survey survey;
    int error = survey_tasks(history, &reading, &survey);
    if (!error && !fits(history, &survey))
        return refuse(history, log, &survey);
    for (size_t i = 0; !error && i < history->shuffle_count; i++)
        sum_up(&history->shuffles[i]);
    if (reading.long_lines > 0)
        log_line(BFS_LOG_INFO, "%s: lines beyond the limit of %d MiB are passed over: %zu",
                 log->path, LOG_MAX_LINE >> 20, reading.long_lines);
    if (reading.is_cut_short && !log->is_in_progress)
        log_line(BFS_LOG_INFO, "%s is cut short", log->path);
    history->zone = survey.zone;
    if (!error)
        error = read_plans(history, &reading);
    if (!error && history->wants_readers)
        error = read_readers(history, &reading);
    if (!error && history->wants_stages)
        error = read_joins(history, &reading);
    if (error)
        return error;
    history->is_read = true;
    history->app_id = survey.app_id;
    history->app_name = survey.app_name;
    return history->arena.has_failed ? error_explain(-ENOMEM, "out of memory") : 0;
}

void history_reset(struct history *history)
{
    for (size_t i = 0; i < history->shuffle_count; i++) {
        struct logged_shuffle *shuffle = &history->shuffles[i];
        shuffle->stage = shuffle->accumulator = shuffle->execution = shuffle->all_maps = -1;
        shuffle->consumer.join = (struct consuming_join){.partner = -1, .output_rows = -1};
        shuffle->ties = (struct plan_ties){.exchange = -1, .partner = -1, .output_rows = -1};
    }
}

int history_read(struct history *history, struct event_logs *logs)
{
    history_reset(history);
    const struct event_log *log = logs->first;
    int error = log->next ? choose_log(history, logs, &log) : 0;
    if (!error && log)
        error = read_log(history, log);
    return error;
}
