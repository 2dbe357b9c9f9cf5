#include "store/disk/lock.h"

#include "base/log.h"

static _Thread_local unsigned held; /* a set of 1 << enum lock_kind */

void lock_acquire(pthread_mutex_t *mutex, enum lock_kind kind)
{
    assert(held >> kind == 0);
    pthread_mutex_lock(mutex);
    held |= 1U << kind;
    if (kind == TREE_LOCK)
        log_postpone();
}

void lock_release(pthread_mutex_t *mutex, enum lock_kind kind)
{
    assert(lock_is_held(kind));
    held &= ~(1U << kind);
    pthread_mutex_unlock(mutex);
    if (kind == TREE_LOCK)
        log_resume();
}

bool lock_is_held(enum lock_kind kind)
{
    return held & 1U << kind;
}
