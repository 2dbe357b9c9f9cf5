/* All block directories, in an order in which those of one manager are neighbours. */
#pragma once

#include "store/index/index.h"

/* The directory has its name already, and no block is counted in it. */
void block_dirs_add(struct block_index *index, struct node *directory, enum bfs_block_type type);
void block_dirs_remove(struct block_index *index, struct node *directory);

/* Frees what all of them hold. No other thread is left. */
void block_dirs_free(struct block_index *index);

/* NULL gives the first. */
struct dir_info *block_dirs_next(struct block_index *index, struct dir_info *block_dir);

/* The first of a manager whose hash is above `cursor`, or NULL. No hash is zero. */
struct dir_info *block_dirs_after(struct block_index *index, uint64_t cursor);

/* Moves the time that views show for the directory. Unlike its mtime, no user can set that. */
void block_dirs_touch(struct block_index *index, struct dir_info *block_dir);

struct timespec block_dirs_time(int64_t changed_ns);

/* The same for a block that comes or goes. Call it while the totals include the block. */
void block_dirs_note_block(struct block_index *index, struct dir_info *block_dir);

/*
 * The latest such time among the manager's directories of `types`, a set of 1 << type. If it has
 * none, or is NULL, it is when the set of managers last changed.
 */
struct timespec block_dirs_changed(struct block_index *index, const char *manager, unsigned types);

/* ---- shuffles.c: how much each shuffle in a block directory holds, for the status ---- */

/* For a shuffle block, as it comes and goes. Without a block_dir, or memory, it is left out. */
void shuffles_add(struct dir_info *block_dir, struct entry *block, int32_t shuffle);
void shuffles_remove(struct dir_info *block_dir, struct entry *block);

/* Adds to the bytes of the block's shuffle. The unsigned sum wraps back for a decrease. */
void shuffles_count(struct dir_info *block_dir, const struct entry *block, uint64_t bytes);

/* In the order of their ids; NULL gives the first. */
const struct vfs_shuffle *shuffles_next(const struct dir_info *block_dir,
                                        const struct vfs_shuffle *shuffle);

void shuffles_free(struct dir_info *block_dir);
