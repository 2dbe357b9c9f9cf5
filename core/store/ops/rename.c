/* All that can fail comes first, so that a rename happens whole or not at all. */
#include "store/ops/names.h"

#include "store/data/passthrough.h"
#include "store/index/access.h"
#include "store/index/managers.h"
#include "store/index/names.h"
#include "store/ops/resolve.h"
#include "store/tree/path.h"

#include <errno.h>
#include <string.h>

static int check_move(const struct entry *entry, const struct place *to)
{
    if (entry->parent->ino == VFS_ROOT)
        return -EPERM;
    if (S_ISDIR(entry->node->mode) && node_lies_within(to->parent, entry->node))
        return -EINVAL;
    return index_admit(to->parent, to->name, entry->node);
}

/* A manager's folder that moves stays the same manager, but not if it takes another name. */
static void leave(struct bfs_store *store, struct entry *entry, const char *new_name)
{
    if (S_ISDIR(entry->node->mode) && strcmp(entry->name, new_name) != 0)
        managers_release(&store->index, entry->node);
    index_detach(&store->index, entry);
}

static int exchange(struct bfs_store *store, const struct place *from, const struct place *to)
{
    int error = check_move(from->entry, to);
    if (!error)
        error = check_move(to->entry, from);
    if (error)
        return error;
    struct node *first = from->entry->node;
    struct node *second = to->entry->node;
    leave(store, from->entry, to->name);
    leave(store, to->entry, from->name);
    index_attach(&store->index, from->entry, second);
    index_attach(&store->index, to->entry, first);
    node_changed(&store->tree, first, DIRTY_NAMES);
    node_changed(&store->tree, second, DIRTY_NAMES);
    return 0;
}

static int move(struct bfs_store *store, const struct place *from, const struct place *to)
{
    struct node *node = from->entry->node;
    int error = check_move(from->entry, to);
    if (!error && to->entry)
        error = check_removable(to->entry, S_ISDIR(node->mode));
    if (error)
        return error;
    struct entry *entry = entry_create(&store->tree, to->parent, to->name);
    if (!entry)
        return -ENOMEM;
    if (to->entry)
        index_unlink(&store->index, to->entry);
    leave(store, from->entry, to->name);
    entry_free(from->entry);
    index_attach(&store->index, entry, node);
    node_changed(&store->tree, node, DIRTY_NAMES);
    return 0;
}

static int rename_places(struct bfs_store *store, const struct place *from, const struct place *to,
                         enum vfs_clash clash)
{
    if (check_writable(from) < 0 || check_writable(to) < 0)
        return -EROFS;
    if (to->entry && clash == VFS_KEEP_EXISTING)
        return -EEXIST;
    if (!to->entry && clash == VFS_EXCHANGE)
        return -ENOENT;
    if (to->entry && to->entry->node == from->entry->node)
        return 0;
    int error = clash == VFS_EXCHANGE ? exchange(store, from, to) : move(store, from, to);
    if (!error) {
        node_touch(&store->tree, from->parent);
        node_touch(&store->tree, to->parent);
    }
    return error;
}

static void prepare(struct bfs_store *store, struct vfs_name from, struct vfs_name to)
{
    struct place place;
    if (resolve_existing(store, from, &place) == 0)
        guard_prepare_name(&store->data, place.entry->node, to.name);
}

int vfs_rename(struct bfs_store *store, struct vfs_name from, struct vfs_name to,
               enum vfs_clash clash)
{
    struct place moved;
    struct place target;
    access_lock(&store->index,
                access_may_be_checked(from.parent) || access_may_be_checked(to.parent) ? from.caller
                                                                                       : NULL);
    prepare(store, from, to);
    if (clash == VFS_EXCHANGE)
        prepare(store, to, from);
    int error = resolve_existing(store, from, &moved);
    if (!error)
        error = resolve(store, to, &target);
    if (!error)
        error = rename_places(store, &moved, &target, clash);
    tree_unlock(&store->tree);
    return error;
}
