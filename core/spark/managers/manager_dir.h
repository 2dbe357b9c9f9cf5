/*
 * The directory in which one block manager keeps its blocks, such as blockmgr-UUID. Spark spreads
 * the blocks over sub-directories that are named with hex digits (00 to 3f). In a copy, or on a
 * mount, they may also lie in the manager's directory itself.
 */
#ifndef BLOCKFS_SPARK_MANAGERS_MANAGER_DIR_H
#define BLOCKFS_SPARK_MANAGERS_MANAGER_DIR_H

#include <blockfs/block_id.h>
#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

struct manager_dir {
    struct manager_dir *next;
    char *path;
    char *app; /* from user.blockfs.app, or a folder on the way that is an id; else NULL */
    dev_t device;
    ino_t inode;
    bool is_on_fuse;
};

/*
 * Whether `folder` is one of Spark's sub-directories, so that the manager's directory is its
 * parent.
 */
bool is_spark_subdir(const char *folder);

/* As dirname(3), but into a buffer of its own. A path without a slash gives ".". */
void parent_path_of(const char *path, char parent[PATH_MAX]);

/* Returns NULL without memory. Fields that cannot be read from the directory stay zero. */
struct manager_dir *manager_dir_new(const char *path);

/* Frees `dirs` and all that follow it by `next`. */
void manager_dir_free_all(struct manager_dir *dirs);

/*
 * Whether the directory is in a mount's views/decoded or views/rows. The data files there are
 * decompressed, so the indexes' offsets do not apply to them.
 */
bool manager_dir_is_decoded(const struct manager_dir *dir);

/*
 * If `dir` is a read-only view on a mount, gives the writable directory whose blocks it shows.
 * Returns false if it is no such view, or if Spark has removed that directory.
 */
bool manager_dir_source(const struct manager_dir *dir, char source[PATH_MAX]);

/* If `dir` shows a watched manager on a mount, gives Spark's folder, for as long as that exists. */
bool manager_dir_watched_source(const struct manager_dir *dir, char source[PATH_MAX]);

/*
 * Whether it is a mount's views/rows, or the reducers/ or rows/ of an application, which all repeat
 * what is beside them.
 */
bool repeats_shuffles(const char *folder);

#endif
