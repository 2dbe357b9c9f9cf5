/* Counts the frequent keys of one reducer exactly, on all cores, in memory that does not grow. */
#ifndef BLOCKFS_SPARK_SKEW_TALLY_H
#define BLOCKFS_SPARK_SKEW_TALLY_H

#include "spark/rows/series.h"
#include "spark/skew/key.h"

/* Bytes are those of the rows and their lengths, decompressed. */
struct hot_key {
    uint32_t reducer;
    const char *values; /* as key_put_values() writes them */
    uint64_t rows;
    uint64_t bytes;
    uint64_t reducer_bytes;
};

struct tally {
    const struct key *key;
    const struct series *reducer; /* the segments of one, and their number of reducers */
    struct arena *arena;          /* for the keys' values */
    struct builder *hot_keys;     /* gains each key with 1% of the bytes */
    struct row_sample *misfits;   /* gains a row that the key does not explain */
    bool are_types_guessed;
};

/*
 * Checks each row against the key, and fails with -EDOM at one that it does not explain. Any other
 * failure is raised.
 */
int tally_keys(const struct tally *tally);

#endif
