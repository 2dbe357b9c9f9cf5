#include "store/ops/listing.h"

#include "store/index/access.h"
#include "store/index/apps.h"
#include "store/index/block_dirs.h"
#include "store/index/groups.h"
#include "store/index/managers.h"
#include "store/index/owner.h"
#include "store/ops/resolve.h"
#include "store/tree/path.h"
#include "store/tree/xattr.h"

#include <bsd/string.h>
#include <errno.h>

/* ---- Visits ---- */

/* The next that the caller may list; NULL gives the first. */
static struct dir_info *next_listable(struct bfs_store *store, struct dir_info *block_dir,
                                      const struct caller *caller)
{
    while ((block_dir = block_dirs_next(&store->index, block_dir)) &&
           !may_list_block_dir(block_dir, caller))
        continue;
    return block_dir;
}

static struct vfs_block_dir describe(struct bfs_store *store, const struct dir_info *block_dir)
{
    const struct node *subject = index_find_subject(&store->index, block_dir->node->ino);
    return (struct vfs_block_dir){
        .manager = index_manager_name(block_dir->node),
        .app = xattr_text(subject, XATTR_APP),
        .app_name = xattr_text(subject, XATTR_APP_NAME),
        .executor = xattr_text(subject, XATTR_EXECUTOR),
        .type = block_dir->type,
        .totals = block_dir->totals,
    };
}

int vfs_visit_block_dirs(struct bfs_store *store, const struct caller *caller,
                         vfs_block_dir_visitor *visit, void *context)
{
    int result = 0;
    refresh_managers(store, caller);
    access_lock(&store->index, caller);
    for (struct dir_info *each = NULL;
         result == 0 && (each = next_listable(store, each, caller));) {
        struct vfs_block_dir block_dir = describe(store, each);
        if (each->app)
            apps_name_folder(&store->index, each->app->name, each->app->uid, caller,
                             block_dir.app_folder);
        result = visit(&block_dir, context);
    }
    tree_unlock(&store->tree);
    return result;
}

void vfs_visit_shuffles(struct bfs_store *store, const struct caller *caller,
                        vfs_shuffle_visitor *visit, void *context)
{
    refresh_managers(store, caller);
    access_lock(&store->index, caller);
    for (struct dir_info *each = NULL; (each = next_listable(store, each, caller));) {
        struct vfs_block_dir block_dir = describe(store, each);
        for (const struct vfs_shuffle *shuffle = NULL; (shuffle = shuffles_next(each, shuffle));)
            visit(&block_dir, shuffle, context);
    }
    tree_unlock(&store->tree);
}

/* The owner's pid leads to its command line, and so tells as much as the attributes do. */
static void describe_owner(struct block_index *index, const struct node *subject,
                           const struct caller *caller, struct vfs_manager *manager)
{
    char app[BFS_NAME_MAX + 1];
    manager->app = xattr_text(subject, XATTR_APP);
    manager->app_name = xattr_text(subject, XATTR_APP_NAME);
    manager->executor = xattr_text(subject, XATTR_EXECUTOR);
    manager->has_owner = owner_of(subject, &manager->owner);
    if (apps_name_of(subject, app))
        apps_name_folder(index, app, subject->uid, caller, manager->app_folder);
}

static int visit_manager(struct block_index *index, struct node *node, const struct caller *caller,
                         vfs_manager_visitor *visit, void *context)
{
    const struct dir_info *info = dir_info(node);
    const struct node *subject = index_manager_attributes(node);
    struct path_text path = node_path(subject);
    bool has_path =
        info->manager_dir && !managers_is_of_running_app(subject) && may_know_path(subject, caller);
    bool is_local = has_path && path.text[0] != '/'; /* or else it is not on the mount */
    struct vfs_manager manager = {
        .name = index_manager_name(node),
        .path = is_local ? path.text : NULL,
        .folder = is_local ? subject->ino : 0,
        .source = has_path && !is_local ? path.text : NULL,
        .kept = info->totals,
        .kept_until = info->totals.blocks > 0 ? info->kept_until : 0,
    };
    if (may_access_within(subject, caller, TO_LIST))
        describe_owner(index, subject, caller, &manager);
    return visit(&manager, context);
}

static bool may_list_manager(struct node *manager, const struct caller *caller)
{
    return may_access_manager(manager, caller, TO_LIST) &&
           (RB_EMPTY(&manager->directory->entries) || may_access_within(manager, caller, TO_LIST));
}

int vfs_visit_managers(struct bfs_store *store, const struct caller *caller,
                       vfs_manager_visitor *visit, void *context)
{
    int result = 0;
    refresh_managers(store, caller);
    access_lock(&store->index, caller);
    const struct node *managers = node_find(&store->tree, VFS_MANAGERS);
    for (struct entry *entry = NULL; result == 0 && (entry = entry_next(managers, entry));)
        if (may_list_manager(entry->node, caller))
            result = visit_manager(&store->index, entry->node, caller, visit, context);
    tree_unlock(&store->tree);
    return result;
}

/* ---- Steps ---- */

int vfs_next_manager(struct bfs_store *store, unsigned types, const struct caller *caller,
                     struct vfs_listed *manager)
{
    refresh_managers(store, caller);
    access_lock(&store->index, caller);
    struct dir_info *next = block_dirs_after(&store->index, manager->cursor);
    while (next && !(types & 1U << next->type && next->totals.blocks > 0 &&
                     may_list_block_dir(next, caller)))
        next = block_dirs_next(&store->index, next);
    if (next) {
        strlcpy(manager->name, index_manager_name(next->node), sizeof manager->name);
        manager->cursor = next->manager_hash;
    }
    tree_unlock(&store->tree);
    return next ? 0 : -ENOENT;
}

