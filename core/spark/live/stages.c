#include "spark/live/stages.h"

#include "base/error.h"
#include "spark/formats/index.h"
#include "spark/live/replies.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    TASKS_AT_ONCE = 2000,
    MOST_TASKS = 4 << 20
};

struct task_size {
    int64_t task;
    uint64_t bytes;
};

/* ---- Tasks ---- */

static int add_task(const json_t *task, void *sizes)
{
    const json_t *written =
        json_object_get(json_object_get(task, "taskMetrics"), "shuffleWriteMetrics");
    put_bytes(sizes,
              &(struct task_size){field_number(task, "taskId"),
                                  (uint64_t)field_number(written, "bytesWritten")},
              sizeof(struct task_size));
    return 0;
}

static int read_tasks(struct live_app *app, const struct map_stage *stage, size_t most,
                      struct builder *sizes)
{
    size_t page = most < TASKS_AT_ONCE ? most : TASKS_AT_ONCE;
    int error = 0;
    for (size_t offset = 0;
         !error && offset < most && sizes->size == offset * sizeof(struct task_size);
         offset += page) {
        char path[160];
        snprintf(path, sizeof path,
                 "stages/%" PRId64 "/%" PRId64 "/taskList?status=success&offset=%zu&length=%zu",
                 stage->id, stage->attempt, offset, page);
        error = rest_visit(&app->rest, path, NULL, add_task, sizes);
    }
    if (!error && sizes->has_failed)
        return error_explain(-ENOMEM, "out of memory");
    return error == -ENOENT ? 0 : error;
}

/*
 * Gives the sizes of at most `most` of the stage's tasks, in a JSON string that the caller frees.
 * Once the stage is over they cannot change, and are remembered.
 */
static int tasks_of(struct live_app *app, const struct map_stage *stage, size_t most,
                    json_t **tasks)
{
    char key[80];
    snprintf(key, sizeof key, "%" PRId64 "/%" PRId64 "/%zu", stage->id, stage->attempt, most);
    if ((*tasks = json_incref(json_object_get(app->map_stages, key))))
        return 0;
    struct builder sizes = {.start = NULL};
    int error = read_tasks(app, stage, most, &sizes);
    *tasks = json_stringn_nocheck(sizes.size ? (const char *)sizes.start : "", sizes.size);
    builder_free(&sizes);
    if (!error && stage->is_over)
        json_object_set(app->map_stages, key, *tasks);
    return error;
}

static size_t task_count(const json_t *tasks)
{
    return json_string_length(tasks) / sizeof(struct task_size);
}

static struct task_size task_at(const json_t *tasks, size_t index)
{
    struct task_size size;
    memcpy(&size, json_string_value(tasks) + (index * sizeof size), sizeof size);
    return size;
}

/* ---- Stages ---- */

struct stage_search {
    struct builder all;
    bool has_first;
};

static int add_stage(const json_t *stage, void *context)
{
    struct stage_search *search = context;
    struct map_stage found = {
        .id = field_number(stage, "stageId"),
        .attempt = field_number(stage, "attemptId"),
        .tasks = field_number(stage, "numTasks"),
        .is_over = strcmp(field_text(stage, "status"), "ACTIVE") != 0,
    };
    if (field_number(stage, "shuffleWriteRecords") > 0 &&
        field_number(stage, "numCompleteTasks") > 0)
        put_bytes(&search->all, &found, sizeof found);
    search->has_first |= found.id == 0;
    return 0;
}

static int compare_newest_first(const void *a, const void *b)
{
    return ORDER(((const struct map_stage *)b)->id, ((const struct map_stage *)a)->id);
}

/* What is remembered of stages that the UI has dropped would otherwise grow for ever. */
static void forget_older_stages(struct live_app *app, int64_t oldest)
{
    const char *key;
    json_t *tasks;
    void *next;
    json_object_foreach_safe(app->map_stages, next, key, tasks) if (strtoll(key, NULL, 10) < oldest)
        json_object_del(app->map_stages, key);
}

int stages_list(struct live_app *app, struct map_stages *stages)
{
    struct stage_search search = {.has_first = false};
    int error = rest_visit(&app->rest, "stages", NULL, add_stage, &search);
    *stages = (struct map_stages){(struct map_stage *)search.all.start,
                                  search.all.size / sizeof *stages->all, !search.has_first};
    if (search.all.has_failed)
        return error_explain(-ENOMEM, "out of memory");
    if (error || stages->count == 0)
        return error;
    qsort(stages->all, stages->count, sizeof *stages->all, compare_newest_first);
    forget_older_stages(app, stages->all[stages->count - 1].id);
    for (struct map_stage *stage = stages->all; !error && stage < stages->all + stages->count;
         stage++) {
        json_auto_t *tasks = NULL;
        error = tasks_of(app, stage, 1, &tasks);
        stage->some_task = task_count(tasks) > 0 ? task_at(tasks, 0).task : -1;
    }
    return error;
}

