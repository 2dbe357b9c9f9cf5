/*
 * Finds a shuffle's consumer. An event log has a plan as JSON and the UI has it as text, so each is
 * first made into a tree of steps.
 */
#pragma once

#include "spark/events/history.h"
#include "spark/events/plan_text.h"

struct plan_step {
    struct bytes name;            /* its first word, such as "SortMergeJoin" */
    struct bytes arguments;       /* what Spark prints after that */
    const struct plan_node *node; /* if it comes from a plan's text */
    int64_t exchange;             /* as in `struct plan_ties`, if it writes a shuffle; or -1 */
    int64_t output_rows;          /* the accumulator of that metric, or -1 */
    struct plan_step *parent, *child, *sibling;
};

/* Makes a step the next child of `parent`, after `previous`. Either may be NULL, as may the result.
 */
struct plan_step *plan_step_add(struct plan_step *parent, struct plan_step *previous,
                                struct bytes name, struct arena *arena);

/*
 * Notes what consumes the rows of `exchange`, which is a place of the shuffle's Exchange in a whole
 * tree. A reused Exchange has several places, and the shuffle keeps what they have in common. A
 * call with another `plan`, which is any positive number, starts afresh.
 */
void consumer_note(struct logged_shuffle *shuffle, const struct plan_step *exchange, size_t plan);

/* Sets each join's `partner`, once all consumers are noted. */
void consumers_pair(struct history *history);
