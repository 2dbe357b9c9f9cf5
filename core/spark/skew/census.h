/* What hot_keys.c leaves for census.c, which counts further reducers on demand. */
#pragma once

#include "spark/skew/hot_keys.h"

struct census_entry {
    const struct reducer_keys *counted; /* or NULL */
    bool is_listed;
};

struct key_census {
    struct series shuffle; /* the maps that have data, for all of their reducers */
    struct key_reader reader;
    struct row_sample *misfits;   /* while the key may still be revised; then NULL */
    struct census_entry *entries; /* for each reducer */
    struct arena arena;           /* of the maps, the entries and their counts */
};

/* Sets `keys->census`, without a reader yet. Raises -ENOMEM. */
int census_start(struct hot_keys *keys, const struct shuffle_stats *stats);

/* Drops all counts, for when the key has changed. */
void census_forget(struct hot_keys *keys);

struct series census_reducer(const struct key_census *census, uint32_t reducer);

/* sql_keys.c: the reader of Spark SQL's rows by `keys->key`. It borrows `keys`. */
struct key_reader sql_key_reader(const struct hot_keys *keys);
