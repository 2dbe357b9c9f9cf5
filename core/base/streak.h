/* Requests that come in a row, as when a tool walks a directory file by file. All zeros has none.
 */
#pragma once

#include "base/monotonic.h"

#include <stdbool.h>

/* This many requests, with no longer pause between them, make a walk. */
enum {
    WALK_REQUESTS = 64,
    WALK_PAUSE_MS = 100
};

struct streak {
    uint64_t requests;
    int64_t last_ms;
};

static inline bool streak_has_paused(const struct streak *streak)
{
    return monotonic_ms() - streak->last_ms > WALK_PAUSE_MS;
}

static inline void streak_add(struct streak *streak)
{
    *streak = (struct streak){streak_has_paused(streak) ? 1 : streak->requests + 1, monotonic_ms()};
}

static inline bool streak_is_walk(const struct streak *streak)
{
    return streak->requests > WALK_REQUESTS && !streak_has_paused(streak);
}
