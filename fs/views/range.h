/*
 * A range is a part of a shuffle's data file that opens under the name Spark has for it: a segment,
 * a batch of segments, or a chunk of a merged shuffle. It opens in the directory that has the
 * shuffle's index.
 */
#ifndef BLOCKFS_FS_VIEWS_RANGE_H
#define BLOCKFS_FS_VIEWS_RANGE_H

#include "fs/session/view.h"
#include "store/ops/vfs.h"

/* Fails as vfs_find_range() does. The store must outlive the node. */
int range_look_up(struct bfs_store *store, struct vfs_name at, struct view_node **found);

/* A range that covers a whole stored block, for a view that shows the block in another place. */
int range_of_whole_block(struct bfs_store *store, struct vfs_name at, struct view_node **found);

#endif
