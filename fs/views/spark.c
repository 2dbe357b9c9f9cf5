#include "fs/views/views.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct subdir {
    struct manager_node owner;
    uint32_t number;
};

static struct timespec changed(struct view_node *directory)
{
    const struct manager_node *owner = (struct manager_node *)directory;
    return vfs_blocks_changed(owner->store, owner->manager, ALL_BLOCK_TYPES);
}

/*
 * A cursor has a block type in its high bits. Below them is the store's own cursor in the block
 * directory of that type.
 */
static int next_block(const struct manager_node *owner, uint32_t subdir, uint64_t cursor,
                      const struct caller *caller, struct view_entry *entry)
{
    struct vfs_group group = {VFS_BY_SUBDIR, subdir};
    struct vfs_listed block = {.cursor = cursor % (UINT64_C(1) << VFS_CURSOR_BITS)};
    for (uint64_t type = cursor >> VFS_CURSOR_BITS; type < BFS_TYPE_COUNT;
         type++, block.cursor = 0) {
        struct vfs_attr block_dir;
        if (vfs_find_block_dir(owner->store, owner->manager, type, caller, &block_dir) == 0 &&
            vfs_next_block(owner->store, block_dir.stat.st_ino, &group, caller, &block) == 0)
            return view_entry_set(entry, block.name, S_IFREG,
                                  type << VFS_CURSOR_BITS | block.cursor);
    }
    return -ENOENT;
}

static int next_in_subdir(struct view_node *directory, void *handle, uint64_t cursor,
                          struct caller caller, struct view_entry *entry)
{
    (void)handle;
    const struct subdir *subdir = (struct subdir *)directory;
    return next_block(&subdir->owner, subdir->number, cursor, &caller, entry);
}

/*
 * A block is listed in the sub-directory in which it was written. It also opens in the one where
 * Spark's default settings would put it.
 */
static int look_up_block(struct view_node *directory, const char *name, struct caller caller,
                         struct view_node **found)
{
    const struct subdir *subdir = (struct subdir *)directory;
    struct bfs_store *store = subdir->owner.store;
    struct bfs_block_id id;
    if (!bfs_block_id_of_file(name, &id))
        return -ENOENT;
    struct vfs_attr block_dir;
    int error = vfs_find_block_dir(store, subdir->owner.manager, bfs_block_id_type(&id), &caller,
                                   &block_dir);
    if (error < 0)
        return error;
    struct vfs_name at = {block_dir.stat.st_ino, name, &caller};
    uint32_t number = bfs_block_subdir(name);
    if (number != subdir->number && (error = vfs_find_subdir(store, at, &number)) < 0)
        return error;
    return number == subdir->number ? alias_look_up(store, at, found) : -ENOENT;
}

static const struct view subdir_view = {
    .look_up = look_up_block,
    .next = next_in_subdir,
    .changed = changed,
    .caching = folder_caching,
    .free = view_free,
};

/*
 * A sub-directory without blocks is not listed, but it can be looked up. Otherwise it could vanish
 * under an rsync that has already listed it.
 */
static int look_up_subdir(struct view_node *directory, const char *name, struct caller caller,
                          struct view_node **found)
{
    const struct manager_node *owner = (struct manager_node *)directory;
    unsigned long number = strtoul(name, NULL, 16);
    if (!bfs_is_subdir_name(name))
        return -ENOENT;
    struct stat stat;
    int error = managers_view_stat(owner->store, ALL_BLOCK_TYPES, owner->manager, &caller, &stat);
    if (error < 0)
        return error;
    struct subdir subdir = {manager_node_in(owner, &subdir_view, stat), (uint32_t)number};
    return node_copy(&subdir, sizeof subdir, found);
}

static int next_subdir(struct view_node *directory, void *handle, uint64_t cursor,
                       struct caller caller, struct view_entry *entry)
{
    (void)handle;
    const struct manager_node *owner = (struct manager_node *)directory;
    uint32_t least = UINT32_MAX;
    for (enum bfs_block_type type = 0; type < BFS_TYPE_COUNT && cursor <= INT32_MAX; type++) {
        struct vfs_attr block_dir;
        struct vfs_group group = {VFS_BY_SUBDIR, (uint32_t)cursor};
        if (vfs_find_block_dir(owner->store, owner->manager, type, &caller, &block_dir) == 0 &&
            vfs_find_group(owner->store, block_dir.stat.st_ino, &caller, &group) == 0 &&
            group.number < least)
            least = group.number;
    }
    if (least == UINT32_MAX)
        return -ENOENT;
    char name[sizeof "7fffffff"];
    snprintf(name, sizeof name, "%02" PRIx32, least);
    return view_entry_set(entry, name, S_IFDIR, (uint64_t)least + 1);
}

const struct view spark_manager_view = {
    .look_up = look_up_subdir,
    .next = next_subdir,
    .changed = changed,
    .caching = folder_caching,
    .free = view_free,
};
