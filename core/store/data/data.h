/*
 * The bytes of regular files, in memory or in backing files. This header has what all files share;
 * payload.h has the state of one.
 */
#pragma once

#include "store/data/checkpoint.h"
#include "store/data/keeper.h"
#include "store/data/origin.h"

TAILQ_HEAD(payload_queue, payload);

struct data {
    /* The layers below. */
    struct tree *tree;
    struct block_index *index;
    struct disk *disk;
    struct committer *committer;
    struct checkpointer *checkpointer;
    struct space *space;
    struct keeper *keeper;

    struct origin *origins[ORIGIN_SLOTS]; /* NULL if unclaimed. Fixed once requests are served. */
    bool was_mounted; /* the kernel has accepted a mount since the store opened */

    _Atomic int64_t descriptor_slots; /* how many more payloads may keep their descriptors open */

    /* The rest is under the tree's lock. */
    LIST_HEAD(, vfs_file) files;
    struct payload_queue evictable; /* least recently used first */
    uint64_t spills;

    struct worker writeback;
    struct payload_queue scheduled; /* for that thread, in the order in which they are due */
    unsigned saves;                 /* under way, on any thread */
    int64_t last_save_ms;
    bool needs_trim;
};

/* A repaired catalog may leave a node in a slot that no origin has. Then it is not held either. */
static inline bool data_holds(const struct data *data, const struct node *node)
{
    return data->origins[node->origin] && data->origins[node->origin]->kind->holds_its_files;
}

static inline struct pool *data_pool(const struct data *data)
{
    return data->tree->budget.pool;
}

/*
 * writeback.c: this layer's start and end, and its thread. That saves what was written to memory,
 * watches mappings end, and gives unused memory back to the system.
 */

/* Needs no lock. */
void data_init(struct data *data, struct checkpointer *checkpointer, struct keeper *keeper);

/* Saves all that is in memory and has a name. Drops the lock meanwhile. Returns the first error. */
int data_save_all(struct data *data);

/* Frees all payloads, and the files that are still open, unclosed. No other thread is left. */
void data_free(struct data *data);
