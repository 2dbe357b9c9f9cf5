/* An open store: one of each layer. Only this folder and open/ look inside. */
#ifndef BLOCKFS_STORE_OPS_STORE_H
#define BLOCKFS_STORE_OPS_STORE_H

#include "store/watch/recheck.h"

struct bfs_store {
    struct disk disk;
    struct tree tree;
    struct block_index index;
    struct committer committer;
    struct checkpointer checkpointer;
    struct space space;
    struct keeper keeper;
    struct data data;
    struct watch watch;
    struct rechecks rechecks;
    struct bfs_locks *locks;
};

#endif
