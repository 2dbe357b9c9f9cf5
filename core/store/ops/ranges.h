/* Segments, batches and chunks: blocks that are a range of a data file, found through its index. */
#pragma once

#include "store/data/io.h"
#include "store/ops/types.h"

/*
 * Finds a range by its name, beside its index in a directory of shuffle blocks. `stat` is filled
 * but for st_ino. -ENOENT if there is none; -EIO, with a line in the log, if the index is damaged;
 * -EACCES if the caller may not read the index.
 * Its data may lie in another manager, as joins.h says. If that is removed within a second, that
 * stays long enough to be opened.
 */
int vfs_find_range(struct bfs_store *store, struct vfs_name at, struct vfs_range *range,
                   struct stat *stat);

/* The same for a stored block, which is all of its own data and index. */
int vfs_find_whole(struct bfs_store *store, struct vfs_name at, struct vfs_range *range,
                   struct stat *stat);

/*
 * For one that is unfetched. It may take as long as the network does, and then the name must be
 * found again. -ENOENT if Spark no longer has it; any other failure raises an error.
 */
int vfs_fetch(struct bfs_store *store, const struct vfs_range *range);

/* Whether any block in this block directory could be unfetched. */
bool vfs_may_fetch_in(struct bfs_store *store, vfs_ino block_dir);

/* Starts that second anew. */
void vfs_range_expect_open(struct bfs_store *store, const struct vfs_range *range);

/* False once its index or its data has been opened for writing. */
bool vfs_range_is_current(struct bfs_store *store, const struct vfs_range *range);

struct live_app;

/*
 * If a running application has the stored block, returns what `visit` does, which borrows that
 * application and may take its time. Otherwise it returns zero.
 */
int vfs_visit_app_of(struct bfs_store *store, struct vfs_name at,
                     int (*visit)(struct live_app *app, void *context), void *context);
