/* Counts the keys of one reducer, on all cores, in memory that does not grow. */
#pragma once

#include "spark/rows/series.h"
#include "spark/skew/key_reader.h"

/* Bytes are those of the rows and their lengths, decompressed. */
struct hot_key {
    uint32_t reducer;
    const char *values; /* as key_put_values() writes them */
    uint64_t rows;
    uint64_t bytes;
    uint64_t reducer_bytes;
    uint64_t fingerprint;
    uint64_t row_bytes; /* the mean size of its rows, each weighted by its size */
    bool has_null;      /* in some part, so that an equi-join matches it with nothing */
};

/* What one reducer holds, in the maps that have their data. */
struct reducer_keys {
    uint32_t reducer;
    uint64_t rows;
    uint64_t bytes;
    uint64_t distinct;   /* keys: exact for a few, and otherwise within about 2% */
    struct hot_key *all; /* each key with 1% of the bytes, the largest first */
    size_t count;
};

struct tally {
    const struct key_reader *reader;
    const struct series *reducer; /* the segments of one */
    struct row_sample *misfits;   /* gains the record at which the reader fails; or NULL */
};

/* Both fail with -EDOM as the reader does. Any other failure is raised. */

/* Counts the frequent keys exactly. The result lives in the arena. */
int tally_keys(const struct tally *tally, struct arena *arena, struct reducer_keys *counted);

/* Sets rows[i] to how many rows have the fingerprint of wanted->all[i]. */
int tally_wanted(const struct tally *tally, const struct reducer_keys *wanted, uint64_t *rows);

/* NULL if the key is not among those that are listed, or `reducer` is NULL. */
const struct hot_key *reducer_keys_find(const struct reducer_keys *reducer, uint64_t fingerprint);

/* Whether its bytes lie mostly in a few rows, however many small ones it has besides. */
bool hot_key_is_few_rows(const struct hot_key *key);

/* For qsort(): the largest key first. */
int hot_key_compare(const void *first, const void *second);
