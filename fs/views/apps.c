#include "fs/views/views.h"

#include "base/xattr_value.h"
#include "spark/managers/rules.h"

#include <bsd/string.h>
#include <errno.h>
#include <string.h>

/* Any directory of this view. The fields that do not apply at its depth are empty. */
struct app_dir {
    struct manager_node owner;
    enum bfs_block_type type;
};

/* Two users' applications can have one name, so the version tells them apart. */
static int make_dir(struct app_dir folder, const struct view *view, struct stat stat,
                    struct view_node **found)
{
    folder.owner.node =
        (struct view_node){.view = view, .version = {{folder.owner.app.uid}}, .stat = stat};
    return node_copy(&folder, sizeof folder, found);
}

static struct app_dir dir_below(const struct view_node *directory)
{
    const struct app_dir *above = (const struct app_dir *)directory;
    return (struct app_dir){manager_node_in(&above->owner, NULL, (struct stat){0}), above->type};
}

static struct timespec app_changed(struct view_node *directory)
{
    const struct manager_node *owner = (struct manager_node *)directory;
    return vfs_app_changed(owner->store, owner->app.name[0] ? &owner->app : NULL);
}

/* ---- A manager ---- */

static int find_block_dir(const struct app_dir *folder, const struct caller *caller,
                          struct vfs_attr *attr)
{
    return vfs_find_app_dir(folder->owner.store, &folder->owner.app, folder->owner.manager,
                            folder->type, caller, attr);
}

static int look_up_block(struct view_node *directory, const char *name, struct caller caller,
                         struct view_node **found)
{
    const struct app_dir *folder = (struct app_dir *)directory;
    struct vfs_attr block_dir;
    int error = find_block_dir(folder, &caller, &block_dir);
    if (error < 0)
        return error;
    struct vfs_name at = {block_dir.stat.st_ino, name, &caller};
    error = alias_look_up(folder->owner.store, at, found);
    return error == -ENOENT ? range_look_up(folder->owner.store, at, found) : error;
}

static int next_block(struct view_node *directory, void *handle, uint64_t cursor,
                      struct caller caller, struct view_entry *entry)
{
    (void)handle;
    const struct app_dir *folder = (struct app_dir *)directory;
    struct vfs_attr block_dir;
    struct vfs_listed block = {.cursor = cursor};
    int error = find_block_dir(folder, &caller, &block_dir);
    if (error == 0)
        error = vfs_next_block(folder->owner.store, block_dir.stat.st_ino, NULL, &caller, &block);
    return error < 0 ? error : view_entry_set(entry, block.name, S_IFREG, block.cursor);
}

static struct timespec manager_changed(struct view_node *directory)
{
    const struct app_dir *folder = (struct app_dir *)directory;
    return vfs_blocks_changed(folder->owner.store, folder->owner.manager, 1U << folder->type);
}

/* A copy has no owner. So where the process stands for an id, its name is given as one. */
static ssize_t get_xattr(struct view_node *node, const char *name, char *value, size_t size)
{
    const struct app_dir *folder = (struct app_dir *)node;
    struct vfs_attr block_dir;
    if (find_block_dir(folder, NULL, &block_dir) < 0)
        return -ENODATA;
    ssize_t length = vfs_getxattr(folder->owner.store, block_dir.stat.st_ino, name, value, size);
    if ((length == 0 || length == -ENODATA) && strcmp(name, APP_ATTRIBUTE) == 0)
        return xattr_give_text(folder->owner.app.name, value, size);
    return length == -ESTALE ? -ENODATA : length;
}

static ssize_t list_xattrs(struct view_node *node, char *names, size_t size)
{
    static const char *const copied[] = {APP_ATTRIBUTE, "user.blockfs.app_name",
                                         "user.blockfs.executor"};
    char list[128];
    char *end = list;
    for (size_t i = 0; i < sizeof copied / sizeof *copied; i++)
        if (get_xattr(node, copied[i], NULL, 0) >= 0)
            end = stpcpy(end, copied[i]) + 1;
    return xattr_give(list, (size_t)(end - list), names, size);
}

static const struct view manager_view = {
    .look_up = look_up_block,
    .next = next_block,
    .changed = manager_changed,
    .caching = folder_caching,
    .getxattr = get_xattr,
    .listxattr = list_xattrs,
    .free = view_free,
};

/* ---- A type ---- */

