/*
 * The model test: the same random calls on MNT/local and on a plain directory, which is the model.
 *
 *     model_operations.c   the calls
 *     model_steps.c        chooses calls, and makes them on both sides
 *     model_tree.c         lists and describes files
 *     model_managers.c     works out the managers and blocks that the plain tree implies
 *     model_compare.c      holds the mount against all that
 *
 * Any difference fails the test, with the seed and the last calls.
 */
#pragma once

#include "blockfs/block_id.h"
#include "tests/support/mount.h"

enum {
    MODEL_PATH_SIZE = 640,
    MODEL_MAX_ITEMS = 1024,
    MODEL_DESCRIPTORS = 6,
    MODEL_MAX_IO = 160 * 1024,
    MODEL_HISTORY = 24
};

struct path {
    char text[MODEL_PATH_SIZE];
};

struct item {
    struct path path; /* below the top of its tree */
    struct stat stat;
};

/* Sorted by path, so a directory precedes what is in it. */
struct model_tree {
    size_t count;
    struct item items[MODEL_MAX_ITEMS];
};

struct side {
    const char *top;
    int fds[MODEL_DESCRIPTORS]; /* -1 where closed */
    char seen[MODEL_MAX_IO];    /* what the last call read */
    size_t seen_size;
};

struct manager {
    struct path name;
    struct path folder; /* where it is, or last was */
    ino_t inode;        /* of the plain folder, or 0 if only kept blocks are left */
};

struct block {
    struct path manager;
    struct path name;
    struct path subdir;
    struct path source; /* opens the plain file */
    enum bfs_block_type type;
    int kept_fd; /* holds the plain file of a kept block; -1 for a live one */
};

struct model_managers {
    size_t count;
    struct manager all[MODEL_MAX_ITEMS];
};

struct file_level {
    ino_t inode; /* of the plain file */
    const char *level;
};

/* What a run came across, to show that it tested something. */
struct model_coverage {
    unsigned failures, blocks, namesakes, kept, replaced, discarded, lost;
    int64_t spills;
};

struct model {
    struct mount *mount;
    const char *const *levels; /* new files get the first; files are moved to any; ends in NULL */
    bool keeps;
    unsigned seed;
    unsigned short random[3];
    unsigned calls;
    struct path history[MODEL_HISTORY];
    struct model_coverage coverage;

    struct side plain, mounted;
    struct model_tree tree;  /* the plain one, as of the last call */
    struct model_tree shown; /* what the type directories held when last compared */
    struct model_managers managers;
    size_t block_count;
    struct block blocks[MODEL_MAX_ITEMS];
    size_t level_count;
    struct file_level file_levels[MODEL_MAX_ITEMS];
};

/* ---- model.c ---- */

#define expect(model, condition, ...) ((condition) ? (void)0 : model_fail(model, __VA_ARGS__))
_Noreturn void model_fail(const struct model *model, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Adds a line to what a failure prints. */
void model_note(struct model *model, struct path line);

/* ---- model_tree.c ---- */

struct path path_of(const char *format, ...) __attribute__((format(printf, 1, 2)));
struct path parent_of(const char *path); /* "." at the top */
const char *name_in(const char *path);

/* Adds all below TOP/FOLDER. Neither this nor describe() changes an access time. */
void tree_add(struct model_tree *tree, const char *top, const char *folder);
const struct item *tree_find(const struct model_tree *tree, const char *path);

/* How much of a file two sides must share. */
enum detail {
    ITS_BYTES,
    ALL_BUT_LINKS,
    EVERYTHING
};

/* Text that is equal for equal files. `path` is followed if it is a link. */
struct path describe(const char *path, enum detail detail);
struct path describe_status(const struct stat *stat, enum detail detail);

/* ---- model_managers.c ---- */

bool is_subdir(const char *path);
struct stat block_status(const struct block *block);

/* Brings the tree, managers and blocks up to date, after a call that may have changed a name. */
void model_find_blocks(struct model *model);

/*
 * The same after an unlink. Takes over `fd`, which was opened on the plain file before, or is -1.
 */
void model_note_unlink(struct model *model, int fd);

/* Forgets a kept block. Call model_find_blocks() next. */
void model_drop_kept(struct model *model, struct block *block);

/* The level of a plain file's counterpart, to read or to set. */
const char **model_level(struct model *model, ino_t inode);

/* Removes what an unmount loses from the model. Call model_find_blocks() once it is mounted again.
 */
void model_lose_memory(struct model *model);

/* The caller frees it. */
json_t *model_status(const struct model *model);

/* ---- model_steps.c ---- */

void model_step(struct model *model);
void model_close_all(struct model *model);

/* ---- model_compare.c ---- */

/* local/, the type directories and views/spark. */
void model_compare_trees(struct model *model);

/* The status and the catalog. No file may be open. */
void model_compare_counts(struct model *model);
