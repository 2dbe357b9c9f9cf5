/* A shuffle's key, and the values of it that fill its hot reducers. */
#pragma once

#include "spark/events/history.h"
#include "spark/skew/search.h"
#include "spark/skew/shuffle_stats.h"
#include "spark/skew/tally.h"

/* What the values of a key are. */
enum key_basis {
    KEY_UNKNOWN,   /* there are none, and nothing can be counted */
    KEY_NEEDLESS,  /* a single partition or round robin has none, but its rows can be counted */
    KEY_BY_VALUE,  /* those of the columns or expressions that are hashed or sorted */
    KEY_BY_INPUTS, /* those of columns that stand in for it, so several may be one to Spark */
    KEY_OF_RECORD, /* an RDD's: one part, of sql_unknown_type */
};

/* All zeros has no key. It must not move once it is filled in. */
struct hot_keys {
    enum key_basis basis;
    struct key key; /* of no parts if none was found; then `why_none` says why */
    struct key twin;
    const char *why_none;
    struct hot_key *all; /* of the hot reducers, and of those listed since; the largest first */
    size_t count;
    size_t maps_without_data; /* whose rows are not counted */

    /* Each column's share of the sample's bytes. They add up to 1. NULL without Spark SQL's rows.
     */
    const double *column_shares;
    size_t column_count;

    struct key_census *census; /* private: what the calls below need */
    struct arena arena;
};

/*
 * Finds the key, and counts the hot reducers. Takes stats that have been measured; `logged` and
 * `schema` may be NULL. Finding no key is no failure. A failure is raised, and leaves no key. Free
 * the result either way, before the schema, the history and the scan. It does not borrow the stats.
 */
int hot_keys_find(const struct shuffle_stats *stats, const struct logged_shuffle *logged,
                  const struct sql_type *schema, struct hot_keys *keys);
void hot_keys_free(struct hot_keys *keys);

/* Frees what only the calls that read rows need, and all that they gave, but for `all`. */
void hot_keys_close(struct hot_keys *keys);

/* Copies a key's values, so that they live until hot_keys_free(). NULL without memory. */
const char *hot_keys_copy_values(struct hot_keys *keys, const char *values);

/*
 * The calls below read further rows. They fail with -ENODATA, which is not raised, if the basis is
 * KEY_UNKNOWN or the key does not explain those rows. Any other failure is raised.
 */

/* Counts any reducer, once. The result lives until `keys` is closed or freed. */
int hot_keys_of_reducer(struct hot_keys *keys, uint32_t reducer,
                        const struct reducer_keys **counted);

/* The same, and its keys join `all`, as if it were hot. That moves `all`. */
int hot_keys_list_reducer(struct hot_keys *keys, uint32_t reducer);

/*
 * For a join: `theirs` is a reducer of the other side. Sets rows[i] to how many rows of `keys` have
 * the value of theirs->all[i], however few. It is also -ENODATA if a side is KEY_BY_INPUTS, or the
 * two differ in their numbers of parts or of reducers.
 */
int hot_keys_match(struct hot_keys *keys, const struct hot_keys *other,
                   const struct reducer_keys *theirs, uint64_t *rows);
