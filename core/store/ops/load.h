#ifndef BLOCKFS_STORE_OPS_LOAD_H
#define BLOCKFS_STORE_OPS_LOAD_H

#include "store/ops/store.h"

/*
 * Builds the tree from the catalog, or makes a new one, and recovers from any crash. No other
 * thread runs yet, and the caller commits the result. -EUCLEAN if the rows make no tree.
 */
int load_tree(struct bfs_store *store);

#endif
