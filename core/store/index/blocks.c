#include "store/index/index.h"

#include "store/index/app_files.h"
#include "store/index/block_dirs.h"
#include "store/index/groups.h"
#include "store/index/kept.h"
#include "store/index/managers.h"

/* Where the block is seen. NULL if its alias could not be made. */
static struct dir_info *block_dir_of(const struct entry *block)
{
    if (block->alias)
        return dir_info(block->alias->parent);
    return dir_info(block->parent)->is_block_dir ? dir_info(block->parent) : NULL;
}

/* `sign` is 1 or -1. The sums are unsigned, and adding -1 times a size wraps them back. */
static void add_to(struct vfs_totals *totals, const struct node *file, int sign)
{
    totals->blocks += (uint64_t)sign;
    totals->blocks_in_memory += node_tier(file) == BFS_TIER_MEMORY ? (uint64_t)sign : 0;
    totals->bytes[node_tier(file)] += (uint64_t)sign * file->size;
}

static void count(struct block_index *index, const struct entry *entry, int sign)
{
    const struct node *file = entry->node;
    if (!entry->is_block)
        return;
    add_to(&dir_info(entry->parent)->totals, file, sign);
    shuffles_count(block_dir_of(entry), entry, (uint64_t)sign * file->size);
    if (entry->is_map_index) /* its contents decide what views/reducers lists */
        block_dirs_touch(index, block_dir_of(entry));
    if (!entry->alias)
        return;
    add_to(&dir_info(entry->alias->parent)->totals, file, sign);
    if (is_kept(entry))
        index->kept[file->origin].bytes[node_takes_disk(file) ? BFS_TIER_DISK : BFS_TIER_MEMORY] +=
            (uint64_t)sign * file->allocated;
}

static bool holds_blocks(const struct node *directory)
{
    const struct dir_info *info = dir_info(directory);
    return info->is_block_dir || holds_live_blocks(directory) || info->role == ROLE_MANAGER;
}

void blocks_remove(struct block_index *index, struct entry *entry)
{
    if (!entry->is_block)
        return;
    struct dir_info *block_dir = block_dir_of(entry);
    if (block_dir) {
        groups_remove(block_dir, entry);
        app_files_remove(index, block_dir, entry);
        block_dirs_note_block(index, block_dir);
    }
    count(index, entry, -1);
    shuffles_remove(block_dir, entry);
    if (entry->alias && is_kept(entry))
        kept_queue_remove(index, entry);
    if (entry->alias)
        aliases_remove(index, entry);
    entry->is_block = false;
}

void blocks_replace_kept(struct block_index *index, const struct entry *live)
{
    struct entry *kept = entry_find(index->tree, dir_info(live->parent)->manager, live->name);
    if (!kept)
        return;
    blocks_remove(index, kept);
    entry_remove(index->tree, kept);
}

void blocks_add(struct block_index *index, struct entry *entry)
{
    const struct dir_info *parent = dir_info(entry->parent);
    struct bfs_block_id id;
    if (!holds_blocks(entry->parent) || !S_ISREG(entry->node->mode) ||
        !bfs_block_id_of_file(entry->name, &id) ||
        (parent->is_block_dir && bfs_block_id_type(&id) != parent->type))
        return;
    entry->type = (uint8_t)bfs_block_id_type(&id);
    entry->is_block = true;
    if (!parent->is_block_dir)
        aliases_add(index, entry);
    /* A running application's block has no bytes here yet, so it only hides a kept one. */
    if (holds_live_blocks(entry->parent) && !index->tree->is_loading &&
        !managers_is_of_running_app(entry->parent))
        blocks_replace_kept(index, entry);
    if (entry->alias && is_kept(entry))
        kept_queue_add(index, entry);
    struct dir_info *block_dir = block_dir_of(entry);
    if (entry->type == BFS_TYPE_SHUFFLE)
        shuffles_add(block_dir, entry, id.shuffle.id);
    count(index, entry, 1);
    if (block_dir) {
        groups_add(index->tree, block_dir, entry, &id);
        app_files_add(index, block_dir, entry);
        block_dirs_note_block(index, block_dir);
    }
}

static void for_all_in(struct block_index *index, struct node *directory,
                       void (*change)(struct block_index *, struct entry *))
{
    if (!holds_blocks(directory))
        return;
    for (struct entry *child = NULL; (child = entry_next(directory, child));) {
        change(index, child);
        node_mark_dirty(index->tree, child->node, DIRTY_NAMES);
    }
}

void blocks_add_all_in(struct block_index *index, struct node *directory)
{
    for_all_in(index, directory, blocks_add);
}

void blocks_remove_all_in(struct block_index *index, struct node *directory)
{
    for_all_in(index, directory, blocks_remove);
}

static void count_all_names(struct block_index *index, const struct node *file, int sign)
{
    const struct entry *entry;
    LIST_FOREACH(entry, &file->names, of_node)
        count(index, entry, sign);
}

void index_resize(struct block_index *index, struct node *file, uint64_t size, uint64_t allocated)
{
    count_all_names(index, file, -1);
    node_set_size(index->tree, file, size, allocated);
    count_all_names(index, file, 1);
}

void index_move(struct block_index *index, struct node *file, enum bfs_level level, bool in_memory)
{
    count_all_names(index, file, -1);
    node_set_place(index->tree, file, level, in_memory);
    count_all_names(index, file, 1);
}
