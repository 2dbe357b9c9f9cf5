/*
 * Counting the blocks that keep= has not kept for their whole time. The counts are stored with the
 * watched directory, so they last as the kept blocks do. The caller holds the tree's lock.
 */
#ifndef BLOCKFS_STORE_WATCH_LOSSES_H
#define BLOCKFS_STORE_WATCH_LOSSES_H

#include "store/watch/watched.h"

void losses_load(struct watched *watched);

/* A block has been deleted, and is not kept. */
void losses_count_miss(struct watched *watched, enum vfs_miss reason);

/* Blocks may have come and gone unseen, so that their number is not known. */
void losses_count_gap(struct watched *watched);

/* Removes a kept block before its time. The node may be gone afterwards. */
void losses_evict(struct watched *watched, struct node *block);

#endif
