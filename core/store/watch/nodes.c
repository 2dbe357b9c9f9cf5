#include "store/watch/nodes.h"

#include "store/data/payload.h"
#include "store/index/access.h"
#include "store/index/blocks.h"
#include "store/index/kept.h"
#include "store/index/names.h"
#include "store/tree/life.h"
#include "store/tree/xattr.h"
#include "store/watch/ledger.h"
#include "store/watch/losses.h"

#include <bsd/sys/time.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

bool nodes_stands_for(const struct node *node, const struct stat *source)
{
    return node->source_ino == source->st_ino &&
           (node->mode & S_IFMT) == (source->st_mode & S_IFMT);
}

bool nodes_was_written(const struct node *node, const struct stat *source)
{
    return timespeccmp(&node->mtime, &source->st_mtim, !=) ||
           (S_ISREG(node->mode) && node->size != (uint64_t)source->st_size);
}

bool nodes_is_current(const struct node *node, const struct stat *source)
{
    return node->mode == source->st_mode && node->uid == source->st_uid &&
           node->gid == source->st_gid && timespeccmp(&node->ctime, &source->st_ctim, ==) &&
           !nodes_was_written(node, source);
}

void nodes_close_to_others(struct watched *watched, struct node *node)
{
    node_set_access(node, node->mode & S_IRWXU, node->uid, node->gid);
    xattr_delete(watched->tree, node, XATTR_ACL);
    node_mark_dirty(watched->tree, node, DIRTY_NODE | DIRTY_XATTRS);
}

static bool has_acl(const struct node *node, const struct source_acl *acl)
{
    const struct xattr *known = xattr_find(node, XATTR_ACL);
    return known ? known->size == acl->size && memcmp(known->value, acl->bytes, acl->size) == 0
                 : acl->size == 0;
}

/* For kept blocks that are in no ledger, as their disk is away or has not been looked at yet. */
static bool evict_oldest_of_any(struct watch *watch)
{
    for (unsigned slot = 1; slot < watch->slot_end; slot++) {
        const struct entry *oldest = kept_oldest(&watch->data->index->kept[slot]);
        if (oldest) {
            losses_evict(watch->slots[slot], oldest->node);
            return true;
        }
    }
    return false;
}

/* Kept blocks give way to live ones. False if none is left. */
static bool give_way(struct watched *watched)
{
    return linger_end_all(watched->tree) || ledgers_evict_kept(watched->watch) ||
           evict_oldest_of_any(watched->watch);
}

static bool make_room_for_attribute(struct watched *watched, uint64_t bytes)
{
    while (!index_admits_attributes(watched->index, bytes))
        if (!give_way(watched))
            return false;
    return true;
}

static void set_acl(struct watched *watched, struct node *node, const struct source_acl *acl)
{
    struct vfs_xattr xattr = {XATTR_ACL, acl->bytes, acl->size};
    if (has_acl(node, acl))
        return;
    node_mark_dirty(watched->tree, node, DIRTY_XATTRS);
    if (acl->size == 0)
        xattr_delete(watched->tree, node, XATTR_ACL);
    else if (!make_room_for_attribute(watched, xattr_growth(node, xattr)) ||
             xattr_put(watched->tree, node, xattr) < 0)
        nodes_close_to_others(watched, node);
}

void nodes_update(struct watched *watched, struct node *node, const struct stat *source,
                  const struct source_acl *acl)
{
    if (S_ISREG(node->mode) && nodes_was_written(node, source)) {
        index_resize(watched->index, node, (uint64_t)source->st_size,
                     (uint64_t)source->st_blocks * S_BLKSIZE);
        payload_note_outside_write(node);
    }
    node_copy_source(watched->tree, node, source);
    if (acl)
        set_acl(watched, node, acl);
    access_note_mode(watched->index, node);
}

int nodes_add(struct watched *watched, struct node *parent, const char *name,
              const struct stat *source, const struct source_acl *acl, struct node **node)
{
    struct tree *tree = watched->tree;
    while (tree->budget.watched >= tree->budget.watched_limit)
        if (!give_way(watched))
            return -ENOSPC;
    struct entry *entry = entry_create(tree, parent, name);
    *node = entry ? node_create_watched(tree, source->st_mode, watched->slot) : NULL;
    if (!*node) {
        entry_free(entry);
        return -ENOMEM;
    }
    nodes_update(watched, *node, source, acl);
    index_attach(watched->index, entry, *node);
    return 0;
}
