/* stat, chmod and their kin. */
#pragma once

#include "store/data/files.h"
#include "store/disk/rows.h"
#include "store/ops/types.h"

/* The caller, who may be NULL, matters only to the mode of an alias whose original has an ACL. */
int vfs_stat(struct bfs_store *store, vfs_ino ino, const struct caller *caller,
             struct vfs_attr *attr);

enum vfs_alias_use {
    VFS_TO_DESCRIBE, /* which may be by a descriptor, so an open file passes */
    VFS_TO_OPEN
};

/*
 * The kernel may have reached an alias by a cached name, and checked a cached mode. This checks
 * both again if they have changed since. -ESTALE makes the kernel look the name up anew; or
 * -EACCES.
 */
int vfs_check_alias(struct bfs_store *store, vfs_ino alias, const struct caller *caller,
                    enum vfs_alias_use use);

int vfs_readlink(struct bfs_store *store, vfs_ino ino, char *target, size_t size);

enum vfs_field {
    VFS_SET_MODE = 1 << 0,
    VFS_SET_UID = 1 << 1,
    VFS_SET_GID = 1 << 2,
    VFS_SET_SIZE = 1 << 3,
    VFS_SET_ATIME = 1 << 4, /* either time may be UTIME_NOW */
    VFS_SET_MTIME = 1 << 5,
    VFS_DROP_SET_ID = 1 << 6,
};

/*
 * Copies the `fields` of `values` to the node. VFS_DROP_SET_ID by itself gives -EPERM if it would
 * change the mode of another user's file that is not open for writing.
 */
int vfs_change(struct bfs_store *store, vfs_ino ino, unsigned fields, const struct stat *values,
               const struct caller *caller, struct vfs_attr *attr);

/* Clears the set-id bits, as a write by an unprivileged user must. */
void vfs_drop_set_id(struct vfs_file *file, const struct caller *caller);

/*
 * -EACCES unless the caller may read the file, or list the directory. It is for what is computed
 * from a node that the kernel has not checked.
 */
int vfs_check_readable(struct bfs_store *store, vfs_ino ino, const struct caller *caller);

/*
 * xattrs.c: extended attributes as users see them: what a node stores, and BlockInfo under
 * user.blockfs.
 */

/* As the system calls, for user.* only. A size of zero asks for the size. */
ssize_t vfs_getxattr(struct bfs_store *store, vfs_ino ino, const char *name, char *value,
                     size_t size);
ssize_t vfs_listxattr(struct bfs_store *store, vfs_ino ino, char *names, size_t size);
int vfs_setxattr(struct bfs_store *store, vfs_ino ino, struct vfs_xattr xattr, int flags);
int vfs_removexattr(struct bfs_store *store, vfs_ino ino, const char *name);
