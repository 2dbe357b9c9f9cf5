/*
 * Managers and their blocks, for the views and the status. Each call shows only what the caller
 * could find out by listing the directories themselves. None pins anything.
 */
#pragma once

#include "base/process.h"
#include "store/index/cached.h"
#include "store/index/totals.h"
#include "store/ops/types.h"

/* ---- Visits. The store is locked meanwhile, and strings are NULL if they are unknown. ---- */

/* One manager's blocks of one type. */
struct vfs_block_dir {
    const char *manager;
    const char *app;
    const char *app_name;
    const char *executor;
    char app_folder[BFS_NAME_MAX + 1]; /* in views/apps; empty if there is none */
    enum bfs_block_type type;
    struct vfs_totals totals;
};

/* A result other than zero ends the walk, and is returned. */
typedef int vfs_block_dir_visitor(const struct vfs_block_dir *block_dir, void *context);
int vfs_visit_block_dirs(struct bfs_store *store, const struct caller *caller,
                         vfs_block_dir_visitor *visit, void *context);

typedef void vfs_shuffle_visitor(const struct vfs_block_dir *block_dir,
                                 const struct vfs_shuffle *shuffle, void *context);
void vfs_visit_shuffles(struct bfs_store *store, const struct caller *caller,
                        vfs_shuffle_visitor *visit, void *context);

/*
 * A manager that Spark made under local/ or in a watched directory, with or without blocks. Its
 * application and its owner are unknown to a caller who may not list its folder.
 */
struct vfs_manager {
    const char *name;
    const char *app;
    const char *app_name;
    const char *executor;
    char app_folder[BFS_NAME_MAX + 1];
    const char *path; /* of its folder, from the root; NULL and zero once that is removed */
    vfs_ino folder;
    const char *source; /* instead, for a watched one: the absolute path of its folder */
    bool has_owner;
    struct process_id owner;
    struct vfs_totals kept;
    time_t kept_until; /* zero if nothing is kept */
};

typedef int vfs_manager_visitor(const struct vfs_manager *manager, void *context);
int vfs_visit_managers(struct bfs_store *store, const struct caller *caller,
                       vfs_manager_visitor *visit, void *context);

/* ---- Steps. Each gives -ENOENT at the end; `types` is a set of 1 << type. ---- */

struct vfs_listed {
    char name[BFS_NAME_MAX + 1];
    uint64_t cursor; /* zero at the start */
};

/* To the next manager that has blocks of `types`. */
int vfs_next_manager(struct bfs_store *store, unsigned types, const struct caller *caller,
                     struct vfs_listed *manager);

/* To the next block of a directory. `group` may be NULL. */
int vfs_next_block(struct bfs_store *store, vfs_ino block_dir, const struct vfs_group *group,
                   const struct caller *caller, struct vfs_listed *block);

/* Raises the group's number to the first that has a block. */
int vfs_find_group(struct bfs_store *store, vfs_ino block_dir, const struct caller *caller,
                   struct vfs_group *group);

/* ---- Questions ---- */

int vfs_find_block_dir(struct bfs_store *store, const char *manager, enum bfs_block_type type,
                       const struct caller *caller, struct vfs_attr *attr);

/* The sub-directory in which Spark wrote a block, or else would by default. */
int vfs_find_subdir(struct bfs_store *store, struct vfs_name at, uint32_t *subdir);

/*
 * A time that moves whenever one of the manager's blocks of `types` comes or goes, or an index
 * changes its size. For a NULL manager, it moves whenever the set of managers with blocks does.
 */
struct timespec vfs_blocks_changed(struct bfs_store *store, const char *manager, unsigned types);

/*
 * What the kernel may cache of a view's directory, for VFS_BRIEF_MS, while a tool walks it. Nothing
 * unless the mount watches a directory, so that a mount that Spark writes through never lags.
 */
enum cached vfs_view_caching(struct bfs_store *store);
