/*
 * Keeps a mount's connection alive after an unmount, until the last writer's RELEASE has arrived.
 *
 * The kernel drops its queued requests as the connection ends, and an unmount ends it just as an
 * abort does. So a writer without a RELEASE may have closed its file, or been cut off, and the
 * store must assume the worse. The pin is a hidden clone of the mount, which exists while there are
 * writers. It does not make the mount busy, and it does not delay an abort. A daemon without
 * CAP_SYS_ADMIN cannot make one, and goes without.
 */
#pragma once

#include "store/disk/worker.h"

#include <sys/types.h>

struct pin {
    pthread_mutex_t lock;
    struct worker worker; /* drops the clone */
    const char *mount_point;
    dev_t device; /* zero if the pin could not start, and so makes no clone */
    int clone;    /* a descriptor, or -1 */
    int writers;
    int64_t drop_ms;
    bool is_waiting; /* the worker sleeps with no deadline */
};

/*
 * For what has just been mounted on `mount_point`, which is borrowed. Follow it with pin_stop(),
 * once the connection has ended.
 */
void pin_start(struct pin *pin, const char *mount_point);
void pin_stop(struct pin *pin);

/* `change` is 1 as a file is opened for writing, and -1 at its RELEASE. Any thread may call it. */
void pin_count_writer(struct pin *pin, int change);
