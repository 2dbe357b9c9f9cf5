#include "store/data/space.h"

#include "base/error.h"
#include "store/index/index.h"
#include "store/index/kept.h"
#include "store/tree/life.h"
#include "store/tree/path.h"

#include <errno.h>
#include <inttypes.h>

void space_init(struct space *space, struct block_index *index, struct committer *committer,
                const struct bfs_store_options *options)
{
    *space =
        (struct space){index->tree, index, committer, options->reserve, options->reserve_percent};
}

uint64_t space_reserve(const struct space *space, uint64_t disk_size, double default_percent)
{
    if (space->reserve != BFS_DEFAULT_RESERVE)
        return space->reserve;
    double percent = space->reserve_percent > 0 ? space->reserve_percent : default_percent;
    return (uint64_t)((double)disk_size * percent / 100);
}

/* No kept block is removed for a request that would not fit even without them all. */
bool space_find_room(struct space *space, uint64_t bytes)
{
    const struct budget *budget = &space->tree->budget;
    uint64_t limit = budget->disk_limit;
    if (budget->disk_used + bytes > limit)
        linger_end_all(space->tree);
    uint64_t needed = budget->disk_used + bytes;
    if (needed > limit && needed - limit > index_yielding_bytes(space->index))
        return false;
    while (budget->disk_used + bytes > limit)
        if (!kept_give_way(space->index, BFS_TIER_DISK))
            return false;
    return true;
}

int space_refuse(const struct space *space, const char *what)
{
    return error_explain(-ENOSPC,
                         "%s: no space: %" PRIu64 " bytes are used of the limit disk=%" PRIu64,
                         what, space->tree->budget.disk_used, space->tree->budget.disk_limit);
}

int space_admit_inode(struct space *space, const char *what)
{
    uint64_t limit = space->tree->budget.inode_limit;
    while (tree_inodes_used(space->tree) >= limit)
        if (!kept_give_inode(space->index))
            return error_explain(
                -ENOSPC, "%s: no space: all inodes are used of the limit nr_inodes=%" PRIu64, what,
                limit);
    return 0;
}

int space_claim(struct space *space, struct node *file, uint64_t allocated)
{
    assert(lock_is_held(PAYLOAD_LOCK));
    if (allocated <= file->allocated)
        return 0;
    int error = 0;
    tree_lock(space->tree);
    if (node_takes_disk(file) && !space_find_room(space, allocated - file->allocated))
        error = space_refuse(space, node_path(file).text);
    else
        index_resize(space->index, file, file->size, allocated);
    tree_unlock(space->tree);
    return error;
}

bool space_reclaim(struct space *space, uint64_t bytes, int *retries)
{
    enum {
        EXTRA_BYTES = 4 << 20, /* since a commit for each write would be slow */
        MAX_RETRIES = 64       /* other writers may take the space that was freed for this one */
    };
    const struct reaper *reaper = &space->committer->reaper;
    if (++*retries > MAX_RETRIES)
        return false;
    tree_lock(space->tree);
    while (reaper->dead_bytes < bytes + EXTRA_BYTES && kept_give_way(space->index, BFS_TIER_DISK))
        continue;
    bool has_dead = reaper->dead_bytes > 0;
    if (has_dead)
        committer_remove_dead(space->committer);
    tree_unlock(space->tree);
    return has_dead || *retries == 1; /* the reaper may have freed space since the failure */
}

bool space_is_nearly_full(const struct statvfs *disk)
{
    return disk->f_bavail * disk->f_frsize < UINT64_C(1) << 30;
}

void space_free_deleted(struct space *space)
{
    tree_lock(space->tree);
    bool has_dead = space->committer->reaper.dead_bytes > 0;
    tree_unlock(space->tree);
    struct statvfs disk;
    if (!has_dead || disk_measure(space->committer->disk, &disk) < 0 ||
        !space_is_nearly_full(&disk))
        return;
    tree_lock(space->tree);
    committer_remove_dead(space->committer);
    tree_unlock(space->tree);
}
