/* The partition in which Spark has put the keys that match a pattern. No error is raised. */
#pragma once

#include "state/spark/pattern.h"

enum placement {
    PLACEMENT_UNKNOWN, /* they may be in any */
    PLACEMENT_LIKELY,  /* unless a window's bounds have microseconds, which a pattern leaves out */
    PLACEMENT_CERTAIN
};

/* Sets `*partition` unless the result is PLACEMENT_UNKNOWN. */
enum placement placement_of(const struct key_pattern *pattern, const struct stored_operator *op,
                            uint32_t *partition);
