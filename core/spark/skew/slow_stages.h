/*
 * What Spark's own figures say of stages for which no shuffle speaks: because they read none, or
 * because its files are gone.
 */
#pragma once

#include "spark/skew/diagnosis.h"

/* A stage that is shown on its own. All of it lives in its history's arena. */
struct stage_finding {
    const struct history *history;
    const struct logged_stage *stage;
    const struct logged_join *join;       /* that multiplies, or NULL */
    const struct logged_shuffle *written; /* by this stage, if another has read it; or NULL */
    double lost_seconds;
    size_t repeats; /* a stream's other batches with this join */
    struct stage_finding *next;
};

/* Notes that a shuffle's diagnosis tells of the join that reads it, if it does. */
void slow_stages_note_told(struct history *history, const struct logged_shuffle *logged,
                           const struct diagnosis *diagnosis);

/*
 * Adds the joins that multiply and are not told, and keeps the list in order of cost. A `stage`
 * that is not negative picks that one, which is then also added if it reads none of the shuffles.
 * Returns false without memory.
 */
bool slow_stages_find(struct history *history, long stage, struct stage_finding **list);

enum {
    MOST_SUSPECTS = 2
};

/* Shuffles that were written, but of which no map was found. All zeros has none. */
struct unseen {
    size_t shuffles;
    struct logged_reader suspects[MOST_SUSPECTS]; /* the most uneven of their readers */
    size_t suspect_count;
};

/* Adds those of one application. Returns false without memory. */
bool unseen_add(struct unseen *unseen, const struct history *history);
