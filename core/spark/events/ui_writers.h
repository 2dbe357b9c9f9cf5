/*
 * The nodes of a query that write shuffles, with what the UI shows of each. Once the query has
 * ended, its graph has their metrics. Until then there is only the plan's text, in which adaptive
 * execution notes the rows of each stage that has finished.
 */
#pragma once

#include "spark/events/ui.h"

enum {
    MOST_WRITERS = 400 /* of one query; and as many stages */
};

enum writer_state {
    WRITER_RAN,      /* in this query, for sure */
    WRITER_CACHED,   /* it ran, but in a cached plan, and so perhaps in an earlier query */
    WRITER_STAGED,   /* adaptive execution has started it, or will once its subqueries end */
    WRITER_UNSTAGED, /* in a subquery or a cached plan, whose text lags */
    WRITER_FIXED,    /* it has no job of its own: a limit, or an Exchange that is not adaptive */
};

/* What a rounded number stands for. All zeros is any number. */
struct span {
    int64_t least, most;
};

struct writer {
    const struct plan_node *node; /* NULL if the text and the graph do not match there */
    enum writer_state state;
    int64_t stage; /* that a metric names, or -1 */
    struct span records, bytes;
    struct writer *above; /* the nearest that ran and needs its rows, or NULL */
};

struct writers {
    struct writer all[MOST_WRITERS];
    size_t count;
    bool are_too_many;
    bool have_metrics;
    bool scan_rdd; /* whose own shuffles are in no plan */
};

/* `writers` starts as all zeros. The query must have a root. Its arena notes a lack of memory. */
void writers_find(struct ui_query *query, struct writers *writers);
