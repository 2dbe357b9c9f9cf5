/* The sums that the index keeps, as callers of the store see them. */
#pragma once

#include <blockfs/block_info.h>

struct vfs_totals {
    uint64_t blocks;
    uint64_t blocks_in_memory;
    uint64_t bytes[BFS_TIER_COUNT];
};

static inline void totals_add(struct vfs_totals *sums, const struct vfs_totals *more)
{
    sums->blocks += more->blocks;
    sums->blocks_in_memory += more->blocks_in_memory;
    for (int tier = 0; tier < BFS_TIER_COUNT; tier++)
        sums->bytes[tier] += more->bytes[tier];
}

struct vfs_shuffle {
    int32_t id;
    uint64_t blocks;
    uint64_t bytes;
};

/* The blocks in one of Spark's sub-directories, or the index files of one shuffle's maps. */
struct vfs_group {
    enum {
        VFS_BY_SUBDIR,
        VFS_BY_SHUFFLE
    } by;
    uint32_t number;
};