/* NULL unless the caller may list it. */
static const struct node *find_listable(struct bfs_store *store, vfs_ino block_dir,
                                        const struct caller *caller)
{
    const struct node *node = node_find(&store->tree, block_dir);
    return node && S_ISDIR(node->mode) && may_access_within(node, caller, TO_LIST) ? node : NULL;
}

/* If two sub-directories have a block of one name, a lookup finds only one, so only that is listed.
 */
static bool is_shadowed(const struct tree *tree, const struct entry *entry,
                        const struct vfs_group *group)
{
    return group && group->by == VFS_BY_SUBDIR &&
           groups_subdir_of(entry_find(tree, entry->parent, entry_name(entry))) != group->number;
}

static const struct entry *next_block(const struct tree *tree, const struct node *block_dir,
                                      const struct vfs_group *group, uint64_t cursor,
                                      const struct caller *caller)
{
    for (const struct entry *entry;; cursor = entry->hash) {
        entry =
            group ? groups_entry_after(block_dir, *group, cursor) : entry_after(block_dir, cursor);
        if (!entry || (entry->is_block && !is_shadowed(tree, entry, group) &&
                       may_access_original(entry, caller, TO_LIST)))
            return entry;
    }
}

int vfs_next_block(struct bfs_store *store, vfs_ino block_dir, const struct vfs_group *group,
                   const struct caller *caller, struct vfs_listed *block)
{
    refresh_name(store, (struct vfs_name){block_dir, NULL, caller});
    access_lock(&store->index, caller);
    const struct node *node = find_listable(store, block_dir, caller);
    const struct entry *entry =
        node ? next_block(&store->tree, node, group, block->cursor, caller) : NULL;
    if (entry) {
        strlcpy(block->name, entry_name(entry), sizeof block->name);
        block->cursor = entry->hash;
    }
    tree_unlock(&store->tree);
    return entry ? 0 : -ENOENT;
}

int vfs_find_group(struct bfs_store *store, vfs_ino block_dir, const struct caller *caller,
                   struct vfs_group *group)
{
    bool is_found = false;
    refresh_name(store, (struct vfs_name){block_dir, NULL, caller});
    access_lock(&store->index, caller);
    const struct node *node = find_listable(store, block_dir, caller);
    while (node && !is_found && groups_skip_empty(node, group)) {
        is_found = next_block(&store->tree, node, group, 0, caller) != NULL;
        group->number += !is_found;
    }
    tree_unlock(&store->tree);
    return is_found ? 0 : -ENOENT;
}

/* ---- Questions ---- */

static int find_block_dir(struct bfs_store *store, const char *manager, enum bfs_block_type type,
                          const struct caller *caller, struct node **block_dir)
{
    *block_dir = node_find(&store->tree, VFS_FIRST_TYPE + type);
    if (!may_access_within(*block_dir, caller, TO_LOOK_UP))
        return -EACCES;
    if (strcmp(manager, BFS_DEFAULT_MANAGER) == 0)
        return 0;
    struct place place;
    int error =
        resolve_existing(store, (struct vfs_name){(*block_dir)->ino, manager, caller}, &place);
    if (error)
        return error;
    *block_dir = place.entry->node;
    if (!S_ISDIR((*block_dir)->mode))
        return -ENOENT;
    return may_access_within(*block_dir, caller, TO_LOOK_UP) ? 0 : -EACCES;
}

int vfs_find_block_dir(struct bfs_store *store, const char *manager, enum bfs_block_type type,
                       const struct caller *caller, struct vfs_attr *attr)
{
    struct node *block_dir;
    refresh_name(store, (struct vfs_name){VFS_FIRST_TYPE + type, manager, caller});
    access_lock(&store->index, caller);
    int error = find_block_dir(store, manager, type, caller, &block_dir);
    if (!error)
        stat_node(block_dir, caller, attr);
    tree_unlock(&store->tree);
    return error;
}

int vfs_find_subdir(struct bfs_store *store, struct vfs_name at, uint32_t *subdir)
{
    struct place place;
    resolve_lock(store, at);
    int error = resolve_existing(store, at, &place);
    if (!error)
        *subdir = groups_subdir_of(place.entry);
    tree_unlock(&store->tree);
    return error;
}

/* Which names a view shows depends on who asks, so on a shared mount none may be cached. */
enum cached vfs_view_caching(struct bfs_store *store)
{
    bool is_watching = false;
    tree_lock(&store->tree);
    for (size_t slot = 0; slot < ORIGIN_SLOTS && !is_watching; slot++)
        is_watching = store->index.may_cache[slot];
    const struct vfs_cache *cache = is_watching ? store->index.cache : NULL;
    bool is_shared = cache && cache->is_shared;
    tree_unlock(&store->tree);
    if (!cache)
        return CACHED_NOTHING;
    return is_shared ? CACHED_ATTRIBUTES : CACHED_NAME_TOO;
}

struct timespec vfs_blocks_changed(struct bfs_store *store, const char *manager, unsigned types)
{
    tree_lock(&store->tree);
    struct timespec changed = block_dirs_changed(&store->index, manager, types);
    tree_unlock(&store->tree);
    return changed;
}
