#include "store/ops/store.h"

#include "block/lock_table.h"
#include "store/data/payload.h"
#include "store/ops/resolve.h"
#include "store/tree/life.h"
#include "store/tree/xattr.h"

#include <bsd/string.h>
#include <errno.h>

static void describe_bytes(const struct data *data, const struct node *node,
                           struct bfs_block_info *info)
{
    const char *class_tag = xattr_text(node, XATTR_CLASS_TAG);
    const char *tell_master = xattr_text(node, XATTR_TELL_MASTER);
    *info = (struct bfs_block_info){
        .size = node->size,
        .level = data_holds(data, node) ? node->level : BFS_LEVEL_INHERIT,
        .tier = node_tier(node),
        .tell_master = !tell_master || strcmp(tell_master, "false") != 0,
        .readers = node->payload ? node->payload->readers : 0,
        .has_writer = node->payload && node->payload->writers > 0,
    };
    strlcpy(info->class_tag, class_tag ? class_tag : "", sizeof info->class_tag);
}

static void describe_name(const struct entry *entry, struct bfs_block_info *info)
{
    if (!entry || !entry->is_block)
        return;
    strlcpy(info->name, entry_name(entry), sizeof info->name);
    strlcpy(info->manager, index_manager_name(entry->parent), sizeof info->manager);
    info->type = entry->type;
    const struct entry *original = is_alias(entry) ? entry->original : entry;
    info->kept_until = is_kept(original) ? original->kept_until : 0;
}

static const struct entry *pick_entry(struct bfs_store *store, const struct node *node,
                                      const struct vfs_name *at)
{
    struct place place;
    if (!at)
        return index_block_entry(node);
    bool exists = resolve_existing(store, *at, &place) == 0 && place.entry->node == node;
    return exists ? place.entry : NULL;
}

static int describe(struct bfs_store *store, struct node *node, const struct vfs_name *at,
                    struct bfs_block_info *info)
{
    if (!S_ISREG(node->mode))
        return -ENODATA;
    struct vfs_attr observed;
    node_pin(node);
    stat_node_afresh(store, node, NULL, &observed);
    describe_bytes(&store->data, node, info);
    describe_name(pick_entry(store, node, at), info);
    node_release(&store->tree, node, 1);
    return 0;
}

int info_of(struct bfs_store *store, vfs_ino ino, const struct vfs_name *at,
            struct bfs_block_info *info)
{
    tree_lock(&store->tree);
    struct node *node = index_find_subject(&store->index, ino);
    int error = node ? describe(store, node, at, info) : -ESTALE;
    tree_unlock(&store->tree);
    if (error || !info->name[0])
        return error;
    struct lock_holders holders =
        lock_table_holders(store->locks, (struct bfs_block_key){info->manager, info->name});
    info->readers += holders.readers;
    info->has_writer |= holders.has_writer;
    return 0;
}
