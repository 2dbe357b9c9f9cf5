/* The clocks for intervals and deadlines. */
#pragma once

#include <stdint.h>
#include <time.h>

static inline int64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static inline int64_t clock_ms(clockid_t clock)
{
    return clock_ns(clock) / 1000000;
}

/* Both count from some fixed moment. Setting the system's time does not move them. */
static inline int64_t monotonic_ms(void)
{
    return clock_ms(CLOCK_MONOTONIC);
}

static inline double monotonic_seconds(void)
{
    return (double)clock_ns(CLOCK_MONOTONIC) / 1e9;
}
