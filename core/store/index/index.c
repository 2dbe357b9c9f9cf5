#include "store/index/index.h"

void index_init(struct block_index *index, struct tree *tree, uint64_t keep_seconds,
                void (*on_first_kept)(void *context), void *context)
{
    *index = (struct block_index){
        .tree = tree,
        .keep_seconds = keep_seconds,
        .on_first_kept = on_first_kept,
        .context = context,
    };
    for (int slot = 0; slot < ORIGIN_SLOTS; slot++)
        for (int queue = 0; queue < KEPT_QUEUES; queue++)
            TAILQ_INIT(&index->kept[slot].queues[queue]);
}

struct entry *index_block_entry(const struct node *node)
{
    struct entry *entry;
    LIST_FOREACH(entry, &node->names, of_node)
        if (entry->is_block)
            return entry;
    return NULL;
}

const struct node *index_manager_node(const struct node *directory)
{
    return dir_info(directory)->manager ? dir_info(directory)->manager : directory;
}

const char *index_manager_name(const struct node *directory)
{
    const struct node *named = index_manager_node(directory);
    return ino_is_type_dir(named->ino) ? BFS_DEFAULT_MANAGER : entry_of(named)->name;
}

struct node *index_manager_attributes(struct node *manager)
{
    return dir_info(manager)->manager_dir ? dir_info(manager)->manager_dir : manager;
}

struct node *index_find_subject(const struct block_index *index, vfs_ino ino)
{
    struct node *node = node_find(index->tree, ino & ~VFS_ALIAS_BIT);
    return node && is_alias_dir(node) ? index_manager_attributes(dir_info(node)->manager) : node;
}

bool index_admits_attributes(const struct block_index *index, uint64_t bytes)
{
    return budget_admits_attributes(&index->tree->budget, bytes, index_yielding_bytes(index));
}
