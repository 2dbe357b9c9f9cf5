#include "fs/driver/withdrawals.h"

#include "base/error.h"
#include "fs/session/session.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/*
 * The kernel makes an inode only when the process that asked for it runs again. Until then it has
 * nothing to drop, and would afterwards cache what it was told. So we try again for a while.
 */
enum {
    RETRY_MS = 50,
    MAX_RETRIES = 40,
    NAME_WAIT_SECONDS = 1
};

struct withdrawal {
    STAILQ_ENTRY(withdrawal) in_queue;
    vfs_ino alias;
    vfs_ino directory;
    int64_t due_ms;
    unsigned retries_left;
    char name[]; /* empty if it may stay */
};

void withdrawals_add(void *context, const struct vfs_withdrawal *withdrawn)
{
    struct withdrawals *withdrawals = context;
    const char *name = withdrawn->name ? withdrawn->name : "";
    struct withdrawal *withdrawal = malloc(sizeof *withdrawal + strlen(name) + 1);
    if (!withdrawal) {
        error_with_errno(-ENOMEM, "cannot tell the kernel that a block has changed");
        return;
    }
    *withdrawal = (struct withdrawal){
        .alias = withdrawn->alias,
        .directory = withdrawn->directory,
        .retries_left = withdrawn->may_be_on_its_way ? MAX_RETRIES : 0,
    };
    memcpy(withdrawal->name, name, strlen(name) + 1);
    pthread_mutex_lock(&withdrawals->lock);
    STAILQ_INSERT_TAIL(&withdrawals->attributes, withdrawal, in_queue);
    withdrawals->name_count += name[0] != '\0';
    worker_wake(&withdrawals->worker);
    pthread_mutex_unlock(&withdrawals->lock);
}

/* ---- These are called with the lock, and release it for each call to the kernel. ---- */

static struct withdrawal *take_first(struct withdrawal_queue *queue)
{
    struct withdrawal *first = STAILQ_FIRST(queue);
    if (first)
        STAILQ_REMOVE_HEAD(queue, in_queue);
    return first;
}

static void retry_or_free(struct withdrawals *withdrawals, struct withdrawal *withdrawal)
{
    if (withdrawal->retries_left == 0) {
        free(withdrawal);
        return;
    }
    withdrawal->retries_left--;
    withdrawal->due_ms = monotonic_ms() + RETRY_MS;
    STAILQ_INSERT_TAIL(&withdrawals->retries, withdrawal, in_queue);
}

/* With a negative offset the kernel leaves the pages alone, and so waits for no request. */
static void drop_attributes(struct withdrawals *withdrawals, struct withdrawal *withdrawal)
{
    pthread_mutex_unlock(&withdrawals->lock);
    if (fuse_lowlevel_notify_inval_inode(withdrawals->session, withdrawal->alias, -1, 0) != -ENOENT)
        withdrawal->retries_left = 0;
    pthread_mutex_lock(&withdrawals->lock);
    if (withdrawal->name[0])
        STAILQ_INSERT_TAIL(&withdrawals->names, withdrawal, in_queue);
    else
        retry_or_free(withdrawals, withdrawal);
    worker_wake(&withdrawals->worker);
}

static void drop_name(struct withdrawals *withdrawals, struct withdrawal *withdrawal)
{
    pthread_mutex_unlock(&withdrawals->lock);
    session_drop_name(withdrawals->session, withdrawal->directory, withdrawal->name);
    pthread_mutex_lock(&withdrawals->lock);
    withdrawal->name[0] = '\0';
    retry_or_free(withdrawals, withdrawal);
    if (--withdrawals->name_count == 0)
        pthread_cond_broadcast(&withdrawals->has_dropped_names);
}

static void step(void *context)
{
    struct withdrawals *withdrawals = context;
    const struct withdrawal *retry = STAILQ_FIRST(&withdrawals->retries);
    if (!STAILQ_EMPTY(&withdrawals->attributes)) {
        pthread_mutex_unlock(&withdrawals->lock);
        withdrawals_flush(withdrawals);
        pthread_mutex_lock(&withdrawals->lock);
    } else if (!STAILQ_EMPTY(&withdrawals->names)) {
        drop_name(withdrawals, take_first(&withdrawals->names));
    } else if (retry && retry->due_ms <= monotonic_ms()) {
        drop_attributes(withdrawals, take_first(&withdrawals->retries));
    } else {
        worker_sleep(&withdrawals->worker, retry ? retry->due_ms : WORKER_FOREVER);
    }
}

/* ---- For requests ---- */

void withdrawals_flush(struct withdrawals *withdrawals)
{
    pthread_mutex_lock(&withdrawals->flushing);
    pthread_mutex_lock(&withdrawals->lock);
    for (struct withdrawal *each; (each = take_first(&withdrawals->attributes));)
        drop_attributes(withdrawals, each);
    pthread_mutex_unlock(&withdrawals->lock);
    pthread_mutex_unlock(&withdrawals->flushing);
}

void withdrawals_await_names(struct withdrawals *withdrawals)
{
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += NAME_WAIT_SECONDS;
    pthread_mutex_lock(&withdrawals->lock);
    while (withdrawals->name_count > 0 &&
           pthread_cond_clockwait(&withdrawals->has_dropped_names, &withdrawals->lock,
                                  CLOCK_MONOTONIC, &deadline) == 0)
        continue;
    pthread_mutex_unlock(&withdrawals->lock);
}

int withdrawals_start(struct withdrawals *withdrawals, struct fuse_session *session)
{
    *withdrawals = (struct withdrawals){.session = session,
                                        .flushing = PTHREAD_MUTEX_INITIALIZER,
                                        .lock = PTHREAD_MUTEX_INITIALIZER,
                                        .has_dropped_names = PTHREAD_COND_INITIALIZER};
    STAILQ_INIT(&withdrawals->attributes);
    STAILQ_INIT(&withdrawals->names);
    STAILQ_INIT(&withdrawals->retries);
    worker_init(&withdrawals->worker, &withdrawals->lock, step, withdrawals);
    return worker_start(&withdrawals->worker);
}

void withdrawals_stop(struct withdrawals *withdrawals)
{
    worker_stop(&withdrawals->worker);
    STAILQ_CONCAT(&withdrawals->attributes, &withdrawals->names);
    STAILQ_CONCAT(&withdrawals->attributes, &withdrawals->retries);
    for (struct withdrawal *each; (each = take_first(&withdrawals->attributes));)
        free(each);
}
