/* Finds Spark's event logs: a file, a rolling folder eventlog_v2_APP, or the folder above many. */
#ifndef BLOCKFS_SPARK_EVENTS_LOG_FILES_H
#define BLOCKFS_SPARK_EVENTS_LOG_FILES_H

#include "base/arena.h"
#include "base/reporter.h"

struct event_log {
    struct event_log *next;
    const char *path;
    const char **files; /* in the order of their events */
    size_t file_count;
    bool is_in_progress;
};

/* All zeros is empty. To end it, free the arena. */
struct event_logs {
    const char *path;
    struct event_log *first;
    struct arena arena;
};

/* It reads only names. `path` is borrowed. A failure has been reported. */
int event_logs_find(const char *path, const struct reporter *reporter, struct event_logs *logs);

#endif
