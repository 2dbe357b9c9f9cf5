/* The times of a stage's tasks. A large stage is asked for only three, to spare the driver. */
#include "base/error.h"
#include "spark/events/task_times.h"
#include "spark/events/ui.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

enum {
    MOST_LISTED_TASKS = 256,
    MOST_ATTEMPTS = 8 /* the newest; Spark gives a stage up after four in a row */
};

static int add_slow_task(const json_t *task, void *times)
{
    const char *message = field_text(task, "errorMessage");
    if (!strstr(message, "FetchFailed") && !strstr(message, LOST_TO_SPECULATION))
        task_times_add(times, field_number(task, "duration"));
    return 0;
}

static int add_task(const json_t *task, void *times)
{
    if (strcmp(field_text(task, "status"), "SUCCESS") == 0)
        task_times_add_success(times, field_number(task, "duration"));
    return add_slow_task(task, times);
}

static int ask(struct ui *ui, int64_t attempt, const char *query, live_visitor *add,
               struct task_times *times)
{
    char path[160];
    snprintf(path, sizeof path, "stages/%" PRId64 "/%" PRId64 "/taskList?%s", times->reader.stage,
             attempt, query);
    int error = live_visit(ui->app, path, NULL, add, times);
    return error == -ENOENT ? 0 : error;
}

static int time_attempt(struct ui *ui, const struct ui_tasks *tasks, int64_t attempt,
                        struct task_times *times)
{
    char query[80];
    if (tasks->reader.tasks <= MOST_LISTED_TASKS) { /* Some may have run more than once. */
        snprintf(query, sizeof query, "length=%d", 4 * MOST_LISTED_TASKS);
        return ask(ui, attempt, query, add_task, times);
    }
    snprintf(query, sizeof query, "status=success&sortBy=runtime&offset=%" PRId64 "&length=1",
             tasks->successes / 2);
    int error = ask(ui, attempt, query, add_task, times);
    if (!error)
        error = ask(ui, attempt, "sortBy=-runtime&length=1", add_slow_task, times);
    /* A task that runs reports its time only now and then. The first has run the longest. */
    if (!error && tasks->reader.is_running)
        error = ask(ui, attempt, "status=running&length=1", add_slow_task, times);
    return error;
}

static int add_cores(const json_t *executor, void *sum)
{
    int64_t cores = field_number(executor, "totalCores");
    *(int64_t *)sum += MIN(MAX(cores, 0), UINT16_MAX);
    return 0;
}

static int count_cores(struct ui *ui)
{
    int error = ui->cores > 0 ? 0 : live_visit(ui->app, "executors", NULL, add_cores, &ui->cores);
    return error == -ENOENT ? 0 : error;
}

int ui_time_tasks(struct ui *ui, struct ui_tasks *tasks)
{
    struct task_times times = {.reader = tasks->reader};
    int error = count_cores(ui);
    times.reader.cores = ui->cores;
    for (int64_t back = 0; !error && back <= MIN(tasks->last_attempt, MOST_ATTEMPTS - 1); back++)
        error = time_attempt(ui, tasks, tasks->last_attempt - back, &times);
    if (!task_times_settle(&times) && !error)
        error = error_explain(-ENOMEM, "out of memory");
    tasks->reader = times.reader;
    return error;
}
