/* Reading one watched node's rights from its disk again. The caller holds the tree's lock. */
#ifndef BLOCKFS_STORE_WATCH_REREAD_H
#define BLOCKFS_STORE_WATCH_REREAD_H

#include "store/watch/watched.h"

/* NULL if the node has lost its name, or is a kept block: the disk has no path to those. */
struct node *reread_find(const struct tree *tree, vfs_ino ino);

/*
 * Gives the node the owners, the mode and the ACL that the real file has now. One whose rights
 * cannot be read is closed, until a scan or another call can. This drops the lock, and waits for
 * the disk.
 */
void reread_rights(struct watched *watched, const struct node *node);

#endif
