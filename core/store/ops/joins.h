/*
 * Spark hashes each file to one of an executor's disks, and each disk has a manager of its own. So
 * an index and its data file may lie in different managers. The caller holds the tree's lock.
 */
#pragma once

#include "store/ops/store.h"
#include "store/ops/types.h"

/* The data file that an index lacks. */
struct join {
    struct vfs_name data; /* where it would be, were it beside the index */
    const char *index_name;
    uint64_t size; /* as the index states it */
};

/* Whether the directory's application has any data file of that name. */
bool join_is_possible(struct bfs_store *store, struct vfs_name data);

/*
 * Finds the data file among the managers of the index's owner or, if they have none of that name,
 * among those of its application. Names recur in each attempt of a job, so exactly one file must
 * have the size. Otherwise the result is -EIO, and `*problem` is a static phrase for the log.
 *
 * -ENOENT if no file has the name; -EACCES if the one is closed to the caller; -ENOMEM. Take the
 * lock with access_lock(). It may be dropped for a moment. `*data` is not pinned.
 */
int join_find_data(struct bfs_store *store, const struct join *join, struct node **data,
                   const char **problem);
