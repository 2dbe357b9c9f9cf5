/*
 * Retention. With keep=, a block that Spark deletes moves into its manager's hidden directory, and
 * its alias stays, until its time is up or its space is needed.
 */
#pragma once

#include "store/index/index.h"

/* As index_unlink(), and keeps the file if that is due. */
void kept_unlink(struct block_index *index, struct entry *entry);

/* The same, but what is kept is `node`, a file with the same bytes and no name. */
void kept_unlink_for(struct block_index *index, struct entry *entry, struct node *node);

/* As entry_create(), for a name that is loaded. `kept_until` is zero unless it is a kept block's.
 */
struct entry *kept_create_entry(struct tree *tree, struct node *parent, const char *name,
                                uint32_t kept_until);

/*
 * Releases the files that linger, or else removes a spare file, or else the oldest of the store's
 * own kept blocks in that tier. False if there is none of these.
 */
bool kept_give_way(struct block_index *index, enum bfs_tier tier);

/* The same for the oldest of all, when its inode is needed. */
bool kept_give_inode(struct block_index *index);

/* The alias of the one that was deleted first, or NULL. */
const struct entry *kept_oldest(const struct kept_blocks *kept);

/* Removes a kept block before its time, and counts that. */
void kept_evict(struct block_index *index, struct entry *block);

/* After removing this many kept blocks, a thread lets others have the lock. */
#define KEPT_BATCH 1024

/* Removes a batch of these whose time is up. Returns whether there may be more. */
bool kept_remove_expired(struct block_index *index, const struct kept_blocks *kept);

/* The earliest among these; UINT32_MAX if there are none. */
uint32_t kept_first_deadline(const struct kept_blocks *kept);

/* ---- kept_queue.c: the kept blocks, oldest first ---- */

/* For a kept block that has an alias. */
void kept_queue_add(struct block_index *index, struct entry *block);
void kept_queue_remove(struct block_index *index, struct entry *block);

/* Puts the blocks that were loaded in order of age. -ENOMEM. */
int kept_queue_sort(struct block_index *index);
