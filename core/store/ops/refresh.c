#include "store/ops/resolve.h"

#include "store/index/access.h"
#include "store/index/apps.h"
#include "store/ops/store.h"

bool refresh_is_needed(struct bfs_store *store, const struct caller *caller)
{
    for (struct origin **each = store->origins; !is_privileged(caller) && *each; each++)
        if ((*each)->kind->may_have_stale_rights && (*each)->kind->may_have_stale_rights(*each))
            return true;
    return false;
}

/* Takes the tree's lock if the answer is yes. */
static bool begin(struct bfs_store *store, const struct caller *caller)
{
    bool is_needed = refresh_is_needed(store, caller);
    if (is_needed)
        tree_lock(&store->tree);
    return is_needed;
}

/* NULL stands for all managers. */
static void ask(struct bfs_store *store, struct node *node, bool with_subdirs)
{
    for (struct origin **each = store->origins; *each; each++)
        if ((*each)->kind->ask_for_rights && (!node || *each == store->data.origins[node->origin]))
            (*each)->kind->ask_for_rights(*each, node, with_subdirs);
}

static void await(struct bfs_store *store, unsigned slot)
{
    for (struct origin **each = store->origins; *each; each++)
        if ((*each)->kind->await_rights)
            (*each)->kind->await_rights(*each, slot);
}

/* A kept block is still protected by its manager's folder, while that lasts. */
static void recheck_way_to(struct bfs_store *store, vfs_ino ino)
{
    struct node *node = index_find_subject(&store->index, ino);
    const struct entry *block = node && S_ISREG(node->mode) ? index_block_entry(node) : NULL;
    if (block && is_kept(block))
        node = index_manager_attributes(block->parent);
    if (!node)
        return;
    ask(store, node, false);
    await(store, node->origin);
}

void refresh_node(struct bfs_store *store, vfs_ino ino, const struct caller *caller)
{
    if (!begin(store, caller))
        return;
    recheck_way_to(store, ino);
    tree_unlock(&store->tree);
}

static void recheck_managers(struct bfs_store *store)
{
    ask(store, NULL, false);
    await(store, ORIGIN_SLOTS);
}

static void recheck_name(struct bfs_store *store, const struct node *parent, const char *name)
{
    const struct entry *entry = entry_find(&store->tree, parent, name);
    recheck_way_to(store, entry ? entry->node->ino : parent->ino);
}

static void recheck_listing(struct bfs_store *store, const struct node *directory)
{
    if (ino_is_type_dir(directory->ino)) {
        recheck_managers(store);
        return;
    }
    struct node *manager_dir = index_find_subject(&store->index, directory->ino);
    ask(store, manager_dir, true);
    await(store, manager_dir->origin);
}

void refresh_name(struct bfs_store *store, struct vfs_name at)
{
    if (!begin(store, at.caller))
        return;
    const struct node *parent = node_find(&store->tree, at.parent);
    if (parent && S_ISDIR(parent->mode) && at.name)
        recheck_name(store, parent, at.name);
    else if (parent && S_ISDIR(parent->mode))
        recheck_listing(store, parent);
    tree_unlock(&store->tree);
}

void refresh_managers(struct bfs_store *store, const struct caller *caller)
{
    if (!begin(store, caller))
        return;
    recheck_managers(store);
    tree_unlock(&store->tree);
}

void refresh_app(struct bfs_store *store, const struct vfs_app *wanted, const struct caller *caller)
{
    if (!begin(store, caller))
        return;
    struct app *app = apps_find_from(&store->index, wanted->name, wanted->uid);
    for (struct dir_info *each = NULL; app && (each = apps_next_dir(app, each));)
        ask(store, index_find_subject(&store->index, each->node->ino), true);
    await(store, ORIGIN_SLOTS);
    tree_unlock(&store->tree);
}
