/* A computed directory with one directory for each manager. */
#ifndef BLOCKFS_FS_VIEWS_MANAGERS_H
#define BLOCKFS_FS_VIEWS_MANAGERS_H

#include "fs/session/view.h"
#include "store/ops/vfs.h"

/* The first member of a manager's or an application's directory, which is freed with free(). */
struct manager_node {
    struct view_node node;
    struct bfs_store *store;
    char manager[BFS_NAME_MAX + 1];
    struct vfs_app app;              /* its name is empty outside views/apps */
    const struct rows_context *rows; /* NULL in a view that has no rows below it */
};

/* Makes a node of `size` bytes from `contents`, for a view that frees it with view_free(). */
int node_copy(const void *contents, size_t size, struct view_node **node);

/* A directory inside `above`, of the same manager and application. */
struct manager_node manager_node_in(const struct manager_node *above, const struct view *view,
                                    struct stat stat);

#define ALL_BLOCK_TYPES ((1U << BFS_TYPE_COUNT) - 1)

/*
 * Makes a directory of the managers that have blocks of `types`, a mask of 1 << type. Each of them
 * is a plain manager_node whose view is `inside` and which has `rows`, with the owner and mode of
 * the manager's own directory.
 */
int managers_view_make(struct bfs_store *store, unsigned types, const struct view *inside,
                       const struct rows_context *rows, struct stat stat, struct view_node **node);

/* Attributes for any directory that shows a part of the manager. -ENOENT or -EACCES. */
int managers_view_stat(struct bfs_store *store, unsigned types, const char *manager,
                       const struct caller *caller, struct stat *stat);

/* Attributes for a directory that spans the managers of an application. */
struct stat app_folder_stat(const struct vfs_app *app);

#endif
