/*
 * What an event log says of one application's shuffles. The log does not name shuffles. But a
 * map's id is that of its task attempt, the task's metrics have accumulators, and those of a
 * shuffle write belong to an Exchange in a query's plan.
 *
 * Memory grows with the maps that are asked about, with the tasks that read them and with the
 * longest line. Of the rest of the log, it keeps only a `struct logged_stage` for each stage,
 * and for a while the operators' counts of rows.
 */
#pragma once

#include "spark/events/consumer.h"
#include "spark/events/exchange.h"
#include "spark/events/log_files.h"
#include "spark/sql/columns.h"

#include <stdint.h>

/* Numbers that the log does not give are -1. */
struct logged_task {
    int64_t stage;
    int64_t partition;
    int64_t accumulator; /* of its Exchange's "shuffle bytes written" */
    bool has_succeeded;
    bool has_other_output; /* it is no map, or wrote another number of bytes */
    bool is_timely;        /* the file changed while it ran */
};

struct logged_map {
    int64_t id;
    uint64_t bytes; /* of its data file, or UINT64_MAX if that is not known */
    int64_t modified_ms;

    struct logged_task task;
    bool is_replaced; /* another of these maps computed its partition again */
};

/* A stage that read a shuffle, with all its attempts. Its figures cover all that it read. */
struct logged_reader {
    int64_t stage;
    int64_t tasks;
    double slowest_seconds; /* a task that has failed, or still runs, counts too */
    double median_seconds;  /* of those that succeeded */
    int64_t spilled_bytes;  /* on disk */
    int64_t cores;          /* of all executors, or 0 if that is not known */
    bool is_running;
};

/* How a plan refers to what a consumer names. Numbers that it does not give are -1. */
struct plan_ties {
    int64_t exchange;    /* its accumulator in a log, and its "plan_id" in the UI */
    int64_t partner;     /* the same, of the Exchange on the other side of its join */
    int64_t output_rows; /* the accumulator of that join's metric */
    size_t plan;         /* that these come from, or zero */
};

struct logged_shuffle {
    struct logged_map *maps;
    size_t map_count;
    int32_t id;
    bool wants_plan;
    bool is_unwanted; /* it only helps to pick the log */

    bool knows_all_maps;
    int64_t stage;
    int64_t accumulator;
    int64_t execution;
    const char *query;        /* or NULL */
    struct exchange exchange; /* all zeros if there is none, as for an RDD */
    const char *node, *plan;  /* with `wants_plan`: the Exchange's words and its plan, or NULL */
    const char *doubt;        /* why a running application names no Exchange, or NULL */

    /* These need the history's `wants_readers`. */
    struct logged_reader *readers; /* by stage */
    size_t reader_count;
    int64_t all_maps;             /* that the shuffle has on all nodes, or -1 */
    const char *job;              /* its job's description, or else its stage's name; or NULL */
    struct known_columns columns; /* a count of zero if they are not known */
    struct consumer consumer;
    struct plan_ties ties;
};

/* A stage that has run, or runs. One that Spark skipped is not listed. */
struct logged_stage {
    int32_t id;
    bool reads_shuffle; /* any, also one that is not in the history */
    bool wrote_shuffle; /* with at least one byte, and not just to replace lost maps */
    const char *query;  /* its query's or its job's description, or else its name; or NULL */

    /* The UI is asked for the slowest and the median of only a few. The rest have zeros. */
    struct logged_reader times;
};

enum {
    JOIN_MANY_ROWS = 100000
};

/* A join on equal keys that put out at least JOIN_MANY_ROWS, and more than it took in. */
struct logged_join {
    int64_t stage;
    int64_t accumulator;             /* of its output */
    int64_t input_rows, output_rows; /* the first is of both sides */
    const char *keys;                /* such as "zip = zip" */
    bool is_told;                    /* for the history's user */
};

/* Set the fields above each gap, here and in the shuffles and maps, and zero the rest. */
struct history {
    const char *app; /* the id that the files have, or NULL */
    struct logged_shuffle *shuffles;
    size_t shuffle_count;
    struct live_app *live; /* their application if it runs, for facts.h; or NULL */
    bool wants_readers;    /* which takes the whole log, or more requests to the UI */
    bool wants_stages;     /* with `wants_readers`: joins, and the times of the UI's stages */
    long asked_stage;      /* with `wants_stages`: the only one to time; or -1 for the busiest */

    bool is_read; /* their log was found, and could be read */
    const char *app_id;
    const char *app_name;
    const char *zone;            /* of its sessions, unless they set their own; or NULL */
    struct logged_stage *stages; /* by id, with `wants_readers` */
    size_t stage_count;
    struct logged_join *joins; /* only from a log */
    size_t join_count;
    struct arena arena; /* free it whatever the result */
};

/* A mount names an application that has no id after its process. That gives NULL, as NULL does. */
const char *logged_app_id(const char *app);

/* Sets what the shuffles have below their gap to "not known". */
void history_reset(struct history *history);

/* Picks the log of these maps, and fills in the rest. A failure raises an error. */
int history_read(struct history *history, struct event_logs *logs);
