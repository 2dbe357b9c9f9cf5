/*
 * A second look at files that seem lost or damaged, to tell them from those that are just now being
 * written, committed or removed. Threads may share one struct recheck.
 */
#ifndef BLOCKFS_SPARK_VERIFY_RECHECK_H
#define BLOCKFS_SPARK_VERIFY_RECHECK_H

#include "spark/managers/block_scan.h"

#include <pthread.h>

/* The caller sets and owns all three. */
struct recheck {
    const struct block_scan *scan;
    pthread_mutex_t lock;
    json_t *names_by_dir; /* an object, empty at first: the names that each directory holds now */
};

/*
 * For a map's output that lacks a file: whether a commit or a removal is under way. The first call
 * that needs a second look sleeps for 200 ms.
 */
bool recheck_is_changing(struct recheck *recheck, const struct block_set *set);

/* The most that any finished file of the set shows. */
enum activity recheck_activity(const struct block_set *set);

#endif
