#pragma once

#include "fs/views/computed.h"
#include "spark/managers/inventory.h"

/*
 * The inventory of the block directory at.parent; see spark/managers/inventory.h. Fails as
 * vfs_inventory_head() does. The store must outlive the node.
 */
int inventory_look_up(struct bfs_store *store, struct vfs_name at, struct view_node **found);
