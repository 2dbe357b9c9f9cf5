/*
 * Sparing a job the cost of events while it floods its directories with temp blocks.
 *
 * The kernel builds each event on the thread that causes it, and cannot leave out names that begin
 * with "temp_". So a flooded directory is muted for a short while, and then listed to find what has
 * happened in it. Spark commits a map's output by renaming it, which a muted directory still
 * reports. For the watcher's thread alone, without the tree's lock.
 */
#ifndef BLOCKFS_STORE_WATCH_FLOOD_H
#define BLOCKFS_STORE_WATCH_FLOOD_H

#include "store/watch/changes.h"

/* Enough for 16 busy managers on one disk. Further directories go on giving events. */
enum {
    FLOOD_MAX_DIRECTORIES = 1024
};

struct flooded {
    size_t count;
    vfs_ino directories[FLOOD_MAX_DIRECTORIES];
};

/* All zeros means no flood. */
struct flood {
    size_t new_temps;       /* that events have shown lately */
    struct flooded counted; /* where those were made */
    int64_t counted_since_ms;

    struct flooded muted;
    int64_t muted_since_ms;
    int64_t unmute_ms;
};

static inline bool flood_has_muted(const struct flood *flood)
{
    return flood->muted.count > 0;
}

/* Counts an event that shows a new temp block. */
void flood_count_temp(struct flood *flood, vfs_ino directory);

/*
 * Whether the counted events have cost as much as listing their directories would. So muting at
 * worst doubles the cost, even if the flood ends at that very moment.
 */
bool flood_is_worth_muting(const struct flood *flood, struct tree *tree);

/* Mutes the counted directories, if the kernel can. Call flood_unmute() by flood->unmute_ms. */
void flood_mute(struct flood *flood, struct pass *pass);

/* Puts flood->unmute_ms off a little. Call it on each sign that maps are still being written. */
void flood_prolong(struct flood *flood);

/*
 * Unmutes all, and adds the events that may have been missed: for temp blocks to `temp_changes`,
 * and for others to `changes`. False if only a scan can make up for them. A file that is gone
 * counts as deleted, so read the kernel's events again before applying these, to learn if it has
 * moved.
 */
bool flood_unmute(struct flood *flood, struct pass *pass, struct changes *changes,
                  struct changes *temp_changes);

/* For a scan, which unmutes each directory by marking it again. */
void flood_forget_muted(struct flood *flood);

#endif
