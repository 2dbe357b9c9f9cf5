/* Callbacks that grant memory, or space on a disk, before it is used. All zeros has no limit. */
#pragma once

#include <stdint.h>

struct quota {
    int (*claim)(void *context, uint64_t bytes); /* zero or a negative errno */
    void (*unclaim)(void *context, uint64_t bytes);
    void *context;
};

/* Grows or shrinks a claim from `*held` bytes to `wanted`. Only growth can fail. */
static inline int quota_resize(struct quota quota, uint64_t *held, uint64_t wanted)
{
    int error = quota.claim && wanted > *held ? quota.claim(quota.context, wanted - *held) : 0;
    if (quota.unclaim && wanted < *held)
        quota.unclaim(quota.context, *held - wanted);
    if (error == 0)
        *held = wanted;
    return error;
}
