/*
 * Where a directory is scanned on a timer, no event tells of a chmod, a chown or a new ACL. So
 * before a request is judged, the rights of the nodes that decide it are read from the disk again.
 *
 * Each watched directory has a thread for that, so that no request waits for a hung disk for more
 * than two seconds. It changes only owners, modes and ACLs, and leaves all else to the next scan.
 */
#pragma once

#include "store/watch/watched.h"

/* The caller holds no lock. Call rechecker_stop() whatever the result; it may be called again. */
int rechecker_start(struct watched *watched);
void rechecker_stop(struct watched *watched);

/* ---- The caller holds the tree's lock. Directories that give events are ignored. ---- */

/* Asks for the rights of a node, and of each directory above it. */
void rechecks_add(struct watch *watch, struct node *node);

/* The same for a manager's folder and its sub-directories. */
void rechecks_add_with_subdirs(struct watch *watch, struct node *manager_dir);

/* The same for each watched directory, and each manager's folder. */
void rechecks_add_managers(struct watch *watch);

/*
 * Waits for what has been asked, and drops the lock meanwhile. If the disk does not answer, its
 * folders keep the rights that they had, and the files admit only their owners.
 */
void rechecker_await(struct watched *watched);

/*
 * reread.c: reading one watched node's rights from its disk again. The caller holds the tree's
 * lock.
 */

/* NULL if the node has lost its name, or is a kept block: the disk has no path to those. */
struct node *reread_find(const struct tree *tree, vfs_ino ino);

/*
 * Gives the node the owners, the mode and the ACL that the real file has now. One whose rights
 * cannot be read is closed, until a scan or another call can. This drops the lock, and waits for
 * the disk.
 */
void reread_rights(struct watched *watched, const struct node *node);
