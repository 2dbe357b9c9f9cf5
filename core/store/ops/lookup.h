/* Looking names up, and listing directories. */
#pragma once

#include "store/ops/types.h"

/* Pins the node. */
int vfs_lookup(struct bfs_store *store, struct vfs_name at, struct vfs_attr *attr);

/* The same by number, for a file handle. */
int vfs_pin(struct bfs_store *store, vfs_ino ino, struct vfs_attr *attr);
void vfs_unpin(struct bfs_store *store, vfs_ino ino, uint64_t pins);

/* Cursors below this are free for the caller's own entries, such as "." and "..". */
#define VFS_FIRST_CURSOR 16

struct vfs_entry {
    char name[BFS_NAME_MAX + 1];
    struct vfs_attr attr;
    uint64_t cursor; /* continues the listing after this entry */
};

/*
 * Gives the entry that follows `cursor` and pins it, or -ENOENT at the end. A listing that starts
 * at zero meets each name that exists throughout exactly once, whatever else comes and goes.
 */
int vfs_next(struct bfs_store *store, vfs_ino directory, uint64_t cursor,
             const struct caller *caller, struct vfs_entry *entry);

/* The root, and a directory that has been removed, are their own parents. */
vfs_ino vfs_parent(struct bfs_store *store, vfs_ino directory);
