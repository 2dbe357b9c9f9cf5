/* What the calls share: finding a name, and describing a node. The caller holds the tree's lock. */
#pragma once

#include "store/ops/apps.h"
#include "store/ops/store.h"
#include "store/ops/types.h"

/* A name, resolved. Nothing is pinned, so it holds only until the lock is dropped. */
struct place {
    struct node *parent;
    const char *name;
    struct entry *entry; /* NULL if the name is free */
};

/* Takes the tree's lock, ready to resolve that name; see access_lock(). */
void resolve_lock(struct bfs_store *store, struct vfs_name at);

/* Fails unless it is a directory that has not been removed. */
int resolve_directory(struct bfs_store *store, vfs_ino ino, struct node **directory);

/* The same for the parent. Also fails if the name is too long, or closed to the caller. */
int resolve(struct bfs_store *store, struct vfs_name at, struct place *place);

/* The same, and -ENOENT if the name is free. */
int resolve_existing(struct bfs_store *store, struct vfs_name at, struct place *place);

/* -EROFS for an alias, or the directory of one. */
int check_writable(const struct place *place);

/* Whether the entry could be removed by rmdir (`as_directory`) or by unlink. */
int check_removable(const struct entry *entry, bool as_directory);

/* The size and the times may lag behind a passthrough writer. The caller may be NULL; for another,
 * the mode also grants what a foreign node's ACL does. */
void stat_node(const struct node *node, const struct caller *caller, struct vfs_attr *attr);

/* This waits for the true ones. The caller has a pin, as the lock may be dropped for a moment. */
void stat_node_afresh(struct bfs_store *store, struct node *node, const struct caller *caller,
                      struct vfs_attr *attr);

/* Turns a file's attributes into those of its alias. Needs no lock. */
void stat_as_alias(struct vfs_attr *attr);

/* For the attributes of an alias or its directory that the kernel will get: lets it cache them, if
 * it may. */
void stat_allow_caching(struct bfs_store *store, struct node *node, struct vfs_attr *attr);

/*
 * refresh.c: each of these makes the rights that decide one kind of call as fresh as its request,
 * where an origin learns of changes only later. They do nothing for root, whom no check stops. Call
 * one before access_lock(), with no lock held.
 */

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
