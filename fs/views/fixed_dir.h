/* A computed directory with a fixed set of names. */
#ifndef BLOCKFS_FS_VIEWS_FIXED_DIR_H
#define BLOCKFS_FS_VIEWS_FIXED_DIR_H

#include "fs/session/view.h"

#include <time.h>

/* One name in the directory. An array of these ends with one whose name is NULL. */
struct fixed_dir_child {
    const char *name;
    mode_t type;
    int (*make)(void *context, const struct caller *caller, struct view_node **node);
};

/* -ENOENT if `name` is none of the children's. */
int fixed_dir_look_up(const struct fixed_dir_child *children, void *context, const char *name,
                      const struct caller *caller, struct view_node **found);

struct stat fixed_dir_stat(struct timespec made);

/* `children` and `context` are borrowed for the life of the node. */
int fixed_dir_make(const struct fixed_dir_child *children, void *context, struct timespec made,
                   struct view_node **node);

#endif
