/* Finds Spark's own file behind a block that a mount shows from a watched directory. */
#ifndef BLOCKFS_SPARK_VERIFY_WATCHED_FILE_H
#define BLOCKFS_SPARK_VERIFY_WATCHED_FILE_H

#include "spark/managers/block_walk.h"

/*
 * Opens the directory that holds `file`: the manager's own, which is open as `manager`, or one of
 * Spark's sub-directories. Follows no link. Returns the descriptor or a negative errno, which is
 * -ENOENT if Spark has deleted the file, and -ESTALE if it has changed since it was found.
 */
int watched_file_open_parent(int manager, const struct found_block *file);

#endif
