/* The passes that fill in a history: over all logs for a shortlist, then over one. */
#pragma once

#include "spark/events/history.h"
#include "spark/events/log_lines.h"

#define SESSION_ZONE "spark.sql.session.timeZone"

enum {
    CLOCK_SLACK_MS = 1000 /* archives keep whole seconds */
};

/* The strings are in the history's arena, or NULL. */
struct task_survey {
    const char *app_id;
    const char *app_name;
    const char *zone;
    bool has_old_map_ids; /* they are partitions' numbers, not tasks' */
    size_t agreeing;      /* maps whose task wrote as many bytes as they have */
    size_t disagreeing;
    size_t unexcused; /* those of `disagreeing` whose task cannot just have miscounted */
    size_t timely;
    bool ends_too_early; /* the application ended before it reached the id of some map */
};

/*
 * Sets each map's `task`. It stops as soon as all are known, or the log is plainly another
 * application's. Set the reading's `log` first. Fails as log_read() does.
 */
int survey_tasks(struct history *history, struct log_reading *reading, struct task_survey *survey);

/*
 * Goes from each shuffle's accumulator to its Exchange and its query, and sets `execution`,
 * `exchange`, `query` and `consumer` where the log has them. Fails as log_read() does.
 */
int read_plans(struct history *history, struct log_reading *reading);

/*
 * Sets the history's `stages`, and each shuffle's `readers`, `all_maps` and `job`, and the rows of
 * its join. It follows read_plans(), and fails as log_read() does.
 */
int read_readers(struct history *history, struct log_reading *reading);

/* Sets the history's `joins`. It follows read_plans(), and fails as log_read() does. */
int read_joins(struct history *history, struct log_reading *reading);

/* Sets what follows from the words of the shuffle's Exchange and the text of its plan. */
void history_take_exchange(struct history *history, struct logged_shuffle *shuffle,
                           const char *words, const char *plan);

/*
 * Returns the first of the logs that could be the application's, or NULL. They are linked by
 * `next_listed` until the next call. A log that cannot be read is not listed, and gets a `failure`.
 * A lack of memory is left in the logs' arena.
 */
const struct event_log *shortlist_logs(struct event_logs *logs, const struct history *history);
