/* The views that computed.c names, and the parts that they share. Only this folder includes it. */
#pragma once

#include "fs/views/computed.h"
#include "fs/views/decoded_file.h"
#include "fs/views/schemas.h"

#include <jansson.h>

#define BRIEF_SECONDS (VFS_BRIEF_MS / 1e3)

/* ---- A computed directory with one directory for each manager ---- */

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

/* The `caching` of any directory that is a manager_node. */
struct view_caching folder_caching(struct view_node *directory);

/* Attributes for a directory that spans the managers of an application. */
struct stat app_folder_stat(const struct vfs_app *app);

/* ---- Files ---- */

/*
 * A range is a part of a shuffle's data file that opens under the name Spark has for it: a segment,
 * a batch of segments, or a chunk of a merged shuffle. It opens in the directory that has the
 * shuffle's index.
 */

/* Fails as vfs_find_range() does. The store must outlive the node. */
int range_look_up(struct bfs_store *store, struct vfs_name at, struct view_node **found);

/*
 * A decoded file's size takes the block's bytes to tell, but a lookup must fetch nothing. So until
 * they are fetched, this stands in for it, with the block's own size. Its open fetches them, and
 * has the kernel look the name up again. False if the block needs no stand-in.
 */
bool range_stand_in(struct bfs_store *store, struct vfs_name at, struct view_node **found);

/*
 * For a view that shows a stored block in another place. The kernel is given the block's read-only
 * alias, which it can read by passthrough.
 */
int alias_look_up(struct bfs_store *store, struct vfs_name at, struct view_node **found);

/*
 * A computed file whose bytes are fixed at its lookup: its size is exact, and it never tears. Makes
 * a file of `text`, a string from malloc(), and takes ownership of that even if it fails with
 * -ENOMEM. No two of these files have the same version.
 */
int text_make(char *text, struct view_node **node);

/*
 * .blockfs/metrics: the mount's figures in Prometheus's text format, as of the lookup. The caller
 * owns the node. Only the blocks and directories that `caller` may see are in it.
 */
int metrics_make(const struct mount_info *mount, const struct caller *caller,
                 struct view_node **node);

/*
 * .blockfs/status.json: the daemon's state and the store's usage, as one line. The caller owns the
 * node. It names only what `caller` could find on the disk.
 */
int status_make(const struct mount_info *mount, const struct caller *caller,
                struct view_node **node);

/*
 * The field "apps" of the status. Sums the status's `managers` by application, into a new array.
 * NULL without memory.
 */
json_t *status_apps_of(const json_t *managers);

/*
 * One block's rows, as lines of JSON. stat() gives the exact size, so a lookup reads them. As
 * decoded_file_look_up(), with the schema at `place`, which may be NULL. If it holds no rows, or
 * they do not fit the schema, this logs why and fails with -EIO. A block with credentials is one
 * line that names it.
 */
int rows_file_look_up(const struct rows_context *context, struct vfs_name at, const char *owner,
                      const struct schema_place *place, struct view_node **found);

/* ---- The folders of views/ ---- */

/*
 * views/apps/APP/: TYPE/MANAGER/NAME, reducers/S/R/ and rows/S/R/, over all of its managers.
 * `computed` must outlive the node.
 */
int apps_view_make(struct computed *computed, struct stat stat, struct view_node **node);

/* views/decoded/TYPE/[MANAGER/]NAME: the type directories again, with each block decompressed. */
int decoded_view_make(struct computed *computed, struct stat stat, struct view_node **node);

/* views/json: the same with each block's rows, and only the names that can have rows. */
int json_view_make(struct computed *computed, struct stat stat, struct view_node **node);

/*
 * views/reducers/MANAGER/S/R/shuffle_S_M_R: what each reducer fetches, read from the indexes. The
 * view of MANAGER/. Give it to managers_view_make(). If the manager_node has an application, it
 * shows all managers of that instead. If it has `rows`, each segment shows as its rows, as in
 * views/rows.
 */
extern const struct view reducers_manager_view;

/*
 * views/spark/MANAGER/XX/NAME: any manager's blocks, in the layout that Spark gives them. The view
 * of MANAGER/. Give it to managers_view_make().
 */
extern const struct view spark_manager_view;
