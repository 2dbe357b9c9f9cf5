/* Where watched blocks lie on their disk, for an inventory; see struct origin_kind. */
#pragma once

#include "spark/managers/inventory.h"
#include "store/data/origin.h"
#include "store/tree/entry.h"

void whereabouts_of_manager(struct origin *origin, const struct entry *block,
                            const struct caller *caller, struct inventory_head *head);
void whereabouts_of_block(const struct entry *block, char place[NAME_MAX + 1]);
