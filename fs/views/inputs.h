/*
 * The stored blocks that one computed file is made of, as they were at its lookup. The lookup finds
 * them with a searcher, which notes each one. An open later gets the very same blocks from a
 * replayer, even if their names have changed.
 */
#pragma once

#include "fs/session/view.h"
#include "spark/formats/finder.h"
#include "store/ops/vfs.h"

/* An empty set is all zeros, except for `store`. The set does not keep its blocks from removal. */
struct inputs {
    struct bfs_store *store;
    struct input_block *found;
    size_t count;
    size_t capacity;
    struct stat stat;            /* of the first */
    struct view_version version; /* of them all */
};

/* A finder that looks in one block directory with a caller's rights, and adds to `inputs`. */
struct inputs_search {
    struct inputs *inputs;
    vfs_ino block_dir;
    const struct caller *caller;
};
struct finder inputs_searcher(struct inputs_search *search);

/*
 * A finder of the blocks that were added, by the names they had then. It gives -ESTALE for one that
 * has since been removed.
 */
struct inputs_replay {
    const struct inputs *inputs;
    size_t next;
};
struct finder inputs_replayer(struct inputs_replay *replay);

/* False once one of them has been opened for writing. */
bool inputs_are_current(const struct inputs *inputs);

/*
 * Keeps the blocks for a short while even if they are removed, so that the open which follows a
 * lookup finds them.
 */
void inputs_expect_open(const struct inputs *inputs);

/* The memory that the set holds. */
size_t inputs_bytes(const struct inputs *inputs);

void inputs_free(struct inputs *inputs);
