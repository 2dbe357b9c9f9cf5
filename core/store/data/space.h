/*
 * Room on the disk: holding callers to disk= and nr_inodes=, and freeing what can be freed before
 * any of them is refused. Kept blocks give way first, and then deleted files are waited for.
 */
#pragma once

#include "store/data/committer.h"
#include "store/index/index.h"

#include <sys/statvfs.h>

struct space {
    struct tree *tree;
    struct block_index *index;
    struct committer *committer;
    uint64_t reserve; /* what kept blocks leave free; BFS_DEFAULT_RESERVE means the percentage */
    double reserve_percent; /* zero for the default */
};

/* ---- The caller holds the tree's lock ---- */

/* The bytes that kept blocks must leave free on a disk of that size. */
uint64_t space_reserve(const struct space *space, uint64_t disk_size, double default_percent);

/* Whether that many more bytes are within disk=, once kept blocks have given way to them. */
bool space_find_room(struct space *space, uint64_t bytes);

/* Logs that `what` is refused for that limit, and returns -ENOSPC. */
int space_refuse(const struct space *space, const char *what);

/* Makes room for one more inode; or logs why not, and gives -ENOSPC. */
int space_admit_inode(struct space *space, const char *what);

/* ---- The caller does not ---- */

void space_init(struct space *space, struct block_index *index, struct committer *committer,
                const struct bfs_store_options *options);

/*
 * Raises a file's space to `allocated` before a write, or refuses. Claiming first is what makes the
 * limit exact among many writers. The caller holds the payload's lock.
 */
int space_claim(struct space *space, struct node *file, uint64_t allocated);

/*
 * The disk itself has refused `bytes`. Frees what it can, and returns whether another try is worth
 * while. That is counted in `*retries`, which starts at zero.
 */
bool space_reclaim(struct space *space, uint64_t bytes, int *retries);

/*
 * df counts deleted files as free at once, but a passthrough writer gets only what the disk has.
 * If the disk is nearly full, this waits until they have left it.
 */
void space_free_deleted(struct space *space);

/* Whether a writer could fill the disk in the half second for which deleted files stay on it. */
bool space_is_nearly_full(const struct statvfs *disk);

/*
 * room.c: how much room is left. These measure the disk, so the caller does not hold the tree's
 * lock.
 */

/* What df shows for files at or below `ino`. Kept blocks and deleted files count as free. */
int room_report(struct space *space, vfs_ino ino, struct statvfs *report);

/* How far free space is below the reserve, and what the disk has free. Zero if it does not say. */
uint64_t room_shortfall(struct space *space, uint64_t *free_bytes);

/* Counts the temporary file of a view against disk=. -ENOSPC if that would eat into the reserve. */
int room_claim_scratch(struct space *space, uint64_t bytes);
