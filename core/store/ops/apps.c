#include "store/ops/apps.h"

#include "base/error.h"
#include "store/index/access.h"
#include "store/index/app_files.h"
#include "store/index/block_dirs.h"
#include "store/ops/resolve.h"
#include "store/ops/store.h"

#include <bsd/string.h>
#include <errno.h>
#include <stdio.h>

static struct app *find(struct bfs_store *store, const struct vfs_app *wanted)
{
    struct app *app = apps_find_from(&store->index, wanted->name, wanted->uid);
    return app && app->uid == wanted->uid ? app : NULL;
}

/* ---- Applications ---- */

/* The cursor is a hash, plus the number of applications of that hash that have been passed. */
int vfs_next_app(struct bfs_store *store, const struct caller *caller, struct vfs_listed *folder)
{
    refresh_managers(store, caller);
    access_lock(&store->index, caller);
    uint64_t cursor = 0;
    struct app *app = apps_from_hash(&store->index, folder->cursor & ~APP_RANK_MASK);
    for (; app; app = apps_next(app)) {
        cursor = (cursor > app->hash ? cursor : app->hash) + 1;
        if (cursor > folder->cursor && apps_is_visible(app, caller))
            break;
    }
    if (app) {
        apps_name_folder(&store->index, app->name, app->uid, caller, folder->name);
        folder->cursor = cursor;
    }
    tree_unlock(&store->tree);
    return app ? 0 : -ENOENT;
}

static bool is_called(struct bfs_store *store, const struct app *app, const char *folder,
                      const struct caller *caller)
{
    char listed[BFS_NAME_MAX + 1];
    char in_full[sizeof app->name + sizeof "@4294967295"];
    apps_name_folder(&store->index, app->name, app->uid, caller, listed);
    snprintf(in_full, sizeof in_full, "%s@%u", app->name, app->uid);
    return strcmp(folder, listed) == 0 || strcmp(folder, in_full) == 0;
}

int vfs_find_app(struct bfs_store *store, const char *folder, const struct caller *caller,
                 struct vfs_app *found)
{
    snprintf(found->name, sizeof found->name, "%.*s", (int)strcspn(folder, "@"), folder);
    refresh_managers(store, caller);
    access_lock(&store->index, caller);
    struct app *app = apps_find_from(&store->index, found->name, 0);
    while (app && !is_called(store, app, folder, caller))
        app = apps_next_namesake(app);
    bool is_found = app && apps_is_visible(app, caller);
    found->uid = is_found ? app->uid : 0;
    tree_unlock(&store->tree);
    return is_found ? 0 : -ENOENT;
}

void vfs_visit_apps(struct bfs_store *store, const struct caller *caller, vfs_app_visitor *visit,
                    void *context)
{
    refresh_managers(store, caller);
    access_lock(&store->index, caller);
    for (struct app *app = apps_from_hash(&store->index, 0); app; app = apps_next(app)) {
        struct vfs_totals totals = {0};
        for (struct dir_info *each = NULL; (each = apps_next_dir(app, each));)
            if (may_list_block_dir(each, caller))
                totals_add(&totals, &each->totals);
        if (totals.blocks == 0)
            continue;
        char folder[BFS_NAME_MAX + 1];
        apps_name_folder(&store->index, app->name, app->uid, caller, folder);
        visit(folder, &totals, context);
    }
    tree_unlock(&store->tree);
}

struct timespec vfs_app_changed(struct bfs_store *store, const struct vfs_app *wanted)
{
    tree_lock(&store->tree);
    const struct app *app = wanted ? find(store, wanted) : NULL;
    struct timespec changed = block_dirs_time(app ? app->changed_ns : store->index.apps_changed_ns);
    tree_unlock(&store->tree);
    return changed;
}

/* ---- Managers ---- */

