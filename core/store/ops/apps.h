/*
 * Applications and their managers, for views/apps. As in listing.h, each call shows only what the
 * caller could find out by listing the directories, gives -ENOENT at the end, and pins nothing.
 */
#pragma once

#include "store/ops/listing.h"

/* Names one application, whoever asks. */
struct vfs_app {
    char name[BFS_NAME_MAX + 1];
    uid_t uid;
};

/*
 * An application's folder is called NAME if it is the caller's own, or if they can see no other of
 * that name. Otherwise it is listed as NAME@UID, under which it can always be found.
 */
int vfs_next_app(struct bfs_store *store, const struct caller *caller, struct vfs_listed *folder);
int vfs_find_app(struct bfs_store *store, const char *folder, const struct caller *caller,
                 struct vfs_app *found);

/* The store is locked meanwhile. It comes to those that have blocks which the caller may list. */
typedef void vfs_app_visitor(const char *folder, const struct vfs_totals *totals, void *context);
void vfs_visit_apps(struct bfs_store *store, const struct caller *caller, vfs_app_visitor *visit,
                    void *context);

/* As vfs_next_manager() and vfs_find_block_dir(), within the application. */
int vfs_next_app_manager(struct bfs_store *store, const struct vfs_app *wanted,
                         enum bfs_block_type type, const struct caller *caller,
                         struct vfs_listed *manager);
int vfs_find_app_dir(struct bfs_store *store, const struct vfs_app *wanted, const char *manager,
                     enum bfs_block_type type, const struct caller *caller, struct vfs_attr *attr);

/* The index of one map. */
struct vfs_app_map {
    uint32_t shuffle;
    struct vfs_listed index;
    vfs_ino block_dir;
};

/*
 * To the next map of the shuffle or, after its last, to the first of a later shuffle. A name that
 * several managers have comes once. It can fail with -ENOMEM, as can the next.
 */
int vfs_next_app_map(struct bfs_store *store, const struct vfs_app *wanted,
                     const struct caller *caller, struct vfs_app_map *map);

/* The directory that has this index. -EIO, with a line in the log, if several have. */
int vfs_find_app_map(struct bfs_store *store, const struct vfs_app *wanted, const char *index_name,
                     const struct caller *caller, vfs_ino *block_dir);

/* A time that moves whenever a listing in the application does; for NULL, that of all of them. */
struct timespec vfs_app_changed(struct bfs_store *store, const struct vfs_app *wanted);
