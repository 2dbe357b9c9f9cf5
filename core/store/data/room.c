#include "store/data/space.h"

#include "store/tree/node.h"

#include <errno.h>
#include <sys/param.h>

struct room {
    uint64_t size;
    uint64_t free;
    uint64_t available; /* to users other than root */
};

static uint64_t room_below(uint64_t limit, uint64_t used)
{
    return limit - MIN(limit, used);
}

static struct room memory_room(const struct space *space)
{
    const struct budget *budget = &space->tree->budget;
    uint64_t kept = index_own_kept(space->index)->bytes[BFS_TIER_MEMORY];
    uint64_t free =
        room_below(budget->memory_limit, room_below(pool_used_bytes(budget->pool), kept));
    return (struct room){budget->memory_limit, free, free};
}

/* Counts as free the `dead` bytes that the reaper is about to remove, and the `kept` ones. */
static struct room disk_room(const struct space *space, const struct statvfs *disk, uint64_t dead,
                             uint64_t kept)
{
    const struct budget *budget = &space->tree->budget;
    uint64_t size = disk->f_blocks * disk->f_frsize;
    struct room room = {
        .size = size,
        .free = MIN(size, disk->f_bfree * disk->f_frsize + dead + kept),
        .available = MIN(size, disk->f_bavail * disk->f_frsize + dead + kept),
    };
    if (budget->disk_limit == BFS_NO_LIMIT)
        return room;
    room.size = MIN(size, budget->disk_limit);
    room.free = room_below(room.size, room_below(budget->disk_used, kept));
    room.available = MIN(room.available, room.free);
    return room;
}

static uint64_t reserve_of(const struct space *space, struct room room)
{
    enum {
        DEFAULT_RESERVE_PERCENT = 5
    };
    return space_reserve(space, room.size, DEFAULT_RESERVE_PERCENT);
}

/*
 * A file that is removed during the measurement may count as free twice. That errs towards removing
 * too few kept blocks, which the next measurement puts right.
 */
uint64_t room_shortfall(struct space *space, uint64_t *free_bytes)
{
    const struct reaper *reaper = &space->committer->reaper;
    tree_lock(space->tree);
    uint64_t dead = reaper->dead_bytes;
    tree_unlock(space->tree);
    struct statvfs disk;
    if (disk_measure(space->committer->disk, &disk) < 0)
        return 0;
    *free_bytes = disk.f_bavail * disk.f_frsize;
    tree_lock(space->tree);
    struct room room = disk_room(space, &disk, MAX(dead, reaper->dead_bytes), 0);
    uint64_t shortfall = room_below(reserve_of(space, room), room.available);
    tree_unlock(space->tree);
    return shortfall;
}

/* A temporary file is worth less than a kept block, so none gives way to it. */
int room_claim_scratch(struct space *space, uint64_t bytes)
{
    struct statvfs disk;
    int error = disk_measure(space->committer->disk, &disk);
    if (error)
        return error;
    tree_lock(space->tree);
    struct room room = disk_room(space, &disk, 0, 0);
    bool fits = bytes <= room_below(room.available, reserve_of(space, room));
    if (fits)
        budget_count_payload(&space->tree->budget, true, (int64_t)bytes);
    tree_unlock(space->tree);
    return fits ? 0 : -ENOSPC;
}

/* Some disks have no fixed number of inodes, and say zero. */
static void report_inodes(const struct space *space, struct statvfs *report)
{
    uint64_t limit = space->tree->budget.inode_limit;
    uint64_t kept = index_own_kept(space->index)->count;
    uint64_t used = tree_inodes_used(space->tree) - kept;
    uint64_t free = room_below(limit, used);
    if (report->f_files > 0)
        free = MIN(free, report->f_ffree + kept);
    else if (limit == BFS_NO_LIMIT)
        return;
    report->f_files = used + free;
    report->f_ffree = report->f_favail = free;
}

int room_report(struct space *space, vfs_ino ino, struct statvfs *report)
{
    struct committer *committer = space->committer;
    int error = disk_measure(committer->disk, report);
    if (error)
        return error;
    tree_lock(space->tree);
    const struct node *node = index_find_subject(space->index, ino);
    bool is_memory = node && level_of(space->tree, node) == BFS_LEVEL_MEMORY_ONLY;
    struct room room = is_memory ? memory_room(space)
                                 : disk_room(space, report, committer->reaper.dead_bytes,
                                             index_yielding_bytes(space->index));
    report_inodes(space, report);
    if (space_is_nearly_full(report) && !STAILQ_EMPTY(&committer->dead))
        committer_hurry(committer); /* for a passthrough writer that has its file open already */
    tree_unlock(space->tree);
    report->f_bsize = report->f_frsize = STORE_PAGE;
    report->f_blocks = room.size / STORE_PAGE;
    report->f_bfree = room.free / STORE_PAGE;
    report->f_bavail = room.available / STORE_PAGE;
    report->f_namemax = BFS_NAME_MAX;
    return 0;
}
