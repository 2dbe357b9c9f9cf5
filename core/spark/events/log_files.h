/* Finds Spark's event logs: a file, a rolling folder eventlog_v2_APP, or the folder above many. */
#pragma once

#include "base/arena.h"
#include "base/builder.h"

struct event_log {
    struct event_log *next;
    const char *path;
    const char **files; /* in the order of their events */
    size_t file_count;
    bool is_away; /* in a remote store, until event_logs_fetch() takes it for a candidate */
    bool is_in_progress;
    bool is_compacted; /* the history server has dropped the tasks of finished jobs */

    /* shortlist.c writes these. */
    const char *failure; /* why it cannot be read, or NULL */
    bool is_foreign;     /* it is no event log at all */
    size_t last_list;
    const struct event_log *next_listed;
};

struct log_table {
    struct log_clue *clues; /* sorted; NULL until they are needed */
    size_t count;
};

/* All zeros is empty. To end it, free the arena. */
struct event_logs {
    const char *path;
    struct event_log *first;
    struct arena arena;
    bool has_noted_failures;

    /* shortlist.c writes these. */
    struct log_table by_app, by_output;
    size_t lists;
};

/* It reads only names. `location` is a path or a URL. A failure raises an error. */
int event_logs_find(const char *location, struct event_logs *logs);

/*
 * Before a search among many logs: fetches the remote ones that are named for `app`, or all if none
 * is, or if it is NULL. A failure raises an error.
 */
int event_logs_fetch(struct event_logs *logs, const char *app);

/* Appends the log's files, for io_prefetch(). */
void event_log_want(const struct event_log *log, struct builder *paths);
