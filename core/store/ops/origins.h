/* All of a store's origins at once. See data/origin.h; the caller holds no lock. */
#ifndef BLOCKFS_STORE_OPS_ORIGINS_H
#define BLOCKFS_STORE_OPS_ORIGINS_H

#include "store/ops/store.h"

/* Call the next two whatever the result. */
int origins_load(struct bfs_store *store);
void origins_stop(struct bfs_store *store);
void origins_free(struct bfs_store *store);

#endif
