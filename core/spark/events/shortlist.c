/*
 * Narrows a folder of logs to those that could be one application's. Reading every log for every
 * application would cost their product, so the logs are read once into sorted tables.
 */
#include "spark/events/passes.h"

#include "base/builder.h"
#include "base/error.h"
#include "spark/events/log_lines.h"

#include <errno.h>
#include <stdlib.h>

/* What leads to a log: its application's id, or else what one of its tasks wrote. */
struct log_clue {
    const char *app; /* "" if there is none */
    int64_t task;
    int64_t bytes;
    struct event_log *log;
};

struct pass {
    struct event_logs *logs;
    struct event_log *log;
    struct builder clues;
};

static int compare_clues(const void *first, const void *second)
{
    const struct log_clue *a = first;
    const struct log_clue *b = second;
    int order = ORDER(a->task, b->task);
    order = order ? order : ORDER(a->bytes, b->bytes);
    return order ? order : strcmp(a->app, b->app);
}

static void add_clue(struct pass *pass, const char *app, int64_t task, int64_t bytes)
{
    put_bytes(&pass->clues, &(struct log_clue){app, task, bytes, pass->log},
              sizeof(struct log_clue));
}

static int visit_head(void *context, struct bytes line)
{
    struct pass *pass = context;
    if (!event_is(line, "SparkListenerApplicationStart") &&
        !event_is(line, "SparkListenerTaskStart"))
        return 0;
    const char *app = event_string(line, "App ID", &pass->logs->arena);
    add_clue(pass, app ? app : "", 0, 0);
    return LOG_ENOUGH;
}

static int visit_task(void *context, struct bytes line)
{
    int64_t bytes =
        event_is(line, "SparkListenerTaskEnd") ? event_number(line, "Shuffle Bytes Written") : 0;
    if (bytes > 0)
        add_clue(context, "", event_number(line, "Task ID"), bytes);
    return 0;
}

static void fill_table(struct event_logs *logs, int (*visit)(void *context, struct bytes line),
                       struct log_table *table)
{
    struct pass pass = {.logs = logs};
    for (pass.log = logs->first; pass.log; pass.log = pass.log->next) {
        struct log_reading reading = {pass.log, visit, .context = &pass};
        struct error_catch caught = {.visit = NULL};
        error_catch(&caught);
        int error = pass.log->failure || pass.log->is_away ? 0 : log_read(&reading);
        error_release(&caught);
        if (error) {
            pass.log->failure =
                arena_copy(&logs->arena, caught.first.cause, strlen(caught.first.cause));
            pass.log->is_foreign = error == -EMEDIUMTYPE;
        }
    }
    logs->arena.has_failed |= pass.clues.has_failed;
    table->clues = (void *)arena_copy(&logs->arena, pass.clues.start, pass.clues.size);
    if (table->clues && pass.clues.size > 0) {
        table->count = pass.clues.size / sizeof *table->clues;
        qsort(table->clues, table->count, sizeof *table->clues, compare_clues);
    }
    builder_free(&pass.clues);
}

struct list {
    size_t number;
    const struct event_log *first;
    const struct event_log **end;
};

static void list_log(struct list *list, struct event_log *log)
{
    if (log->failure || log->is_away || log->last_list == list->number)
        return;
    log->last_list = list->number;
    log->next_listed = NULL;
    *list->end = log;
    list->end = &log->next_listed;
}

static void list_matches(struct list *list, const struct log_table *table, struct log_clue wanted)
{
    if (table->count == 0)
        return;
    const struct log_clue *at =
        bsearch(&wanted, table->clues, table->count, sizeof wanted, compare_clues);
    while (at && at > table->clues && compare_clues(at - 1, &wanted) == 0)
        at--;
    for (; at && at < table->clues + table->count && compare_clues(at, &wanted) == 0; at++)
        list_log(list, at->log);
}

/* Returns false if no map has a size to go by. */
static bool list_writers(struct list *list, struct event_logs *logs, const struct history *history)
{
    bool has_size = false;
    if (!logs->by_output.clues)
        fill_table(logs, visit_task, &logs->by_output);
    for (size_t i = 0; i < history->shuffle_count; i++) {
        const struct logged_shuffle *shuffle = &history->shuffles[i];
        for (const struct logged_map *map = shuffle->maps; map < shuffle->maps + shuffle->map_count;
             map++) {
            has_size |= map->bytes > 0 && map->bytes != UINT64_MAX;
            list_matches(list, &logs->by_output,
                         (struct log_clue){"", map->id, .bytes = (int64_t)map->bytes});
        }
    }
    return has_size;
}

const struct event_log *shortlist_logs(struct event_logs *logs, const struct history *history)
{
    struct list list = {++logs->lists, .end = &list.first};
    if (!logs->by_app.clues)
        fill_table(logs, visit_head, &logs->by_app);
    if (history->app) {
        list_matches(&list, &logs->by_app, (struct log_clue){.app = history->app});
        list_matches(&list, &logs->by_app, (struct log_clue){.app = ""});
        return list.first;
    }
    /* The table of tasks takes each log to its end, which a single search does not need. */
    if (list.number == 1 || !list_writers(&list, logs, history))
        for (struct event_log *log = logs->first; log; log = log->next)
            list_log(&list, log);
    return list.first;
}
