/* .blockfs/status.json: the daemon's state and the store's usage, as one line. */
#ifndef BLOCKFS_FS_VIEWS_STATUS_H
#define BLOCKFS_FS_VIEWS_STATUS_H

#include "fs/session/view.h"
#include "fs/views/mount_info.h"

/* The caller owns the node. It names only what `caller` could find on the disk. */
int status_make(const struct mount_info *mount, const struct caller *caller,
                struct view_node **node);

#endif
