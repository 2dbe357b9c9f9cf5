/*
 * The sources that one snapshot has open. Only a few stay open while nobody uses them, which bounds
 * descriptors and memory. Thread-safe. Failures are logged.
 */
#ifndef BLOCKFS_STATE_FLINK_SOURCE_POOL_H
#define BLOCKFS_STATE_FLINK_SOURCE_POOL_H

#include "state/flink/source.h"

#include <pthread.h>

/* Starts as all zeros, but for the lock. */
struct source_pool {
    pthread_mutex_t lock;
    struct pooled_source *sources; /* the last one acquired comes first */
};

/* Opens the subtask's source unless it is open. Each success needs a release. */
int source_pool_acquire(struct source_pool *pool, const struct subtask *subtask,
                        struct source **source);
void source_pool_release(struct source_pool *pool, struct source *source);

/* None may be in use. */
void source_pool_close(struct source_pool *pool);

#endif
