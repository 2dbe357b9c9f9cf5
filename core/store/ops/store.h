/* An open store: one of each layer. Only this folder looks inside. */
#ifndef BLOCKFS_STORE_OPS_STORE_H
#define BLOCKFS_STORE_OPS_STORE_H

#include "store/data/data.h"

enum {
    MAX_ORIGINS = 4
};

struct bfs_store {
    struct disk disk;
    struct tree tree;
    struct block_index index;
    struct committer committer;
    struct checkpointer checkpointer;
    struct space space;
    struct keeper keeper;
    struct data data;
    struct origin *origins[MAX_ORIGINS + 1]; /* one of each kind, and then NULL */
    struct bfs_locks *locks;
};

#endif
