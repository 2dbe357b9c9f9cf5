/* What a mount tells other processes about its daemon and its files. */
#ifndef BLOCKFS_SPARK_MANAGERS_MOUNT_STATUS_H
#define BLOCKFS_SPARK_MANAGERS_MOUNT_STATUS_H

#include "spark/managers/mount_root.h"

#include <jansson.h>

/* Returns a new reference to the mount's .blockfs/status.json, or NULL after raising an error. */
json_t *mount_status_read(const struct mount_root *root);

#define WRITER_ATTRIBUTE "user.blockfs.writer" /* the file is open for writing on the mount */
#define KEPT_ATTRIBUTE                                                         \
    "user.blockfs.kept" /* Spark has deleted the block, and the mount keeps it \
                         */

/* Whether the file has one of those attributes, and it is "true". */
bool file_has_flag(const char *path, const char *attribute);

#endif
