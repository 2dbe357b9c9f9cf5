/*
 * The RDDs of a stage, as the event of its submission lists them: the one that it computes, and all
 * that this needs without a shuffle. Each names its parents, also those beyond a shuffle.
 */
#pragma once

#include "base/builder.h"
#include "spark/events/consumer.h"

struct stage_rdd {
    int64_t id;
    struct bytes parents; /* for take_listed_id() */
    enum join_type join;  /* if it brings together the sides of a join; else JOIN_UNKNOWN */
    bool reads_sql_shuffle;
    bool is_persisted;
    bool is_needed; /* no cache lies between it and the stage's result */
};

/* All zeros is empty. It can be read into again and again; to end it, free `room`. */
struct lineage {
    struct stage_rdd *rdds; /* the highest id first, which is the one that the stage computes */
    size_t count;
    int64_t partitions;         /* of that one, or -1 */
    struct bytes parent_stages; /* for take_listed_id() */
    size_t caches;
    size_t shuffles, needed_shuffles;
    struct builder room;
};

/* The result borrows from the line. Returns false without memory. */
bool lineage_read(struct lineage *lineage, struct bytes line);

/* Steps over the next number of a JSON array. Returns -1 at its end. */
int64_t take_listed_id(struct bytes *list);
