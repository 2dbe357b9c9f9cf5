#include "store/ops/mount.h"

#include "store/data/space.h"
#include "store/data/tiers.h"
#include "store/ops/store.h"

#include <errno.h>

static void count_lost(const struct tree *tree, struct vfs_usage *usage)
{
    const struct node *top = node_find(tree, VFS_LOST_AND_FOUND);
    for (struct entry *entry = NULL; (entry = entry_next_below(top, entry));) {
        if (!S_ISDIR(entry->node->mode)) {
            usage->lost_files++;
            usage->lost_bytes += entry->node->size;
        }
    }
}

static void count_kept(const struct block_index *index, struct vfs_usage *usage)
{
    for (const struct kept_blocks *kept = index->kept; kept < index->kept + ORIGIN_SLOTS; kept++) {
        usage->kept_blocks += kept->count;
        usage->kept_bytes += kept->bytes[BFS_TIER_DISK] + kept->bytes[BFS_TIER_MEMORY];
        usage->evictions += kept->evictions;
    }
}

void vfs_usage(struct bfs_store *store, struct vfs_usage *usage)
{
    const struct budget *budget = &store->tree.budget;
    uint64_t log_bytes = disk_size_of(&store->disk, DISK_CATALOG "-wal");
    tree_lock(&store->tree);
    *usage = (struct vfs_usage){
        .memory_used = pool_used_bytes(budget->pool),
        .memory_limit = budget->memory_limit,
        .disk_used = budget->disk_used,
        .disk_limit = budget->disk_limit,
        .spills = store->data.spills,
        .failed_commits = store->committer.failures,
        .catalog_log_bytes = log_bytes,
    };
    count_kept(&store->index, usage);
    count_lost(&store->tree, usage);
    tree_unlock(&store->tree);
}

int vfs_statfs(struct bfs_store *store, vfs_ino ino, struct statvfs *room)
{
    return room_report(&store->space, ino, room);
}

static int claim_buffers(struct bfs_store *store, uint64_t bytes)
{
    tree_lock(&store->tree);
    bool fits = budget_admits_buffers(&store->tree.budget, bytes);
    if (fits)
        budget_count_buffers(&store->tree.budget, (int64_t)bytes);
    tree_unlock(&store->tree);
    spill_for_budget(&store->data);
    return fits ? 0 : -ENOMEM;
}

int vfs_claim(struct bfs_store *store, enum bfs_tier tier, uint64_t bytes)
{
    return tier == BFS_TIER_MEMORY ? claim_buffers(store, bytes)
                                   : room_claim_scratch(&store->space, bytes);
}

void vfs_unclaim(struct bfs_store *store, enum bfs_tier tier, uint64_t bytes)
{
    tree_lock(&store->tree);
    if (tier == BFS_TIER_MEMORY)
        budget_count_buffers(&store->tree.budget, -(int64_t)bytes);
    else
        budget_count_payload(&store->tree.budget, true, -(int64_t)bytes);
    tree_unlock(&store->tree);
}
