/* What a mount tells other processes about its daemon and its files. */
#ifndef BLOCKFS_SPARK_MANAGERS_MOUNT_STATUS_H
#define BLOCKFS_SPARK_MANAGERS_MOUNT_STATUS_H

#include "spark/managers/mount_root.h"

#include <jansson.h>

/*
 * Returns a new reference to the mount's .blockfs/status.json, or NULL once it has reported why
 * not.
 */
json_t *mount_status_read(const struct mount_root *root);

/* Whether the file is on a mount, and open for writing there. */
bool file_is_being_written(const char *path);

/* Whether it is a block that Spark has deleted, and that a mount keeps. */
bool file_is_kept(const char *path);

#endif
