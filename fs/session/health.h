/* Finds out whether this daemon's own mount is there and answers, by sending it a request. */
#pragma once

#include "store/disk/worker.h"

#include <sys/types.h>

struct health {
    pthread_mutex_t lock;
    pthread_cond_t finished;
    struct worker asker;
    const char *mount_point;
    dev_t device;
    bool is_asking; /* from the wish for a request until its end */
    int result;     /* of the last request that ended */
    int64_t ended_ms;
};

/*
 * For what has just been mounted on `mount_point`, which is borrowed. Unless it fails, follow it
 * with health_stop(), once the connection has ended and no check is under way.
 */
int health_start(struct health *health, const char *mount_point);
void health_stop(struct health *health);

/*
 * Zero if the mount is in its place and has answered within the last second. Otherwise it raises
 * the cause, after 3 s at most. Any thread may call it.
 */
int health_check(struct health *health);
