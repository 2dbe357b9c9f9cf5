/*
 * A request that gets no answer cannot be taken back, so one thread, the asker, sends it, and the
 * checks wait for that thread with a deadline. The request is a GETATTR of the root. It passes
 * through the kernel's queue, a thread of the loop and the store's lock, and waits for no disk.
 */
#include "fs/session/health.h"

#include "base/error.h"
#include "fs/session/mount_point.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PATIENCE_SECONDS = 3,
    FRESH_MS = 1000, /* however many checks come, the mount gets one request in this time */
};

/*
 * A request that waits on a clone of the mount does not make the mount itself busy. A daemon
 * without CAP_SYS_ADMIN cannot make one.
 */
static int open_root(const char *mount_point)
{
    int root = open_tree(AT_FDCWD, mount_point, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
    return root >= 0 ? root : open(mount_point, O_PATH | O_CLOEXEC);
}

/*
 * The asker first leaves the process's table of descriptors for an empty one. Even SIGKILL does not
 * end the wait for a request that the daemon has read; only the closing of /dev/fuse does. If the
 * waiting thread had a share in that descriptor, a killed daemon would never end.
 */
static int ask(const char *mount_point)
{
    if (close_range(0, ~0U, CLOSE_RANGE_UNSHARE) < 0)
        return -errno;
    int root = open_root(mount_point);
    if (root < 0)
        return -errno;
    struct statx attributes;
    int error =
        statx(root, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_MODE, &attributes) ? -errno : 0;
    close(root);
    return error;
}

static void ask_when_wanted(void *context)
{
    struct health *health = context;
    if (!health->is_asking) {
        worker_sleep(&health->asker, WORKER_FOREVER);
        return;
    }
    pthread_mutex_unlock(&health->lock);
    int result = ask(health->mount_point);
    pthread_mutex_lock(&health->lock);
    health->result = result;
    health->ended_ms = monotonic_ms();
    health->is_asking = false;
    pthread_cond_broadcast(&health->finished);
}

int health_start(struct health *health, const char *mount_point)
{
    struct mounted mounted;
    int error = mount_point_find(mount_point, &mounted);
    if (error < 0)
        return error;
    *health = (struct health){.lock = PTHREAD_MUTEX_INITIALIZER,
                              .finished = PTHREAD_COND_INITIALIZER,
                              .mount_point = mount_point,
                              .device = mounted.device,
                              .result = -ENODATA};
    worker_init(&health->asker, &health->lock, ask_when_wanted, health);
    return worker_start(&health->asker);
}

void health_stop(struct health *health)
{
    worker_stop(&health->asker);
}

static int await_answer(struct health *health)
{
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += PATIENCE_SECONDS;
    pthread_mutex_lock(&health->lock);
    if (health->result < 0 || monotonic_ms() - health->ended_ms >= FRESH_MS) {
        health->is_asking = true;
        worker_wake(&health->asker);
    }
    int error = 0;
    while (health->is_asking && !error)
        error =
            -pthread_cond_clockwait(&health->finished, &health->lock, CLOCK_MONOTONIC, &deadline);
    if (!health->is_asking)
        error = health->result;
    pthread_mutex_unlock(&health->lock);
    return error;
}

int health_check(struct health *health)
{
    const char *path = health->mount_point;
    struct mounted mounted;
    int error = mount_point_find(path, &mounted);
    if (error == -ENOENT)
        return error_explain(error, "%s is no longer mounted", path);
    if (error < 0)
        return error_with_errno(error, "cannot read the mount table");
    if (mounted.device != health->device)
        return error_explain(-EBUSY, "%s now shows another mount, of %s", path, mounted.source);
    error = await_answer(health);
    if (error == -ETIMEDOUT)
        return error_explain(error, "%s has not answered for %d s", path, PATIENCE_SECONDS);
    return error < 0 ? error_with_errno(error, "a request to %s failed", path) : 0;
}
