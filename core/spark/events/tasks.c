#include "base/builder.h"
#include "base/error.h"
#include "spark/events/passes.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    ENOUGH_DISAGREEMENT = 100
};

struct sought {
    int64_t id;
    struct logged_map *map;
};

struct pass {
    struct history *history;
    struct task_survey *survey;
    struct sought *maps; /* by id */
    size_t count;
    size_t ended;
    int64_t last_task; /* the highest id so far */
    bool has_app_ended;
};

static int compare_sought(const void *first, const void *second)
{
    return ORDER(((const struct sought *)first)->id, ((const struct sought *)second)->id);
}

static bool has_string(struct bytes line, const char *key, const char *quoted)
{
    return bytes_start_with(event_field(line, key), bytes_of(quoted));
}

/* {"ID":7,"Name":"shuffle bytes written",...} is one of the task's accumulables. */
static int64_t accumulator_of(struct bytes line)
{
    static const char name[] = "\"shuffle bytes written\"";
    const uint8_t *at = memmem(line.start, line.size, name, sizeof name - 1);
    const uint8_t *object = at ? memrchr(line.start, '{', (size_t)(at - line.start)) : NULL;
    return object ? event_number((struct bytes){object, (size_t)(at - object)}, "ID") : -1;
}

static void take_success(struct pass *pass, struct logged_map *map, struct bytes line)
{
    struct logged_task *task = &map->task;
    int64_t written = event_number(line, "Shuffle Bytes Written");
    if (written < 0) /* The line is not whole yet. */
        return;
    task->has_succeeded = true;
    bool is_map = has_string(line, "Task Type", "\"ShuffleMapTask\"");
    bool ran_then = event_number(line, "Launch Time") - CLOCK_SLACK_MS <= map->modified_ms &&
                    event_number(line, "Finish Time") >= map->modified_ms - CLOCK_SLACK_MS;
    task->has_other_output =
        !is_map || (map->bytes != UINT64_MAX && map->bytes != (uint64_t)written);
    task->accumulator = accumulator_of(line);
    task->is_timely = !task->has_other_output && ran_then;
    /* A task that merges spills corrects its count afterwards, and may not arrive at the size. */
    bool is_excused = is_map && (ran_then || event_number(line, "Disk Bytes Spilled") > 0);
    pass->survey->unexcused += task->has_other_output && !is_excused;
    pass->survey->agreeing += !task->has_other_output;
    pass->survey->disagreeing += task->has_other_output;
    pass->survey->timely += task->is_timely;
    pass->ended++;
}

static void take_task(struct pass *pass, struct bytes line, bool is_end)
{
    struct sought wanted = {.id = event_number(line, "Task ID")};
    pass->last_task = MAX(pass->last_task, wanted.id);
    const struct sought *at = bsearch(&wanted, pass->maps, pass->count, sizeof *at, compare_sought);
    while (at && at > pass->maps && at[-1].id == wanted.id)
        at--;
    for (; at && at < pass->maps + pass->count && at->id == wanted.id; at++) {
        struct logged_task *task = &at->map->task;
        if (task->stage < 0 || task->partition < 0) {
            task->stage = event_number(line, "Stage ID");
            task->partition = event_number(line, "Partition ID");
        }
        if (is_end && !task->has_succeeded && has_string(line, "Reason", "\"Success\""))
            take_success(pass, at->map, line);
    }
}

static int visit(void *context, struct bytes line)
{
    struct pass *pass = context;
    struct task_survey *survey = pass->survey;
    const char *app = pass->history->app;
    bool is_end = event_is(line, "SparkListenerTaskEnd");
    if (is_end || event_is(line, "SparkListenerTaskStart")) {
        take_task(pass, line, is_end);
    } else if (event_is(line, "SparkListenerEnvironmentUpdate")) {
        survey->has_old_map_ids = has_string(line, "spark.shuffle.useOldFetchProtocol", "\"true\"");
        survey->zone = event_string(line, SESSION_ZONE, &pass->history->arena);
        if (!survey->zone)
            survey->zone = event_string(line, "user.timezone", &pass->history->arena);
    } else if (event_is(line, "SparkListenerApplicationEnd")) {
        pass->has_app_ended = true;
    } else if (!survey->app_id && event_is(line, "SparkListenerApplicationStart")) {
        survey->app_id = event_string(line, "App ID", &pass->history->arena);
        survey->app_name = event_string(line, "App Name", &pass->history->arena);
        if (app && survey->app_id && strcmp(app, survey->app_id) != 0)
            return LOG_ENOUGH;
    }
    bool is_foreign = survey->disagreeing > survey->agreeing + ENOUGH_DISAGREEMENT;
    return pass->ended == pass->count || is_foreign ? LOG_ENOUGH : 0;
}

int survey_tasks(struct history *history, struct log_reading *reading, struct task_survey *survey)
{
    struct builder maps = {.start = NULL};
    builder_grow(&maps, 1);
    for (size_t i = 0; i < history->shuffle_count; i++) {
        const struct logged_shuffle *shuffle = &history->shuffles[i];
        for (struct logged_map *map = shuffle->maps; map < shuffle->maps + shuffle->map_count;
             map++) {
            map->task = (struct logged_task){.stage = -1, .partition = -1, .accumulator = -1};
            put_bytes(&maps, &(struct sought){map->id, map}, sizeof(struct sought));
        }
    }
    *survey = (struct task_survey){.app_id = NULL};
    struct pass pass = {history, survey, (struct sought *)maps.start,
                        .count = maps.size / sizeof *pass.maps};
    int error = maps.has_failed ? error_explain(-ENOMEM, "out of memory") : 0;
    if (!maps.has_failed) {
        qsort(pass.maps, pass.count, sizeof *pass.maps, compare_sought);
        reading->visit = visit;
        reading->context = &pass;
        error = log_read(reading);
        survey->ends_too_early = pass.has_app_ended && !reading->log->is_compacted &&
                                 pass.count > 0 && pass.maps[pass.count - 1].id > pass.last_task;
    }
    builder_free(&maps);
    return error;
}
