/* .blockfs/metrics: the mount's figures in Prometheus's text format, as of the lookup. */
#ifndef BLOCKFS_FS_VIEWS_METRICS_H
#define BLOCKFS_FS_VIEWS_METRICS_H

#include "fs/session/view.h"
#include "fs/views/mount_info.h"

/* The caller owns the node. Only the blocks and directories that `caller` may see are in it. */
int metrics_make(const struct mount_info *mount, const struct caller *caller,
                 struct view_node **node);

#endif
