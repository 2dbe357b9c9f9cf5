#include "store/ops/inventory.h"

#include "store/index/access.h"
#include "store/ops/resolve.h"

#include <errno.h>

enum {
    ENTRIES_PER_LOCK = 256 /* so that other requests need not wait for a large manager */
};

static int find_listable(struct bfs_store *store, vfs_ino ino, const struct caller *caller,
                         struct node **block_dir)
{
    int error = ino & VFS_ALIAS_DIR_BIT ? resolve_directory(store, ino, block_dir) : -ENOENT;
    return error || may_access_within(*block_dir, caller, TO_LIST) ? error : -EACCES;
}

int vfs_inventory_head(struct bfs_store *store, vfs_ino block_dir, const struct caller *caller,
                       struct inventory_head *head)
{
    struct node *directory;
    resolve_lock(store, (struct vfs_name){block_dir, NULL, caller});
    int error = find_listable(store, block_dir, caller, &directory);
    const struct entry *any = error ? NULL : entry_next(directory, NULL);
    struct origin *origin = any ? store->data.origins[any->node->origin] : NULL;
    if (origin && origin->kind->locate_manager)
        origin->kind->locate_manager(origin, any->original, caller, head);
    else if (!error)
        error = -ENOENT;
    tree_unlock(&store->tree);
    return error;
}

static void put_item(const struct bfs_store *store, struct builder *items,
                     const struct entry *block)
{
    const struct node *file = block->node;
    char place[NAME_MAX + 1];
    store->data.origins[file->origin]->kind->locate_block(block, place);
    struct inventory_item item = {
        .inode = file->ino | VFS_ALIAS_BIT,
        .disk_inode = file->disk_ino,
        .size = file->size,
        .modified_seconds = file->mtime.tv_sec,
        .modified_nanoseconds = (uint32_t)file->mtime.tv_nsec,
        .name_length = (uint8_t)strlen(block->name),
        .place_length = (uint8_t)strlen(place),
        .is_kept = is_kept(block),
    };
    put_bytes(items, &item, sizeof item);
    put_bytes(items, block->name, item.name_length);
    put_bytes(items, place, item.place_length);
}

int vfs_inventory_items(struct bfs_store *store, vfs_ino block_dir, const struct caller *caller,
                        uint64_t *cursor, struct builder *items)
{
    struct node *directory;
    access_lock(&store->index, caller);
    int error = find_listable(store, block_dir, caller, &directory);
    struct entry *alias = error ? NULL : entry_after(directory, *cursor);
    for (int i = 0; alias && i < ENTRIES_PER_LOCK; i++, alias = entry_next(directory, alias)) {
        if (may_access_original(alias, caller, TO_LIST))
            put_item(store, items, alias->original);
        *cursor = alias->hash;
    }
    tree_unlock(&store->tree);
    if (items->has_failed)
        return -ENOMEM;
    return error ? error : alias != NULL;
}
