/*
 * Each of these makes the rights that decide one kind of call as fresh as its request, where an
 * origin learns of changes only later. They do nothing for root, whom no check stops. Call one
 * before access_lock(), with no lock held.
 */
#ifndef BLOCKFS_STORE_OPS_REFRESH_H
#define BLOCKFS_STORE_OPS_REFRESH_H

#include "store/ops/apps.h"

/* Whether the calls below have anything to do for this caller. */
bool refresh_is_needed(struct bfs_store *store, const struct caller *caller);

/* The way to a file or its alias, or to the folder of an alias directory's manager. */
void refresh_node(struct bfs_store *store, vfs_ino ino, const struct caller *caller);

/* The same for a name. Without one, all that decides what a listing of the directory shows. */
void refresh_name(struct bfs_store *store, struct vfs_name at);

/* The ways to all managers, and to the folders in which origins look for them. */
void refresh_managers(struct bfs_store *store, const struct caller *caller);

/* The ways to the sub-directories of an application's managers. */
void refresh_app(struct bfs_store *store, const struct vfs_app *wanted,
                 const struct caller *caller);

#endif
