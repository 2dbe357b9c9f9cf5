#include "store/ops/lookup.h"

#include "store/index/access.h"
#include "store/ops/attributes.h"
#include "store/ops/resolve.h"
#include "store/tree/life.h"

#include <bsd/string.h>
#include <errno.h>

static void pin_and_stat(struct bfs_store *store, const struct entry *entry,
                         const struct caller *caller, struct vfs_attr *attr)
{
    struct node *node = entry->node;
    bool as_alias = is_alias(entry);
    node_pin(node);
    stat_node_afresh(store, node, caller, attr);
    if (as_alias)
        stat_as_alias(attr);
    stat_allow_caching(store, node, attr);
    if (vfs_is_derived(attr->stat.st_ino))
        node_release(&store->tree, node, 1);
}

int vfs_lookup(struct bfs_store *store, struct vfs_name at, struct vfs_attr *attr)
{
    struct place place;
    resolve_lock(store, at);
    int error = resolve_existing(store, at, &place);
    if (!error && is_alias(place.entry))
        linger_expect_open(place.entry->node);
    if (!error)
        pin_and_stat(store, place.entry, at.caller, attr);
    tree_unlock(&store->tree);
    return error;
}

int vfs_pin(struct bfs_store *store, vfs_ino ino, struct vfs_attr *attr)
{
    tree_lock(&store->tree);
    struct node *node = node_find(&store->tree, ino);
    if (node && ino != VFS_ROOT && !is_alias_dir(node))
        node_pin(node);
    tree_unlock(&store->tree);
    return vfs_stat(store, ino, NULL, attr);
}

void vfs_unpin(struct bfs_store *store, vfs_ino ino, uint64_t pins)
{
    tree_lock(&store->tree);
    struct node *node = node_find(&store->tree, ino);
    if (node && ino != VFS_ROOT && !is_alias_dir(node))
        node_release(&store->tree, node, pins);
    tree_unlock(&store->tree);
}

int vfs_next(struct bfs_store *store, vfs_ino directory, uint64_t cursor,
             const struct caller *caller, struct vfs_entry *entry)
{
    struct node *parent;
    resolve_lock(store, (struct vfs_name){directory, NULL, caller});
    int error = resolve_directory(store, directory, &parent);
    const struct entry *next = error ? NULL : entry_after(parent, cursor);
    while (next && !may_access_original(next, caller, TO_LIST))
        next = entry_after(parent, next->hash);
    if (next) {
        strlcpy(entry->name, entry_name(next), sizeof entry->name);
        entry->cursor = next->hash;
        pin_and_stat(store, next, caller, &entry->attr);
    }
    tree_unlock(&store->tree);
    return error || next ? error : -ENOENT;
}

vfs_ino vfs_parent(struct bfs_store *store, vfs_ino directory)
{
    struct node *node;
    tree_lock(&store->tree);
    bool has_parent = resolve_directory(store, directory, &node) == 0 && node->directory->parent;
    vfs_ino parent = has_parent ? node->directory->parent->ino : directory;
    tree_unlock(&store->tree);
    return parent;
}