/* ---- Matching ---- */

struct map_by_id {
    int64_t id;
    struct live_map *map;
};

static int compare_ids(const void *a, const void *b)
{
    return ORDER(((const struct map_by_id *)a)->id, ((const struct map_by_id *)b)->id);
}

static struct live_map *find_map(const struct map_by_id *sorted, size_t count, int64_t id)
{
    const struct map_by_id *found =
        bsearch(&(struct map_by_id){.id = id}, sorted, count, sizeof *sorted, compare_ids);
    return found ? found->map : NULL;
}

static int take_sizes(struct live_app *app, const struct map_stage *stage,
                      const struct map_by_id *sorted, size_t count)
{
    json_auto_t *tasks = NULL;
    int error = tasks_of(app, stage, MOST_TASKS, &tasks);
    for (size_t i = 0; i < task_count(tasks); i++) {
        struct live_map *map = find_map(sorted, count, task_at(tasks, i).task);
        if (map) {
            map->size = task_at(tasks, i).bytes;
            map->is_size_exact = true;
        }
    }
    return error;
}

int stages_match(struct live_app *app, struct map_stages *stages, struct live_shuffle *shuffle)
{
    if (app->has_old_map_ids)
        return 0;
    struct map_by_id *sorted = calloc(shuffle->map_count + 1, sizeof *sorted);
    if (!sorted)
        return error_explain(-ENOMEM, "out of memory");
    for (size_t i = 0; i < shuffle->map_count; i++)
        sorted[i] = (struct map_by_id){shuffle->maps[i].id, &shuffle->maps[i]};
    qsort(sorted, shuffle->map_count, sizeof *sorted, compare_ids);
    int error = 0;
    for (struct map_stage *stage = stages->all; !error && stage < stages->all + stages->count;
         stage++) {
        if (!find_map(sorted, shuffle->map_count, stage->some_task))
            continue;
        stage->is_matched = true;
        shuffle->stage = stage->id;
        error = take_sizes(app, stage, sorted, shuffle->map_count);
    }
    free(sorted);
    return error;
}

/* ---- The number of reducers ---- */

struct reducer_count {
    const struct live_shuffle *shuffle;
    uint32_t found;
    bool is_ambiguous;
};

static void consider(struct reducer_count *count, int64_t reducers)
{
    const struct live_shuffle *shuffle = count->shuffle;
    bool has_evidence = false;
    if (reducers <= 0 || (uint64_t)reducers > INDEX_MAX_PARTS || reducers == count->found)
        return;
    for (size_t i = 0; i < shuffle->map_count; i++) {
        if (!map_may_have_reducers(&shuffle->maps[i], (uint32_t)reducers))
            return;
        has_evidence |= shuffle->maps[i].is_size_exact;
    }
    count->is_ambiguous |= count->found > 0 || !has_evidence;
    count->found = (uint32_t)reducers;
}

static int consider_stage(const json_t *stage, void *count)
{
    consider(count, field_number(stage, "numTasks"));
    return 0;
}

/* The UI groups the digits. */
static int64_t grouped_number(const char *text)
{
    int64_t number = 0;
    for (; *text && number < INT32_MAX; text++)
        number = isdigit((unsigned char)*text) ? (10 * number) + (*text - '0') : number;
    return number;
}

static int consider_query(const json_t *query, void *count)
{
    size_t i;
    size_t j;
    const json_t *node;
    const json_t *metric;
    json_array_foreach(json_object_get(query, "nodes"), i, node)
        json_array_foreach(json_object_get(node, "metrics"), j, metric)
            if (strcmp(field_text(metric, "name"), "number of partitions") == 0)
                consider(count, grouped_number(field_text(metric, "value")));
    return 0;
}

/* It is the number of an Exchange's partitions, or for an RDD that of the reading stage's tasks. */
int stages_count_reducers(struct live_app *app, struct live_shuffle *shuffle)
{
    struct reducer_count count = {.shuffle = shuffle};
    int error = rest_visit(&app->rest, "sql?planDescription=false&length=100000", NULL,
                           consider_query, &count);
    if (!error || error == -ENOENT)
        error = rest_visit(&app->rest, "stages", NULL, consider_stage, &count);
    shuffle->reducers = count.is_ambiguous ? 0 : count.found;
    return error;
}
