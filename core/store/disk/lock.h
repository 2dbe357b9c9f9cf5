/*
 * The store's three main locks, and the assertions that hold every thread to their rules.
 *
 * A thread takes them in the order below, and never has two of one kind. A few small structures,
 * such as the pool, have a plain mutex of their own, under which no other lock is taken.
 */
#pragma once

#include <assert.h>
#include <pthread.h>
#include <stdbool.h>

enum lock_kind {
    /* The kernel reports a failed write-back to one fsync() only, so a file's syncs take turns. */
    SYNC_LOCK,
    /* One file's bytes. It may be held across I/O. */
    PAYLOAD_LOCK,
    /* Names, attributes, counters and queues. Every request needs it, so no I/O is done under it.
     */
    TREE_LOCK,
};

/* What a thread logs under TREE_LOCK is written only once it has released that. */
void lock_acquire(pthread_mutex_t *mutex, enum lock_kind kind);
void lock_release(pthread_mutex_t *mutex, enum lock_kind kind);

/* Whether this thread holds a lock of that kind. */
bool lock_is_held(enum lock_kind kind);

/* Opens each function that waits for the disk. */
#define assert_may_block() assert(!lock_is_held(TREE_LOCK))
