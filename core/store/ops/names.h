/*
 * Making, linking, renaming and removing. A new name gives -EPERM in the root, and for a block in
 * the directory of another type.
 */
#pragma once

#include "store/data/files.h"
#include "store/ops/types.h"

struct vfs_new_node {
    mode_t mode;
    dev_t device;
    const char *target;   /* of a symbolic link */
    enum bfs_level level; /* of a regular file */
};

/*
 * Makes a node of any kind, and pins it. With a NULL name it is made as if for that directory, but
 * left for vfs_link() to name.
 */
int vfs_make(struct bfs_store *store, struct vfs_name at, const struct vfs_new_node *new_node,
             struct vfs_attr *attr);

/* Makes a regular file, pins it, and opens it for the kernel; or leaves nothing behind. */
int vfs_create(struct bfs_store *store, struct vfs_name at, mode_t mode, int flags,
               struct vfs_attr *attr, struct vfs_file **file);

/* Pins the node. */
int vfs_link(struct bfs_store *store, vfs_ino ino, struct vfs_name at, enum vfs_clash clash,
             struct vfs_attr *attr);

int vfs_unlink(struct bfs_store *store, struct vfs_name at);
int vfs_rmdir(struct bfs_store *store, struct vfs_name at);

/* As renameat2(2). It happens whole or not at all. */
int vfs_rename(struct bfs_store *store, struct vfs_name from, struct vfs_name to,
               enum vfs_clash clash);
