#include "store/ops/attributes.h"

#include "store/data/open_file.h"
#include "store/data/passthrough.h"
#include "store/data/tiers.h"
#include "store/index/access.h"
#include "store/index/cached.h"
#include "store/ops/resolve.h"
#include "store/tree/life.h"

#include <bsd/string.h>
#include <errno.h>

int vfs_stat(struct bfs_store *store, vfs_ino ino, const struct caller *caller,
             struct vfs_attr *attr)
{
    if (ino & VFS_ALIAS_BIT) /* a directory's rights are read for each lookup in it */
        refresh_node(store, ino, caller);
    access_lock(&store->index, vfs_is_derived(ino) ? caller : NULL);
    struct node *node = node_find(&store->tree, ino & ~VFS_ALIAS_BIT);
    if (node) {
        node_pin(node);
        stat_node_afresh(store, node, caller, attr);
        if (ino & VFS_ALIAS_BIT)
            stat_as_alias(attr);
        stat_allow_caching(store, node, attr);
        node_release(&store->tree, node, 1);
    }
    tree_unlock(&store->tree);
    return node ? 0 : -ESTALE;
}

int vfs_check_alias(struct bfs_store *store, vfs_ino alias, const struct caller *caller,
                    enum vfs_alias_use use)
{
    tree_lock(&store->tree);
    const struct node *file = node_find(&store->tree, alias & ~VFS_ALIAS_BIT);
    bool is_in_doubt = file && file->was_withdrawn && (use == VFS_TO_OPEN || !file->payload);
    tree_unlock(&store->tree);
    if (!is_in_doubt)
        return 0;
    refresh_node(store, alias, caller);
    access_lock(&store->index, caller);
    file = node_find(&store->tree, alias & ~VFS_ALIAS_BIT);
    bool is_stale = !file || cached_name_is_stale(&store->index, file, caller);
    tree_unlock(&store->tree);
    if (is_stale)
        return -ESTALE;
    return use == VFS_TO_OPEN ? vfs_check_readable(store, alias, caller) : 0;
}

static bool may_read(struct bfs_store *store, vfs_ino ino, const struct caller *caller)
{
    tree_lock(&store->tree);
    const struct node *node = node_find(&store->tree, ino & ~VFS_ALIAS_BIT);
    bool may = !node || (S_ISDIR(node->mode) ? may_access_within(node, caller, TO_LIST)
                                             : rights_allow(node, R_OK, caller));
    tree_unlock(&store->tree);
    return may;
}

/* Groups are slow to read, and most answers do not depend on them. */
int vfs_check_readable(struct bfs_store *store, vfs_ino ino, const struct caller *caller)
{
    if (is_privileged(caller) || may_read(store, ino, caller))
        return 0;
    caller_read_groups(caller);
    return may_read(store, ino, caller) ? 0 : -EACCES;
}

int vfs_readlink(struct bfs_store *store, vfs_ino ino, char *target, size_t size)
{
    tree_lock(&store->tree);
    const struct node *node = node_find(&store->tree, ino);
    int error = node ? 0 : -ESTALE;
    if (node && !S_ISLNK(node->mode))
        error = -EINVAL;
    if (!error && strlcpy(target, node->target, size) >= size)
        error = -ENAMETOOLONG;
    tree_unlock(&store->tree);
    return error;
}

static bool may_use_group(const struct caller *caller, gid_t group)
{
    return is_privileged(caller) || caller_is_in_group(caller, group) > 0;
}

/* For without_set_id(). Drops the lock meanwhile, but only for a file with the set-group-id bit. */
static void read_groups_for(struct tree *tree, vfs_ino ino, const struct caller *caller)
{
    const struct node *node = node_find(tree, ino);
    if (!node || !(node->mode & S_ISGID) || is_privileged(caller))
        return;
    tree_unlock(tree);
    caller_read_groups(caller);
    tree_lock(tree);
}

/*
 * Without group execute, the set-group-id bit grants nothing, and stays for one who could set it.
 */
