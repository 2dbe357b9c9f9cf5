/* Extended attributes as users see them: what a node stores, and BlockInfo under user.blockfs. */
#ifndef BLOCKFS_STORE_OPS_XATTRS_H
#define BLOCKFS_STORE_OPS_XATTRS_H

#include "store/disk/rows.h"
#include "store/ops/types.h"

/* As the system calls, for user.* only. A size of zero asks for the size. */
ssize_t vfs_getxattr(struct bfs_store *store, vfs_ino ino, const char *name, char *value,
                     size_t size);
ssize_t vfs_listxattr(struct bfs_store *store, vfs_ino ino, char *names, size_t size);
int vfs_setxattr(struct bfs_store *store, vfs_ino ino, struct vfs_xattr xattr, int flags);
int vfs_removexattr(struct bfs_store *store, vfs_ino ino, const char *name);

#endif
