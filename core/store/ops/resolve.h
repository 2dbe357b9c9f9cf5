/* What the calls share: finding a name, and describing a node. The caller holds the tree's lock. */
#ifndef BLOCKFS_STORE_OPS_RESOLVE_H
#define BLOCKFS_STORE_OPS_RESOLVE_H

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

#endif