static mode_t without_set_id(const struct node *node, const struct caller *caller)
{
    if (S_ISDIR(node->mode))
        return node->mode;
    bool keeps_group =
        (node->mode & (S_ISGID | S_IXGRP)) == S_ISGID && may_use_group(caller, node->gid);
    return node->mode & ~(mode_t)(S_ISUID | (keeps_group ? 0 : S_ISGID));
}

void vfs_drop_set_id(struct vfs_file *file, const struct caller *caller)
{
    struct tree *tree = file->payload->tree;
    struct node *node = file->payload->node;
    tree_lock(tree);
    read_groups_for(tree, node->ino, caller);
    mode_t mode = without_set_id(node, caller);
    if (node->mode != mode) {
        node_set_access(node, mode, node->uid, node->gid);
        node_changed(tree, node, DIRTY_NODE);
    }
    tree_unlock(tree);
}

/*
 * The kernel sends the same request for a write as for chown(-1, -1), for which it checks no
 * rights. So a stranger may clear the bits only while the file is open for writing.
 */
static bool may_drop_set_id(const struct node *node, const struct caller *caller)
{
    return is_privileged(caller) || caller->uid == node->uid ||
           (payload_of(node) && node->payload->writers > 0) ||
           without_set_id(node, caller) == node->mode;
}

/* The node's ctime has just been set to now. */
static const struct timespec *time_or_now(const struct timespec *time, const struct node *node)
{
    return time->tv_nsec == UTIME_NOW ? &node->ctime : time;
}

static void apply(struct bfs_store *store, struct node *node, unsigned fields,
                  const struct stat *values, const struct caller *caller)
{
    mode_t mode = fields & VFS_DROP_SET_ID ? without_set_id(node, caller) : node->mode;
    node_set_access(node, fields & VFS_SET_MODE ? values->st_mode : mode,
                    fields & VFS_SET_UID ? values->st_uid : node->uid,
                    fields & VFS_SET_GID ? values->st_gid : node->gid);
    access_note_mode(&store->index, node);
    node_changed(&store->tree, node, DIRTY_NODE);
    node_set_times(node, fields & VFS_SET_ATIME ? time_or_now(&values->st_atim, node) : NULL,
                   fields & VFS_SET_MTIME ? time_or_now(&values->st_mtim, node) : NULL);
}

static int change_node(struct bfs_store *store, vfs_ino ino, unsigned fields,
                       const struct stat *values, const struct caller *caller,
                       struct vfs_attr *attr)
{
    tree_lock(&store->tree);
    if (fields & VFS_DROP_SET_ID)
        read_groups_for(&store->tree, ino, caller);
    struct node *node = node_find(&store->tree, ino);
    int error = node ? 0 : -ESTALE;
    if (node && fields == VFS_DROP_SET_ID && !may_drop_set_id(node, caller))
        error = -EPERM;
    if (!error) {
        apply(store, node, fields, values, caller);
        stat_node(node, NULL, attr);
    }
    tree_unlock(&store->tree);
    return error;
}

/* Writes that came before must be seen first, or they would later seem to follow a new mtime. */
static int change_file(struct bfs_store *store, struct payload *payload, unsigned fields,
                       const struct stat *values, const struct caller *caller,
                       struct vfs_attr *attr)
{
    passthrough_observe(payload);
    if (fields & VFS_SET_MTIME)
        passthrough_expect_write(payload);
    if (fields & VFS_SET_SIZE) {
        int error = write_truncate(payload, (uint64_t)values->st_size);
        payload_settle(payload);
        if (error)
            return error;
    }
    return change_node(store, payload->node->ino, fields, values, caller, attr);
}

int vfs_change(struct bfs_store *store, vfs_ino ino, unsigned fields, const struct stat *values,
               const struct caller *caller, struct vfs_attr *attr)
{
    struct payload *payload;
    int error = payload_enter(&store->data, ino, TO_CHANGE, &payload);
    bool is_no_file = error == -EISDIR || error == -EINVAL;
    if (is_no_file && !(fields & VFS_SET_SIZE))
        return change_node(store, ino, fields, values, caller, attr);
    if (error)
        return error;
    error = change_file(store, payload, fields, values, caller, attr);
    payload_leave(payload);
    return error;
}
