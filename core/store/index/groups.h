/*
 * The blocks of a block directory by sub-directory and by shuffle, so that a view lists one of
 * those without searching the others.
 */
#pragma once

#include "store/index/index.h"

/* For a block, while it is in a block directory. If memory is short it is logged, and left out. */
void groups_add(struct tree *tree, struct dir_info *block_dir, struct entry *block,
                const struct bfs_block_id *id);
void groups_remove(struct dir_info *block_dir, struct entry *block);

/*
 * The sub-directory in which Spark wrote a block, or its alias. For a block that was never under
 * local/, it is the one that Spark would choose by default.
 */
uint32_t groups_subdir_of(const struct entry *block);

/* Notes the sub-directory of a live block on its node, for when it is kept. -ENOMEM. */
int groups_record_subdir(struct tree *tree, const struct entry *block);

/* The directory's first entry in the group with a cursor above `cursor`, or NULL. */
struct entry *groups_entry_after(const struct node *block_dir, struct vfs_group group,
                                 uint64_t cursor);

/* Raises the number to the first that may have members. False if there is none. */
bool groups_skip_empty(const struct node *block_dir, struct vfs_group *group);

void groups_free(struct dir_info *block_dir);
