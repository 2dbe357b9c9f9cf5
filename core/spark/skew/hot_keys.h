/* A shuffle's key, and the values of it that fill its hot reducers. */
#ifndef BLOCKFS_SPARK_SKEW_HOT_KEYS_H
#define BLOCKFS_SPARK_SKEW_HOT_KEYS_H

#include "spark/events/history.h"
#include "spark/skew/search.h"
#include "spark/skew/shuffle_stats.h"
#include "spark/skew/tally.h"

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

#endif
