/*
 * What counts against memory=, disk= and nr_inodes=.
 *
 * Besides payloads, callers make the daemon hold attributes and the buffers of views. Each of those
 * has an allowance of its own, so that a small memory= still serves them and neither can starve the
 * other. What exceeds an allowance is withheld from the pool of payloads. Attributes also fill the
 * catalog, so their excess counts against disk= too. Inodes are bounded by number, as on tmpfs.
 *
 * The functions that count take a negative amount for what has gone, and never refuse.
 */
#pragma once

#include "store/disk/pool.h"

#include <blockfs/store.h>

struct budget {
    struct pool *pool;
    uint64_t memory_limit;
    uint64_t disk_limit;
    uint64_t inode_limit;
    uint64_t foreign_limit; /* foreign nodes take none of the store's disk, so they count apart */

    /* In bytes. */
    uint64_t disk_used;
    uint64_t memory_only; /* payloads that cannot spill to make room */
    uint64_t attributes;  /* extended attributes, and the targets of symbolic links */
    uint64_t buffers;

    uint64_t names;
    uint64_t foreign;
};

/* Makes the pool. A failure is logged. Call budget_free() whatever the result. */
int budget_init(struct budget *budget, const struct bfs_store_options *options);
void budget_free(struct budget *budget);

/* Whether they fit once payloads have spilled, and `kept_bytes` have left the disk. */
bool budget_admits_attributes(const struct budget *budget, uint64_t bytes, uint64_t kept_bytes);
void budget_count_attributes(struct budget *budget, int64_t bytes);

/* Logs that the attributes or the target of `what` do not fit, and returns -ENOSPC. */
int budget_refuse_attributes(const struct budget *budget, const char *what);

bool budget_admits_buffers(const struct budget *budget, uint64_t bytes);
void budget_count_buffers(struct budget *budget, int64_t bytes);

/* Counts against disk=, or else as memory that cannot spill. The temporary files of views too. */
void budget_count_payload(struct budget *budget, bool takes_disk, int64_t bytes);
