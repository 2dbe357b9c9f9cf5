/*
 * When a live block gets its link. See pass.h.
 *
 * Only a finished block has one. A file that is still open for writing could grow past keep_max=
 * while the daemon is dead, and would be kept half written.
 */
#ifndef BLOCKFS_STORE_WATCH_LINKING_H
#define BLOCKFS_STORE_WATCH_LINKING_H

#include "store/watch/pass.h"

/* A block as a pass has just found it. */
struct sighting {
    const struct event *event;
    int directory; /* open */
    struct node *block;
    enum bfs_block_type type;
    const struct stat *file;
    bool has_changed; /* its size or its mtime, since its node last saw them; or the node is new */
};

/* Gives the block a link or takes its link away. If it has none, its `miss` says why. */
void linking_follow(struct pass *pass, const struct sighting *sighting);

#endif
