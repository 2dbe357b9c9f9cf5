/* Finding Spark's managers: the blockmgr-* and merge_manager* folders under local/. */
#pragma once

#include "store/index/index.h"

/* Gives a directory, and all below it, the role that it has now that it was made or moved. */
void managers_review(struct block_index *index, struct node *directory);

/* Whether a directory is the folder of a running application's manager, and so lies on no disk. */
bool managers_is_of_running_app(const struct node *directory);

/* Call it before a directory is removed, or given another name. */
void managers_release(struct block_index *index, struct node *directory);

/* The owner or the attributes of any directory may have changed, and with them an application. */
void managers_note_change(struct block_index *index, struct node *directory);

/* Removes a ROLE_MANAGER directory that has neither a folder under local/ nor a kept block. */
void managers_remove_if_unused(struct block_index *index, struct node *manager);

/* A user is about to store this name in a type directory, so a manager that has it gets another. */
void managers_yield_name(struct block_index *index, const char *name);

/* Joins managers to their folders, once the directories are loaded and before any file is. */
void managers_load(struct block_index *index);

/*
 * aliases.c: TYPE/MANAGER/ for a manager under local/. Such a directory exists while it has an
 * alias. Nothing pins it, and its number follows from its manager's, so it is the same each time
 * that it returns.
 */

/* Gives a live or kept block its alias. If memory is short it logs that, and gives none. */
void aliases_add(struct block_index *index, struct entry *block);
void aliases_remove(struct block_index *index, struct entry *block);

/* NULL while the manager has no block of that type. */
struct node *aliases_dir_of(const struct block_index *index, const struct node *manager,
                            enum bfs_block_type type);

/* Follows a change of the manager's name. */
void aliases_rename(struct block_index *index, const struct node *manager);
