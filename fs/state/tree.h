/* One snapshot as a tree: OPERATOR/STATE/ with info.json, entries.jsonl and keys/. Unkeyed states
 * are in OPERATOR/unkeyed/. */
#ifndef BLOCKFS_FS_STATE_TREE_H
#define BLOCKFS_FS_STATE_TREE_H

#include "fs/session/view.h"
#include "state/interface/snapshot.h"

/* The directory of a snapshot, to which it takes a reference of its own. */
int tree_make(struct snapshot *snapshot, struct view_node **node);

#endif
