#include "store/ops/resolve.h"

#include "store/data/passthrough.h"
#include "store/index/access.h"
#include "store/index/cached.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

enum {
    PREFERRED_IO_SIZE = 128 * 1024
};

void resolve_lock(struct bfs_store *store, struct vfs_name at)
{
    if (!access_may_be_checked(at.parent))
        at.caller = NULL;
    refresh_name(store, at);
    access_lock(&store->index, at.caller);
}

int resolve_directory(struct bfs_store *store, vfs_ino ino, struct node **directory)
{
    struct node *node = node_find(&store->tree, ino);
    if (!node)
        return ino & VFS_ALIAS_DIR_BIT ? -ENOENT : -ESTALE;
    if (!S_ISDIR(node->mode))
        return -ENOTDIR;
    if (LIST_EMPTY(&node->names) && ino != VFS_ROOT)
        return -ENOENT;
    *directory = node;
    return 0;
}

/* The check comes first, since even ENOENT tells the caller something about the directory. */
static bool may_look_up(const struct place *place, const struct caller *caller)
{
    if (place->entry)
        return may_access_original(place->entry, caller, TO_LOOK_UP);
    return !is_alias_dir(place->parent) || may_access_within(place->parent, caller, TO_LOOK_UP);
}

int resolve(struct bfs_store *store, struct vfs_name at, struct place *place)
{
    *place = (struct place){.name = at.name};
    if (at.name && strlen(at.name) > BFS_NAME_MAX)
        return -ENAMETOOLONG;
    int error = resolve_directory(store, at.parent, &place->parent);
    if (!error && at.name)
        place->entry = entry_find(&store->tree, place->parent, at.name);
    return error || may_look_up(place, at.caller) ? error : -EACCES;
}

int resolve_existing(struct bfs_store *store, struct vfs_name at, struct place *place)
{
    int error = resolve(store, at, place);
    return error || place->entry ? error : -ENOENT;
}

int check_writable(const struct place *place)
{
    bool is_derived =
        is_alias_dir(place->parent) || (place->entry && is_alias_dir(place->entry->node));
    return is_derived ? -EROFS : 0;
}

int check_removable(const struct entry *entry, bool as_directory)
{
    const struct node *node = entry->node;
    if (entry->parent->ino == VFS_ROOT)
        return -EPERM;
    if (!S_ISDIR(node->mode))
        return as_directory ? -ENOTDIR : 0;
    if (!as_directory)
        return -EISDIR;
    return RB_EMPTY(&node->directory->entries) ? 0 : -ENOTEMPTY;
}

/*
 * Alias directories come and go behind the kernel's cache, and fts skips the subdirectories that a
 * count leaves out. So a type directory says 1, which means that it does not count them.
 */
static nlink_t link_count(const struct node *node)
{
    if (node->ino == VFS_ROOT)
        return node->links + 2; /* its own "..", and that of .blockfs */
    if (ino_is_type_dir(node->ino))
        return 1;
    return LIST_EMPTY(&node->names) ? 0 : node->links;
}

void stat_node(const struct node *node, const struct caller *caller, struct vfs_attr *attr)
{
    const struct node *owned =
        is_alias_dir(node) ? index_manager_attributes(dir_info(node)->manager) : node;
    attr->stat = (struct stat){
        .st_ino = node->ino,
        .st_mode = owned->mode | access_granted_by_acl(owned, caller),
        .st_nlink = link_count(node),
        .st_uid = owned->uid,
        .st_gid = owned->gid,
        .st_rdev = node_device(node),
        .st_size = (off_t)node->size,
        .st_blocks = (blkcnt_t)(node->allocated / S_BLKSIZE),
        .st_blksize = PREFERRED_IO_SIZE,
        .st_atim = node_atime(node),
        .st_mtim = node->mtime,
        .st_ctim = node->ctime,
    };
    attr->is_volatile = is_alias_dir(node) || (payload_of(node) && node->payload->may_be_mapped);
    attr->is_name_volatile = is_alias_dir(node);
    attr->is_block_dir = S_ISDIR(node->mode) && dir_info(node)->is_block_dir;
}

void stat_node_afresh(struct bfs_store *store, struct node *node, const struct caller *caller,
                      struct vfs_attr *attr)
{
    passthrough_refresh(&store->data, node);
    stat_node(node, caller, attr);
}

void stat_as_alias(struct vfs_attr *attr)
{
    attr->stat.st_ino |= VFS_ALIAS_BIT;
    attr->stat.st_nlink = MAX(attr->stat.st_nlink, 1);
    attr->is_volatile = attr->is_name_volatile = true;
}

void stat_allow_caching(struct bfs_store *store, struct node *node, struct vfs_attr *attr)
{
    if (!vfs_is_derived(attr->stat.st_ino))
        return;
    enum cached cached = cached_grant(&store->index, node);
    attr->is_volatile = cached == CACHED_NOTHING;
    attr->is_name_volatile = cached != CACHED_NAME_TOO;
}