static int look_up_manager(struct view_node *directory, const char *name, struct caller caller,
                           struct view_node **found)
{
    struct app_dir folder = dir_below(directory);
    struct vfs_attr block_dir;
    strlcpy(folder.owner.manager, name, sizeof folder.owner.manager);
    int error = find_block_dir(&folder, &caller, &block_dir);
    if (error < 0)
        return error;
    block_dir.stat.st_nlink = 1;
    return make_dir(folder, &manager_view, block_dir.stat, found);
}

static int next_manager(struct view_node *directory, void *handle, uint64_t cursor,
                        struct caller caller, struct view_entry *entry)
{
    (void)handle;
    const struct app_dir *folder = (struct app_dir *)directory;
    struct vfs_listed manager = {.cursor = cursor};
    int error = vfs_next_app_manager(folder->owner.store, &folder->owner.app, folder->type, &caller,
                                     &manager);
    return error < 0 ? error : view_entry_set(entry, manager.name, S_IFDIR, manager.cursor);
}

static const struct view type_view = {
    .look_up = look_up_manager,
    .next = next_manager,
    .changed = app_changed,
    .caching = folder_caching,
    .free = view_free,
};

/* ---- An application ---- */

/* Its names are numbered: first the types, and then two views of its shuffles. */
enum {
    REDUCERS_PART = BFS_TYPE_COUNT,
    ROWS_PART,
    PART_COUNT
};

static const char *name_of_part(uint64_t part)
{
    if (part < BFS_TYPE_COUNT)
        return bfs_block_type_name((enum bfs_block_type)part);
    return part == REDUCERS_PART ? "reducers" : "rows";
}

static enum bfs_block_type type_of_part(uint64_t part)
{
    return part < BFS_TYPE_COUNT ? (enum bfs_block_type)part : BFS_TYPE_SHUFFLE;
}

static bool has_part(const struct view_node *directory, uint64_t part, const struct caller *caller)
{
    const struct manager_node *owner = (const struct manager_node *)directory;
    struct vfs_listed first = {.cursor = 0};
    return vfs_next_app_manager(owner->store, &owner->app, type_of_part(part), caller, &first) == 0;
}

static int look_up_part(struct view_node *directory, const char *name, struct caller caller,
                        struct view_node **found)
{
    uint64_t part = 0;
    while (part < PART_COUNT && strcmp(name, name_of_part(part)) != 0)
        part++;
    if (part == PART_COUNT || !has_part(directory, part, &caller))
        return -ENOENT;
    struct app_dir folder = dir_below(directory);
    folder.type = type_of_part(part);
    if (part != ROWS_PART)
        folder.owner.rows = NULL;
    return make_dir(folder, part < BFS_TYPE_COUNT ? &type_view : &reducers_manager_view,
                    app_folder_stat(&folder.owner.app), found);
}

static int next_part(struct view_node *directory, void *handle, uint64_t cursor,
                     struct caller caller, struct view_entry *entry)
{
    (void)handle;
    for (uint64_t part = cursor; part < PART_COUNT; part++)
        if (has_part(directory, part, &caller))
            return view_entry_set(entry, name_of_part(part), S_IFDIR, part + 1);
    return -ENOENT;
}

static const struct view app_view = {
    .look_up = look_up_part,
    .next = next_part,
    .changed = app_changed,
    .caching = folder_caching,
    .free = view_free,
};

/* ---- All applications ---- */

static int look_up_app(struct view_node *directory, const char *name, struct caller caller,
                       struct view_node **found)
{
    struct app_dir folder = dir_below(directory);
    int error = vfs_find_app(folder.owner.store, name, &caller, &folder.owner.app);
    return error < 0 ? error
                     : make_dir(folder, &app_view, app_folder_stat(&folder.owner.app), found);
}

static int next_app(struct view_node *directory, void *handle, uint64_t cursor,
                    struct caller caller, struct view_entry *entry)
{
    (void)handle;
    struct vfs_listed app = {.cursor = cursor};
    int error = vfs_next_app(((struct manager_node *)directory)->store, &caller, &app);
    return error < 0 ? error : view_entry_set(entry, app.name, S_IFDIR, app.cursor);
}

int apps_view_make(struct computed *computed, struct stat stat, struct view_node **node)
{
    static const struct view apps_view = {
        .look_up = look_up_app,
        .next = next_app,
        .changed = app_changed,
        .caching = folder_caching,
        .free = view_free,
    };
    struct app_dir top = {.owner = {.store = computed->mount->store, .rows = &computed->rows}};
    return make_dir(top, &apps_view, stat, node);
}
