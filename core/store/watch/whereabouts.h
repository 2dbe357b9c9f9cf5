/* Where watched blocks lie on their disk, for an inventory. The caller holds the tree's lock. */
#pragma once

#include "spark/managers/inventory.h"
#include "store/data/origin.h"
#include "store/tree/entry.h"

/*
 * Fills in the head for the manager of `block`, an entry that is no alias. It names only folders
 * that the caller could find anyway. -ENOENT unless `origin`, the block's, is the watched one.
 */
int whereabouts_of_manager(const struct origin *origin, const struct entry *block,
                           const struct caller *caller, struct inventory_head *head);

/* The block's place, as an inventory gives it. */
void whereabouts_of_block(const struct entry *block, char place[NAME_MAX + 1]);
