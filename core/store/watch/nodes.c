#include "store/watch/nodes.h"

#include "store/data/payload.h"
#include "store/index/access.h"
#include "store/index/cached.h"
#include "store/index/index.h"
#include "store/index/kept.h"
#include "store/index/names.h"
#include "store/tree/life.h"
#include "store/tree/xattr.h"
#include "store/watch/ledger.h"
#include "store/watch/watched.h"

#include <bsd/sys/time.h>
#include <errno.h>
#include <string.h>

bool nodes_stands_for(const struct node *node, const struct stat *file)
{
    return node->disk_ino == file->st_ino && (node->mode & S_IFMT) == (file->st_mode & S_IFMT);
}

bool nodes_was_written(const struct node *node, const struct stat *file)
{
    return timespeccmp(&node->mtime, &file->st_mtim, !=) ||
           (S_ISREG(node->mode) && node->size != (uint64_t)file->st_size);
}

static bool has_mode_and_owners(const struct node *node, const struct stat *file)
{
    return node->mode == file->st_mode && node->uid == file->st_uid && node->gid == file->st_gid;
}

bool nodes_is_current(const struct node *node, const struct stat *file)
{
    return has_mode_and_owners(node, file) && timespeccmp(&node->ctime, &file->st_ctim, ==) &&
           !nodes_was_written(node, file);
}

void nodes_close_to_others(struct watched *watched, struct node *node)
{
    cached_withdraw_name(watched->index, node);
    node_set_access(node, node->mode & S_IRWXU, node->uid, node->gid);
    xattr_delete(watched->tree, node, XATTR_ACL);
    node_mark_dirty(watched->tree, node, DIRTY_NODE | DIRTY_XATTRS);
}

static bool has_acl(const struct node *node, const struct disk_acl *acl)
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

static void set_acl(struct watched *watched, struct node *node, const struct disk_acl *acl)
{
    struct vfs_xattr xattr = {XATTR_ACL, acl->bytes, acl->size};
    if (has_acl(node, acl))
        return;
    cached_withdraw_name(watched->index, node);
    node_mark_dirty(watched->tree, node, DIRTY_XATTRS);
    if (acl->size == 0)
        xattr_delete(watched->tree, node, XATTR_ACL);
    else if (!make_room_for_attribute(watched, xattr_growth(node, xattr)) ||
             xattr_put(watched->tree, node, xattr) < 0)
        nodes_close_to_others(watched, node);
}

void nodes_update(struct watched *watched, struct node *node, const struct stat *file,
                  const struct disk_acl *acl)
{
    if (has_mode_and_owners(node, file))
        cached_withdraw(watched->index, node);
    else
        cached_withdraw_name(watched->index, node);
    if (S_ISREG(node->mode) && nodes_was_written(node, file)) {
        index_resize(watched->index, node, (uint64_t)file->st_size,
                     (uint64_t)file->st_blocks * S_BLKSIZE);
        payload_note_outside_write(node);
    }
    node_copy_stat(watched->tree, node, file);
    if (acl)
        set_acl(watched, node, acl);
    access_note_mode(watched->index, node);
}

void nodes_note_writer(struct watched *watched, struct node *file, bool has_writer)
{
    file->is_being_written = has_writer;
    if (has_writer)
        cached_withdraw(watched->index, file);
}

int nodes_add(struct watched *watched, struct node *parent, const char *name,
              const struct stat *file, const struct disk_acl *acl, struct node **node)
{
    struct tree *tree = watched->tree;
    while (tree->budget.foreign >= tree->budget.foreign_limit)
        if (!give_way(watched))
            return -ENOSPC;
    struct entry *entry = entry_create(tree, parent, name);
    *node = entry ? node_create_foreign(tree, file->st_mode, watched->slot) : NULL;
    if (!*node) {
        entry_free(entry);
        return -ENOMEM;
    }
    nodes_update(watched, *node, file, acl);
    index_attach(watched->index, entry, *node);
    return 0;
}
