/* Opening and closing regular files. These take the locks that they need. */
#pragma once

#include "block/ino.h"

struct data;

/* An open file. It pins its node, and lives until vfs_close() or bfs_store_close(). */
struct vfs_file;

enum vfs_opener {
    VFS_FOR_DAEMON,
    VFS_FOR_KERNEL /* only such a file can get passthrough */
};

/* For vfs_open(). */
int files_open(struct data *data, vfs_ino ino, int flags, enum vfs_opener opener,
               struct vfs_file **file);

void vfs_close(struct vfs_file *file);

/* Zero if the kernel must send its reads and writes to the daemon. */
int vfs_backing_id(const struct vfs_file *file);

/* Whether vfs_flush() could have anything to report. */
bool vfs_needs_flush(const struct vfs_file *file);

/* -ENOSPC if passthrough writes have overrun disk=. */
int vfs_flush(struct vfs_file *file);
