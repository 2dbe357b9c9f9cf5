/*
 * Where a directory is scanned on a timer, no event tells of a chmod, a chown or a new ACL. So
 * before a request is judged, the rights of the nodes that decide it are read from the disk again.
 *
 * Each watched directory has a thread for that, so that no request waits for a hung disk for more
 * than two seconds. It changes only owners, modes and ACLs, and leaves all else to the next scan.
 */
#ifndef BLOCKFS_STORE_WATCH_RECHECK_H
#define BLOCKFS_STORE_WATCH_RECHECK_H

#include "store/watch/watched.h"

/* All zeros until it is started. */
struct rechecks {
    struct rechecker *slots[WATCH_SLOTS];
    unsigned slot_end;
    /* Rises as each request begins. What was read in the present round is fresh for all so far. */
    _Atomic uint64_t round;
    uint64_t managers_round; /* in which all managers were last added */
};

/* ---- The caller holds no lock ---- */

/* Call it once the directories are watched. Call rechecks_stop() whatever the result. */
int rechecks_start(struct rechecks *rechecks, const struct watch *watch);
void rechecks_stop(struct rechecks *rechecks);

static inline void rechecks_begin_request(struct rechecks *rechecks)
{
    rechecks->round++;
}

/* ---- The caller holds the tree's lock ---- */

/* Whether any directory is scanned on a timer. The calls below ignore the nodes of all others. */
bool rechecks_are_needed(const struct rechecks *rechecks);

/* Asks for the rights of a node, and of each directory above it. */
void rechecks_add(struct rechecks *rechecks, struct node *node);

/* The same for a manager's folder and its sub-directories. */
void rechecks_add_with_subdirs(struct rechecks *rechecks, struct node *manager_dir);

/* The same for each watched directory, and each manager's folder. */
void rechecks_add_managers(struct rechecks *rechecks, const struct tree *tree);

/*
 * Waits for what has been asked of one slot, or of all, and drops the lock meanwhile. If a disk
 * does not answer, its folders keep the rights that they had, and the files admit only their
 * owners.
 */
void rechecks_await(struct rechecks *rechecks, unsigned slot);
void rechecks_await_all(struct rechecks *rechecks);

#endif
