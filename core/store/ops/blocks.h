/* Blocks by key. All else of it is declared in <blockfs/store.h>. */
#ifndef BLOCKFS_STORE_OPS_BLOCKS_H
#define BLOCKFS_STORE_OPS_BLOCKS_H

#include <blockfs/locks.h>

/* For the lock table. `context` is the store, and the caller holds none of its locks. */
bool blocks_exists(void *context, struct bfs_block_key key);

#endif
