/*
 * The keyspaces that one snapshot has open. Only a few stay open while nobody uses them, which
 * bounds descriptors and memory. Thread-safe. Failures are logged.
 */
#ifndef BLOCKFS_STATE_FLINK_KEYSPACE_POOL_H
#define BLOCKFS_STATE_FLINK_KEYSPACE_POOL_H

#include "state/flink/keyspace.h"

#include <pthread.h>

/* Starts as all zeros, but for the lock. */
struct keyspace_pool {
    pthread_mutex_t lock;
    struct pooled_keyspace *keyspaces; /* the last one acquired comes first */
};

/* Opens the subtask's keyspace unless it is open. Each success needs a release. */
int keyspace_pool_acquire(struct keyspace_pool *pool, const struct subtask *subtask,
                          struct keyspace **keyspace);
void keyspace_pool_release(struct keyspace_pool *pool, struct keyspace *keyspace);

/* None may be in use. */
void keyspace_pool_close(struct keyspace_pool *pool);

#endif
