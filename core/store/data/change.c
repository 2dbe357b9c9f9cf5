#include "store/data/committer.h"

#include "store/data/payload.h"
#include "store/index/index.h"
#include "store/tree/xattr.h"

#include <stdlib.h>
#include <string.h>

/* The epoch and the guard that rule 3 of durability.c lets a row have, given who has it open. */
static sync_epoch row_epoch(const struct node *node, struct guard *guard)
{
    const struct payload *payload = payload_of(node);
    *guard = (struct guard){.exposure = EXPOSED_TO_NONE};
    if (!payload || (payload->writers == 0 && payload->guard.exposure == EXPOSED_TO_NONE))
        return node->epoch;
    if (node->epoch == EPOCH_NONE || !index_block_entry(node))
        return EPOCH_NONE;
    if (payload->guard.exposure == EXPOSED_TO_OVERWRITE && !payload->guard.has_digest)
        return EPOCH_NONE;
    *guard = payload->guard;
    return node->epoch;
}

static struct node_row row_of(const struct node *node)
{
    struct node_row row = {
        .ino = node->ino,
        .mode = node->mode,
        .uid = node->uid,
        .gid = node->gid,
        .device = node_device(node),
        .target = S_ISLNK(node->mode) ? node->target : NULL,
        .size = node->size,
        .allocated = node->allocated,
        .atime = node_atime(node),
        .mtime = node->mtime,
        .ctime = node->ctime,
        .level = node->level,
        .level_is_set = node->level_is_set,
        .origin = node->origin,
        .disk_ino = node_is_foreign(node) ? node->disk_ino : 0,
    };
    row.epoch = row_epoch(node, &row.guard);
    return row;
}

static bool copy_names(const struct node *node, struct name_row **rows)
{
    const struct entry *entry;
    LIST_FOREACH(entry, &node->names, of_node) {
        size_t size = strlen(entry->name) + 1;
        struct name_row *row = malloc(sizeof *row + size);
        if (!row)
            return false;
        row->next = *rows;
        row->parent = entry->parent->ino;
        row->is_block = entry->is_block;
        row->type = entry->type;
        row->manager = index_manager_node(entry->parent)->ino;
        row->kept_until = entry->kept_until;
        memcpy(row->name, entry->name, size);
        *rows = row;
    }
    return true;
}

static bool copy_xattrs(const struct node *node, struct xattr_row **rows)
{
    for (const struct xattr *xattr = node->xattrs; xattr; xattr = xattr->next) {
        size_t name_size = strlen(xattr->name) + 1;
        struct xattr_row *row = malloc(sizeof *row + name_size + xattr->size);
        if (!row)
            return false;
        row->next = *rows;
        row->size = xattr->size;
        row->value = memcpy(mempcpy(row->name, xattr->name, name_size), xattr->value, xattr->size);
        *rows = row;
    }
    return true;
}

struct change *change_of(struct node *node)
{
    struct change *change = malloc(sizeof *change);
    if (!change)
        return NULL;
    *change = (struct change){.node = node, .dirty = node->dirty};
    struct inode_rows *rows = &change->rows;
    *rows = (struct inode_rows){
        .is_removal = node->is_gone,
        .had_rows = node->is_cataloged,
        .replaces_names = node->dirty & DIRTY_NAMES,
        .replaces_xattrs = node->dirty & DIRTY_XATTRS,
        .node = row_of(node),
    };
    if ((rows->replaces_names && !copy_names(node, &rows->names)) ||
        (rows->replaces_xattrs && !copy_xattrs(node, &rows->xattrs))) {
        change_free_all(change);
        return NULL;
    }
    return change;
}

static void free_rows(const struct inode_rows *rows)
{
    for (struct name_row *name = rows->names, *next; name; name = next) {
        next = name->next;
        free(name);
    }
    for (struct xattr_row *xattr = rows->xattrs, *next; xattr; xattr = next) {
        next = xattr->next;
        free(xattr);
    }
}

void change_free_all(struct change *changes)
{
    for (struct change *next; changes; changes = next) {
        next = changes->next;
        free_rows(&changes->rows);
        free(changes);
    }
}
