/* -o remount: changes the kernel's flags on a mount that is serving. */
#ifndef BLOCKFS_FS_SESSION_REMOUNT_H
#define BLOCKFS_FS_SESSION_REMOUNT_H

#include "fs/session/options.h"

/*
 * The paths are as the user gave them. Of the flags that are set now, those that `options` do not
 * name stay only if they are in `kept_flags`, a mask of MS_ values. Raises its errors.
 */
int remount(const char *store, const char *mount_point, struct mount_options *options,
            unsigned long kept_flags);

#endif
