/* What a query does with the rows of a shuffle: the first operator above it that needs their order.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum consumer_kind {
    CONSUMER_UNKNOWN, /* an RDD that is not joined has no plan; or operators of several kinds read
                         it */
    CONSUMER_JOIN,
    CONSUMER_AGGREGATE, /* DISTINCT and dropDuplicates() too */
    CONSUMER_WINDOW,
    CONSUMER_SORT,     /* of the whole result */
    CONSUMER_STATEFUL, /* a stream's aggregate, deduplication or function with state */
    CONSUMER_GROUPS,   /* a function that gets each key's rows, as applyInPandas() or mapGroups() */
    CONSUMER_LIMIT,
    CONSUMER_WRITE,
    CONSUMER_REPARTITION, /* the user asked for it, and none of the above follows */
};

enum join_type {
    JOIN_UNKNOWN,
    JOIN_INNER,
    JOIN_LEFT_OUTER,
    JOIN_RIGHT_OUTER,
    JOIN_FULL_OUTER,
    JOIN_LEFT_SEMI, /* an existence join too; neither gives more rows than its left side has */
    JOIN_LEFT_ANTI,
};

struct consuming_join {
    enum join_type type;
    bool is_right;      /* this shuffle's side. A shuffle that is joined with itself is the left. */
    bool has_condition; /* beyond equal keys, so that it may give fewer rows than they promise */
    bool is_broadcast;  /* adaptive execution made it so, after the shuffle was written */
    bool is_stateful;   /* of two streams */

    /*
     * The id of the shuffle on the other side, which may be this one. It is -1 if that is not in
     * the history, or if on either side rows are dropped or merged between the shuffle and the
     * join.
     */
    int32_t partner;
    int64_t output_rows; /* as Spark counted them, or -1 */
    int64_t input_rows;  /* of both sides, if it is one of the history's `joins`; or else zero */
};

struct consumer {
    enum consumer_kind kind;
    struct consuming_join join; /* of CONSUMER_JOIN */
    bool has_growing_buffers;   /* an aggregate keeps its rows' values, as collect_list() does */
    bool collects;              /* its result holds them all, too */
    bool has_exact_percentile;  /* or a median */
    bool is_requested;          /* by repartition(), DISTRIBUTE BY or a hint */
    bool is_by_number;          /* that request gives the number of partitions */
    bool is_rebalanced;         /* that request is the hint REBALANCE */

    /* How adaptive execution read it. */
    bool is_split;        /* several tasks shared a large reducer */
    bool is_read_locally; /* each task read a map's output, so reducers' sizes did not matter */
};
