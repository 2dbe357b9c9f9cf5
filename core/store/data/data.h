/*
 * The bytes of regular files, in memory or in backing files. This header has what all files share;
 * payload.h has the state of one.
 */
#ifndef BLOCKFS_STORE_DATA_DATA_H
#define BLOCKFS_STORE_DATA_DATA_H

#include "store/data/checkpoint.h"
#include "store/data/keeper.h"

TAILQ_HEAD(payload_queue, payload);

/* Opens a watched file's bytes for reading, without the tree's lock. Gives a descriptor or an
 * error. */
struct source_opener {
    int (*open)(void *context, const struct node *file);
    void *context;
};

struct data {
    /* The layers below. */
    struct tree *tree;
    struct block_index *index;
    struct disk *disk;
    struct committer *committer;
    struct checkpointer *checkpointer;
    struct space *space;
    struct keeper *keeper;

    struct source_opener sources;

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

static inline struct pool *data_pool(const struct data *data)
{
    return data->tree->budget.pool;
}

#endif
