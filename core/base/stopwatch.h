#ifndef BLOCKFS_BASE_STOPWATCH_H
#define BLOCKFS_BASE_STOPWATCH_H

#include <time.h>

/* Seconds since some fixed moment. Setting the system's clock does not move it. */
static inline double stopwatch_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

#endif
