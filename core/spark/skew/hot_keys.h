/* A shuffle's key, and the values of it that fill its hot reducers. */
#ifndef BLOCKFS_SPARK_SKEW_HOT_KEYS_H
#define BLOCKFS_SPARK_SKEW_HOT_KEYS_H

#include "spark/skew/search.h"
#include "spark/skew/tally.h"

/* All of it is borrowed. */
struct hot_key_question {
    const struct selection *shuffle; /* the maps, for all of their reducers */
    const uint32_t *hot_reducers;
    size_t hot_count;
    const struct sql_type *schema; /* or NULL */
    const struct key *planned;     /* as in a key_question */
    size_t planned_columns;
};

/* All zeros has no key. */
struct hot_keys {
    struct key key; /* of no parts if none was found; then `why_none` says why */
    struct key twin;
    struct sql_problem why_none;
    struct hot_key *all; /* the largest first */
    size_t count;
    size_t maps_without_data; /* whose rows are not counted */
    struct arena arena;
};

/*
 * Finding no key is no failure. A failure has been reported, and leaves no key. Free the result
 * either way, before the schema.
 */
int hot_keys_find(const struct hot_key_question *question, struct hot_keys *keys);
void hot_keys_free(struct hot_keys *keys);

#endif