int vfs_next_app_manager(struct bfs_store *store, const struct vfs_app *wanted,
                         enum bfs_block_type type, const struct caller *caller,
                         struct vfs_listed *manager)
{
    refresh_managers(store, caller);
    access_lock(&store->index, caller);
    struct app *app = find(store, wanted);
    const struct dir_info *next = app ? apps_dir_after(app, type, manager->cursor) : NULL;
    while (next && !may_list_block_dir(next, caller))
        next = apps_dir_after(app, type, next->manager_hash);
    if (next) {
        strlcpy(manager->name, index_manager_name(next->node), sizeof manager->name);
        manager->cursor = next->manager_hash;
    }
    tree_unlock(&store->tree);
    return next ? 0 : -ENOENT;
}

int vfs_find_app_dir(struct bfs_store *store, const struct vfs_app *wanted, const char *manager,
                     enum bfs_block_type type, const struct caller *caller, struct vfs_attr *attr)
{
    int error = vfs_find_block_dir(store, manager, type, caller, attr);
    if (error)
        return error;
    tree_lock(&store->tree);
    const struct node *block_dir = node_find(&store->tree, attr->stat.st_ino);
    const struct app *app = find(store, wanted);
    bool is_member = app && block_dir && dir_info(block_dir)->app == app;
    tree_unlock(&store->tree);
    return is_member ? 0 : -ENOENT;
}

/* ---- Maps ---- */

/* Takes the tree's lock, whatever the result. */
static int lock_with_files(struct bfs_store *store, const struct vfs_app *wanted,
                           const struct caller *caller, struct app **app)
{
    refresh_app(store, wanted, caller);
    access_lock(&store->index, caller);
    *app = find(store, wanted);
    return *app ? apps_gather_files(&store->index, *app) : -ENOENT;
}

static bool may_list_file(const struct app_file *file, const struct caller *caller)
{
    return may_list_block_dir(dir_info(file->block->parent), caller) &&
           may_access_original(file->block, caller, TO_LIST);
}

static int next_map(struct app *app, const struct caller *caller, struct vfs_app_map *map)
{
    for (struct app_file *file = app_files_after(app, map->shuffle, map->index.cursor);
         file && file->group != APP_DATA_FILES; file = app_files_next(file)) {
        if (!may_list_file(file, caller))
            continue;
        *map = (struct vfs_app_map){file->group, {.cursor = file->hash}, file->block->parent->ino};
        strlcpy(map->index.name, entry_name(file->block), sizeof map->index.name);
        return 0;
    }
    return -ENOENT;
}

int vfs_next_app_map(struct bfs_store *store, const struct vfs_app *wanted,
                     const struct caller *caller, struct vfs_app_map *map)
{
    struct app *app;
    int error = lock_with_files(store, wanted, caller, &app);
    if (!error)
        error = next_map(app, caller, map);
    tree_unlock(&store->tree);
    return error;
}

/* A kept block can lie behind a running application's of the same name. */
static bool is_hidden(const struct tree *tree, const struct entry *block)
{
    return is_alias(block) && is_kept(block->original) &&
           entry_find(tree, block->parent, entry_name(block)) != block;
}

static int find_map(struct bfs_store *store, struct app *app, const char *index_name,
                    const struct caller *caller, vfs_ino *block_dir)
{
    size_t count = 0;
    const struct node *directory = NULL;
    for (struct app_file *file = NULL;
         (file = app_files_named(&store->index, app, index_name, file));) {
        count += !is_hidden(&store->tree, file->block);
        if (may_list_file(file, caller))
            directory = file->block->parent;
    }
    if (!directory)
        return -ENOENT;
    if (count > 1)
        return error_explain(-EIO,
                             "%s: several managers of %s have it; open the range in one of them",
                             index_name, app->name);
    *block_dir = directory->ino;
    return 0;
}

int vfs_find_app_map(struct bfs_store *store, const struct vfs_app *wanted, const char *index_name,
                     const struct caller *caller, vfs_ino *block_dir)
{
    struct app *app;
    int error = lock_with_files(store, wanted, caller, &app);
    if (!error)
        error = find_map(store, app, index_name, caller, block_dir);
    tree_unlock(&store->tree);
    return error;
}
