/*
 * Comparing a watched directory's folder of links with its nodes: at each mount, when its disk
 * comes back, and when someone else may have taken links. The caller holds no lock.
 */
#ifndef BLOCKFS_STORE_WATCH_SORT_OUT_H
#define BLOCKFS_STORE_WATCH_SORT_OUT_H

#include "store/watch/watched.h"

/*
 * Removes each link that has no node, and each kept block that has no link or may not be whole (see
 * retention.h). The other links are entered in the disk's ledger. The directory `root` and its
 * `links` are each open, or a negative errno. Fails if the links cannot be listed or entered, which
 * drops the kept blocks, and leaves watched->needs_sorting_out set.
 */
int sort_out_links(struct watched *watched, int root, int links);

#endif
