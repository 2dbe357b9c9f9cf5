/*
 * What a join of PySpark's RDDs puts out. Both its sides lie in one shuffle: a map's values are all
 * (1, value) or all (2, value), in one list for each key.
 */
#pragma once

#include "spark/rows/series.h"

/* All zeros is no join, or one in which nothing matches. */
struct record_join {
    uint64_t input_rows;  /* of both sides */
    uint64_t output_rows; /* that match; too few if a reducer has more than 250,000 keys */

    /* The keys that are on both sides, and their rows. */
    uint64_t matched_keys, matched_left_rows, matched_right_rows;

    /* The key with most output. */
    const char *values; /* as in struct hot_key */
    uint64_t fingerprint;
    uint32_t reducer;
    uint64_t left_rows, right_rows;
};

/*
 * Reads all the reducers of a join, on all cores, but only the first records of anything else. The
 * shuffle is as for record_keys_open(), and `values` are put in the arena. A failure is raised.
 */
int record_join_measure(const struct series *shuffle, struct arena *arena,
                        struct record_join *join);
