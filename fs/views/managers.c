#include "fs/views/views.h"

#include <bsd/string.h>
#include <errno.h>
#include <stdlib.h>

struct managers_dir {
    struct manager_node owner;
    unsigned types;
    const struct view *inside;
};

int node_copy(const void *contents, size_t size, struct view_node **node)
{
    *node = malloc(size);
    if (*node)
        memcpy(*node, contents, size);
    return *node ? 0 : -ENOMEM;
}

/* The attributes of `above` change under other threads, so it is not copied whole. */
struct manager_node manager_node_in(const struct manager_node *above, const struct view *view,
                                    struct stat stat)
{
    struct manager_node inner = {.node = {.view = view, .stat = stat},
                                 .store = above->store,
                                 .app = above->app,
                                 .rows = above->rows};
    memcpy(inner.manager, above->manager, sizeof inner.manager);
    return inner;
}

/* We pass on the mode of the manager's own directory, because `rsync -a` gives it to the copy. */
int managers_view_stat(struct bfs_store *store, unsigned types, const char *manager,
                       const struct caller *caller, struct stat *stat)
{
    int first_error = -ENOENT;
    for (enum bfs_block_type type = 0; type < BFS_TYPE_COUNT; type++) {
        struct vfs_attr block_dir;
        int error = types & 1U << type
                        ? vfs_find_block_dir(store, manager, type, caller, &block_dir)
                        : -ENOENT;
        if (error == 0) {
            *stat = block_dir.stat;
            stat->st_nlink = 1;
            return 0;
        }
        if (first_error == -ENOENT)
            first_error = error;
    }
    return first_error;
}

struct view_caching folder_caching(struct view_node *directory)
{
    enum cached cached = vfs_view_caching(((struct manager_node *)directory)->store);
    return (struct view_caching){.name_seconds = cached == CACHED_NAME_TOO ? BRIEF_SECONDS : 0,
                                 .attribute_seconds = cached != CACHED_NOTHING ? BRIEF_SECONDS : 0};
}

/* Its owner may write, so that they can add to a copy that `rsync -a` has made. */
struct stat app_folder_stat(const struct vfs_app *app)
{
    struct stat stat = view_stat(S_IFDIR | 0755, 0);
    stat.st_uid = app->uid;
    return stat;
}

static int look_up(struct view_node *directory, const char *name, struct caller caller,
                   struct view_node **found)
{
    const struct managers_dir *managers = (struct managers_dir *)directory;
    struct stat stat;
    int error = managers_view_stat(managers->owner.store, managers->types, name, &caller, &stat);
    if (error < 0)
        return error;
    struct manager_node manager = manager_node_in(&managers->owner, managers->inside, stat);
    strlcpy(manager.manager, name, sizeof manager.manager);
    return node_copy(&manager, sizeof manager, found);
}

static int next(struct view_node *directory, void *handle, uint64_t cursor, struct caller caller,
                struct view_entry *entry)
{
    (void)handle;
    const struct managers_dir *managers = (struct managers_dir *)directory;
    struct vfs_listed manager = {.cursor = cursor};
    int error = vfs_next_manager(managers->owner.store, managers->types, &caller, &manager);
    return error < 0 ? error : view_entry_set(entry, manager.name, S_IFDIR, manager.cursor);
}

static struct timespec changed(struct view_node *directory)
{
    const struct managers_dir *managers = (struct managers_dir *)directory;
    return vfs_blocks_changed(managers->owner.store, NULL, managers->types);
}

static const struct view managers_view = {
    .look_up = look_up,
    .next = next,
    .changed = changed,
    .caching = folder_caching,
    .free = view_free,
};

int managers_view_make(struct bfs_store *store, unsigned types, const struct view *inside,
                       const struct rows_context *rows, struct stat stat, struct view_node **node)
{
    struct managers_dir managers = {
        {{.view = &managers_view, .stat = stat}, store, .rows = rows}, types, inside};
    return node_copy(&managers, sizeof managers, node);
}
