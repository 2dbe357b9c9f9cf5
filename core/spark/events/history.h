/*
 * What an event log says of one application's shuffles. The log does not name shuffles. But a
 * map's id is that of its task attempt, the task's metrics have accumulators, and those of a
 * shuffle write belong to an Exchange in a query's plan.
 *
 * Memory grows with the maps that are asked about and with the longest line, not with the log.
 */
#pragma once

#include "spark/events/exchange.h"
#include "spark/events/log_files.h"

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

struct logged_shuffle {
    struct logged_map *maps;
    size_t map_count;
    bool wants_plan;
    int32_t id;
    bool is_unwanted; /* it only helps to pick the log */

    int64_t stage;
    bool knows_all_maps;
    int64_t accumulator;
    int64_t execution;
    const char *query;        /* or NULL */
    struct exchange exchange; /* all zeros if there is none, as for an RDD */
    const char *node, *plan;  /* with `wants_plan`: the Exchange's words and its plan, or NULL */
    const char *doubt;        /* why a running application names no Exchange, or NULL */
};

/* Set the fields above each gap, here and in the shuffles and maps, and zero the rest. */
struct history {
    const char *app; /* the id that the files have, or NULL */
    struct logged_shuffle *shuffles;
    size_t shuffle_count;
    struct live_app *live; /* their application if it runs, for facts.h; or NULL */

    bool is_read; /* their log was found, and could be read */
    const char *app_id;
    const char *app_name;
    struct arena arena; /* free it whatever the result */
};

/* A mount names an application that has no id after its process. That gives NULL, as NULL does. */
const char *logged_app_id(const char *app);

/* Picks the log of these maps, and fills in the rest. A failure raises an error. */
int history_read(struct history *history, struct event_logs *logs);
