/*
 * Tells the kernel which cached aliases are out of date; see store/index/cached.h for the rules.
 * The store reports them under its lock, so they are queued. A thread passes them on at once, and a
 * request that must not be overtaken by stale answers does so itself. Thread-safe.
 */
#pragma once

#include "store/disk/worker.h"
#include "store/ops/vfs.h"

#include <bsd/sys/queue.h>

STAILQ_HEAD(withdrawal_queue, withdrawal);

struct withdrawals {
    struct fuse_session *session;
    struct worker worker;
    pthread_mutex_t flushing; /* held while attributes are dropped; taken before `lock` */
    pthread_mutex_t lock;     /* for the rest */
    pthread_cond_t has_dropped_names;
    struct withdrawal_queue attributes;
    struct withdrawal_queue names;
    struct withdrawal_queue retries; /* in the order in which they are due */
    size_t name_count;               /* in any queue, or being dropped */
};

/* Call withdrawals_stop() whatever the result, once the store adds no more. */
int withdrawals_start(struct withdrawals *withdrawals, struct fuse_session *session);
void withdrawals_stop(struct withdrawals *withdrawals);

/* The `withdraw` of a struct vfs_cache. */
void withdrawals_add(void *context, const struct vfs_withdrawal *withdrawn);

/* Returns once the kernel has dropped the attributes of all that were added before the call. */
void withdrawals_flush(struct withdrawals *withdrawals);

/*
 * Waits a short while for their names too. It is not for a request within an alias directory: that
 * holds the lock which the kernel needs to drop a name.
 */
void withdrawals_await_names(struct withdrawals *withdrawals);
