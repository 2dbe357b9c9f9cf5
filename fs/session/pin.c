#include "fs/session/pin.h"

#include "fs/session/mount_point.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* Dropping the clone is slow, so it stays this long for the next writer. */
enum {
    LINGER_MS = 20
};

/* The mount may have been detached, or covered by another. This sends no request to any daemon. */
static int clone_mount(const struct pin *pin)
{
    struct statx root;
    if (statx(AT_FDCWD, pin->mount_point, AT_STATX_DONT_SYNC, 0, &root) < 0 ||
        makedev(root.stx_dev_major, root.stx_dev_minor) != pin->device)
        return -1;
    return open_tree(AT_FDCWD, pin->mount_point, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
}

static void drop_when_idle(void *context)
{
    struct pin *pin = context;
    if (pin->clone < 0 || pin->writers > 0) {
        pin->is_waiting = true;
        worker_sleep(&pin->worker, WORKER_FOREVER);
        pin->is_waiting = false;
    } else if (monotonic_ms() < pin->drop_ms) {
        worker_sleep(&pin->worker, pin->drop_ms);
    } else {
        int clone = pin->clone;
        pin->clone = -1;
        pthread_mutex_unlock(&pin->lock);
        close(clone);
        pthread_mutex_lock(&pin->lock);
    }
}

void pin_start(struct pin *pin, const char *mount_point)
{
    struct mounted mounted;
    *pin = (struct pin){.lock = PTHREAD_MUTEX_INITIALIZER, .mount_point = mount_point, .clone = -1};
    worker_init(&pin->worker, &pin->lock, drop_when_idle, pin);
    if (mount_point_find(mount_point, &mounted) == 0 && worker_start(&pin->worker) == 0)
        pin->device = mounted.device;
}

void pin_count_writer(struct pin *pin, int change)
{
    pthread_mutex_lock(&pin->lock);
    pin->writers += change;
    if (change > 0 && pin->clone < 0)
        pin->clone = clone_mount(pin);
    if (pin->writers == 0 && pin->clone >= 0) {
        pin->drop_ms = monotonic_ms() + LINGER_MS;
        if (pin->is_waiting)
            worker_wake(&pin->worker);
    }
    pthread_mutex_unlock(&pin->lock);
}

void pin_stop(struct pin *pin)
{
    worker_stop(&pin->worker);
    if (pin->clone >= 0)
        close(pin->clone);
}
