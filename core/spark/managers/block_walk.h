/*
 * Finds the blocks below any directory, on a mount or not. They may lie directly in it, in Spark's
 * sub-directories, or in the directories of many managers.
 */
#ifndef BLOCKFS_SPARK_MANAGERS_BLOCK_WALK_H
#define BLOCKFS_SPARK_MANAGERS_BLOCK_WALK_H

#include "spark/managers/manager_dir.h"

#include <blockfs/block_id.h>
#include <sys/stat.h>
#include <time.h>

struct found_block {
    char *path;       /* starts with the directory as it was given */
    const char *name; /* the end of `path` */
    char *manager;    /* the nearest blockmgr-* or merge_manager* around it, or "default" */
    enum bfs_block_kind kind;
    enum bfs_block_type type;
    bool is_pending; /* Spark is still writing it, as NAME.UUID; `kind` is that of NAME */
    uint64_t size;
    ino_t inode;
    struct timespec modified;
    const struct manager_dir *dir;

    /*
     * Only block_scan.c sets these: how much of the name the files of a set share, and the
     * directory whose set the file joins when several managers have files of one name.
     */
    size_t stem_length;
    const struct manager_dir *group;
};

/* Which blocks a walk collects. All zeros means every block that has its final name. */
struct walk_scope {
    const char *prefix;
    bool wants_pending;
    bool skips_checksums;
    bool is_one_manager; /* enters only Spark's sub-directories */
};

/* Set `scope`, and zero the rest. The list owns its blocks and directories. */
struct block_list {
    struct walk_scope scope;
    struct manager_dir *dirs;
    struct found_block *blocks;
    size_t count;
    size_t capacity;
    size_t other_files; /* entries that are neither blocks nor directories */
    size_t unreadable;  /* entries that could not be examined; each was reported */
};

/*
 * Adds the blocks below `directory` to `list`, in no fixed order. `directory` may itself be a
 * manager's directory. Symbolic links below it are not followed, and lost+found is not entered,
 * since what lies there may be torn. Nor is .blockfs-kept. A store is refused, since its files have
 * numbers for names.
 *
 * A negative errno has been reported, and means that the walk as a whole failed. Single entries
 * that cannot be read are reported and counted, and are no failure.
 */
int block_walk(const char *directory, struct block_list *list);

bool directory_is_store(const char *directory);

/* Whether the file still has the size and the time with which it was found. */
bool found_block_is_unchanged(const struct found_block *block, const struct stat *now);

/* Whether both are in one manager's directory. False if either is NULL. */
bool is_in_same_dir(const struct found_block *a, const struct found_block *b);

void found_block_free(struct found_block *block);
void block_list_free(struct block_list *list);

#endif
