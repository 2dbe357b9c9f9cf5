/*
 * Why the stage that reads a shuffle is slow, what that costs, and what helps. A cause is judged
 * from sizes and rows alone. Times differ from run to run, so they only rank and explain.
 */
#pragma once

#include "spark/skew/hot_keys.h"

enum cause {
    CAUSE_NONE,
    CAUSE_HOT_KEY,         /* a key has far more rows or bytes than others, all in one task */
    CAUSE_FEW_KEYS,        /* there are too few keys to give most reducers any work */
    CAUSE_ONE_PARTITION,   /* the plan sends all rows to one task */
    CAUSE_JOIN_MULTIPLIES, /* a join puts out far more rows than it reads */
    CAUSE_MANY_KEYS,       /* a reducer has too much, but no key in it is to blame */
    CAUSE_UNKNOWN,         /* a reducer is hot, but its keys could not be counted */
};

enum remedy {
    REMEDY_NONE,
    REMEDY_FILTER_NULLS, /* null keys match nothing: keep them out of the join */
    REMEDY_BROADCAST,    /* the join's other side is small */
    REMEDY_SPLIT_JOIN,   /* lower the thresholds of adaptive execution's skew join, or salt */
    REMEDY_SALT_JOIN,    /* adaptive execution cannot split this join, but a salt can */
    REMEDY_JOIN_APART,   /* the join may keep the other side's unmatched rows, so none may repeat */
    REMEDY_DISTINCT_SIDE,  /* a semi or anti join needs each row of its right side only once */
    REMEDY_ALREADY_SPLIT,  /* adaptive execution has split the reducer, so little is left to do */
    REMEDY_DEDUPLICATE,    /* make one side unique by the key, or join on more columns */
    REMEDY_TWO_STEPS,      /* aggregate by the key and a salt first, where partial results shrink */
    REMEDY_COLLECT_LESS,   /* one key's result is itself large */
    REMEDY_APPROXIMATE,    /* percentile_approx in place of an exact percentile */
    REMEDY_COMBINE,        /* an RDD: reduceByKey in place of groupByKey */
    REMEDY_FINER_WINDOW,   /* add a column to the window's PARTITION BY, or aggregate and join */
    REMEDY_PARTITION_BY,   /* the window has no PARTITION BY */
    REMEDY_FINER_SORT,     /* add a column to the ORDER BY, since equal values stay together */
    REMEDY_REBALANCE,      /* a repartition or a write: add a column, or use the REBALANCE hint */
    REMEDY_LOWER_ADVISORY, /* that hint is there, but its size for a partition is too large */
    REMEDY_FINER_STATE,    /* a stream keeps its state by this key: add a column */
    REMEDY_FINER_KEY,      /* nothing is known of the reader: add a column */
    REMEDY_SMALLER_ROWS,   /* a few rows are themselves large, and nothing divides a row */
    REMEDY_MORE_PARTITIONS,  /* raise spark.sql.shuffle.partitions */
    REMEDY_RAISE_NUMBER,     /* the code gives the number of partitions, so no setting helps */
    REMEDY_DROP_REPARTITION, /* the code asks for one partition */
    REMEDY_AVOID_SINGLE,     /* something else makes one partition, or it is not known what */
};

/* The key for which a join puts out most rows. Its values are as in struct hot_key. */
struct join_product {
    int32_t partner;             /* the shuffle of the join's other side; -1 if one has both */
    const char *values;          /* or NULL, if all keys multiply about alike */
    uint64_t rows, partner_rows; /* of that key; without one, of a typical key; or zeros */
    uint64_t input_rows;         /* of both sides and all keys; an estimate */
    uint64_t output_rows;        /* from the log, or else an estimate */
};

/* Its pointers lead into the shuffle's struct hot_keys. */
struct diagnosis {
    enum cause cause;
    enum remedy remedy;
    const char *unchecked; /* a constant. With CAUSE_NONE: why it may not be healthy all the same;
                              or NULL */

    const struct hot_key *key; /* the one to name first, or NULL */
    size_t key_count;          /* how many keys are hot; for CAUSE_FEW_KEYS, how many there are */
    size_t reducer;            /* the one that has most to do */
    double share;              /* of the shuffle's work that it has, from 0 to 1 */
    struct join_product join;  /* for CAUSE_JOIN_MULTIPLIES */

    /* The reading stage that it costs most. Without one, `stage` is -1 and nothing is lost. */
    int64_t stage;
    double lost_seconds; /* by which that stage would end sooner if its work were spread evenly */

    /* A stream's other batches that have this cause in the same Exchange, and what they lose. */
    size_t repeats;
    double repeats_lost_seconds;
    bool
        is_repeat; /* a finding before it tells the same: another batch, or the join's other side */
};

/* "hot_key" and so on, or NULL for CAUSE_NONE. */
const char *cause_name(enum cause cause);

/* One shuffle, measured and searched for its key. All is borrowed, and `logged` may be NULL. */
struct examined_shuffle {
    const struct shuffle_stats *stats;
    const struct logged_shuffle *logged;
    struct hot_keys *keys;
    struct diagnosis *diagnosis;
    bool is_unreadable; /* the search for its key failed */
};

enum {
    MOST_JOINED = 16
};

/*
 * Fills in the diagnosis of one shuffle, or of up to MOST_JOINED that one stage joins. `stage` is
 * the reader whose cost counts, or -1 for the costliest. It counts more reducers, and lists those
 * that it blames. A failure is raised, and leaves CAUSE_UNKNOWN.
 */
int diagnose(const struct examined_shuffle *shuffles, size_t count, int64_t stage);

/* How much of its query's description all batches of a stream share. Zero unless it is of one. */
size_t stream_name_length(const struct logged_shuffle *logged);
