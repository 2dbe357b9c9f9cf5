/* The searches of one log for the node that made an RDD or a broadcast. */
#pragma once

#include "spark/events/log_lines.h"
#include "spark/events/logged_columns.h"
#include "spark/events/plan_columns.h"

/* Set the fields above the gap, and zero the rest. To end it, free the candidates' arena. */
struct origin {
    const struct block_clues *block; /* its `app` is an id, or NULL */
    const struct event_log *log;
    bool wants_end; /* reads on for `ended_ms` */

    const char *app_id;                      /* or NULL */
    int64_t started_ms, latest_ms, ended_ms; /* of the application; zero if they were not seen */
    bool has_block;                          /* nothing says that it cannot have made the block */
    const char *doubt;                       /* why the candidates prove nothing, or NULL */
    struct candidates candidates;
};

/* For the searches. Notes the application's id and times. Returns false if it has another id. */
bool origin_follow(struct origin *origin, struct bytes line);

/* The tree of an event that has a plan, in the arena; or NULL. */
const struct plan_node *event_plan(struct bytes line, struct arena *arena);

/* The SQL execution that a job's start names, or -1. */
int64_t job_execution(struct bytes line);

/* Both fail as log_read() does. */
int find_rdd_origin(struct origin *origin);
int find_broadcast_origin(struct origin *origin);
