/* Room on a disk, which can run out in either of two ways. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/param.h>

struct amount {
    uint64_t bytes;
    uint64_t inodes;
};

static inline struct amount amount_plus(struct amount a, struct amount b)
{
    return (struct amount){a.bytes + b.bytes, a.inodes + b.inodes};
}

/* It stops at zero. */
static inline struct amount amount_minus(struct amount a, struct amount b)
{
    return (struct amount){a.bytes - MIN(a.bytes, b.bytes), a.inodes - MIN(a.inodes, b.inodes)};
}

static inline bool amount_fits(struct amount amount, struct amount limit)
{
    return amount.bytes <= limit.bytes && amount.inodes <= limit.inodes;
}
