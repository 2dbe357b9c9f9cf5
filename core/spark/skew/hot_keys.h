/* A shuffle's key, and the values of it that fill its hot reducers. */
#pragma once

#include "spark/events/history.h"
#include "spark/rows/series.h"
#include "spark/skew/search.h"
#include "spark/skew/shuffle_stats.h"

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
 * Counts the frequent keys of one reducer exactly, on all cores, in memory that does not grow.
 * Checks each row against the key, and fails with -EDOM at one that it does not explain. Any other
 * failure is raised.
 */
int tally_keys(const struct tally *tally);

/* All zeros has no key. */
struct hot_keys {
    struct key key; /* of no parts if none was found; then `why_none` says why */
    struct key twin;
    const char *why_none;
    struct hot_key *all; /* the largest first */
    size_t count;
    size_t maps_without_data; /* whose rows are not counted */
    struct arena arena;
};

/*
 * Takes stats that have been measured; `logged` and `schema` may be NULL. Finding no key is no
 * failure. A failure is raised, and leaves no key. Free the result either way, before the schema.
 */
int hot_keys_find(const struct shuffle_stats *stats, const struct logged_shuffle *logged,
                  const struct sql_type *schema, struct hot_keys *keys);
void hot_keys_free(struct hot_keys *keys);
