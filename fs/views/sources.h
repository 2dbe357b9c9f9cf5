/*
 * The stored blocks that one computed file is made of, as they were at its lookup. The lookup finds
 * them with a searcher, which notes each one. An open later gets the very same blocks from a
 * replayer, even if their names have changed.
 */
#ifndef BLOCKFS_FS_VIEWS_SOURCES_H
#define BLOCKFS_FS_VIEWS_SOURCES_H

#include "fs/session/view.h"
#include "spark/formats/finder.h"
#include "store/ops/vfs.h"

/* An empty set is all zeros, except for `store`. The set does not keep its blocks from removal. */
struct sources {
    struct bfs_store *store;
    struct source_block *found;
    size_t count;
    size_t capacity;
    struct stat stat;            /* of the first */
    struct view_version version; /* of them all */
};

/* A finder that looks in one block directory with a caller's rights, and adds to `sources`. */
struct sources_search {
    struct sources *sources;
    vfs_ino block_dir;
    const struct caller *caller;
};
struct finder sources_searcher(struct sources_search *search);

/*
 * A finder of the blocks that were added, by the names they had then. It gives -ESTALE for one that
 * has since been removed.
 */
struct sources_replay {
    const struct sources *sources;
    size_t next;
};
struct finder sources_replayer(struct sources_replay *replay);

/* False once one of them has been opened for writing. */
bool sources_are_current(const struct sources *sources);

/*
 * Keeps the blocks for a short while even if they are removed, so that the open which follows a
 * lookup finds them.
 */
void sources_expect_open(const struct sources *sources);

/* The memory that the set holds. */
size_t sources_bytes(const struct sources *sources);

void sources_free(struct sources *sources);

#endif
