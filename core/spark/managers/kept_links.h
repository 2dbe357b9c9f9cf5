/* Removing the links that keep= has left in a watched directory, for `blockfs gc --kept`. */
#ifndef BLOCKFS_SPARK_MANAGERS_KEPT_LINKS_H
#define BLOCKFS_SPARK_MANAGERS_KEPT_LINKS_H

#include "spark/managers/sweep.h"

/*
 * `kept` is an open .blockfs-kept, and sweep->folder its path. Removes the links of each store
 * whose daemon is known to have ended, and then the folders if they are empty. The bytes of a block
 * that Spark still has are not counted. Reports each failure, and each store that it leaves
 * (-EBUSY), and returns the last of those.
 */
int kept_links_sweep(const struct sweep *sweep, int kept);

#endif
