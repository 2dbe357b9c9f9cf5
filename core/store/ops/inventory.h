/*
 * Writing the inventory of a watched manager's block directory; see spark/managers/inventory.h.
 * Both calls take the tree's lock. They fail with -EACCES unless the caller may list the directory,
 * with -ENOENT if it is of any other kind or has gone, and with -ENOMEM.
 */
#pragma once

#include "base/builder.h"
#include "spark/managers/inventory.h"
#include "store/ops/types.h"

int vfs_inventory_head(struct bfs_store *store, vfs_ino block_dir, const struct caller *caller,
                       struct inventory_head *head);

/*
 * Appends the next few items after `*cursor`, which starts at zero, and moves that on. Returns 1 if
 * more may follow, and 0 at the end.
 */
int vfs_inventory_items(struct bfs_store *store, vfs_ino block_dir, const struct caller *caller,
                        uint64_t *cursor, struct builder *items);
