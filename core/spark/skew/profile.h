/*
 * What a shuffle's reducers hold, learnt from few of them: the suspects, and a typical one that
 * stands for the rest. It covers the maps that are at hand.
 */
#pragma once

#include "spark/skew/hot_keys.h"

/* Set the fields above the gap, which are borrowed, and zero the rest. */
struct profile {
    const struct shuffle_stats *stats;
    const struct logged_shuffle *logged; /* never NULL, but it may know nothing */
    struct hot_keys *keys;

    size_t planned;     /* reducers. A sort that finds few values makes fewer than it planned. */
    size_t busy;        /* reducers that are not empty */
    size_t largest;     /* the reducer with most stored bytes */
    size_t middle;      /* the median of the busy ones, or one like it that is no suspect */
    double all_to_seen; /* the shuffle's maps on all nodes, for each one at hand */

    const struct reducer_keys **counted; /* by reducer, with NULL for the others */
    const struct reducer_keys *typical;  /* `middle`; the rest is known only if this is not NULL */
    double rows, bytes, distinct;        /* of all reducers: estimates */

    bool holds_both_sides; /* of a join of PySpark's; set by join_judge_records() */
};

/* Reads nothing, and fills in the second group of fields. Call it first. It raises -ENOMEM. */
int profile_start(struct profile *profile);

/*
 * These two count reducers, and bring the third group up to date. Keys that cannot be counted are
 * no failure. Any other is raised.
 */
int profile_count_suspects(struct profile *profile);
int profile_count(struct profile *profile, size_t reducer);

void profile_free(struct profile *profile);

/* Whether reading a row takes a transfer from a running application. */
bool profile_is_remote(const struct profile *profile);

/* Lists the `count` reducers with the highest scores, the highest first. Returns how many have any.
 */
size_t highest_scores(const uint64_t *scores, size_t reducers, size_t *highest, size_t count);
