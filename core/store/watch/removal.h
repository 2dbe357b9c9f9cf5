/* Taking out of the tree what a watched directory no longer has. See pass.h. */
#ifndef BLOCKFS_STORE_WATCH_REMOVAL_H
#define BLOCKFS_STORE_WATCH_REMOVAL_H

#include "store/watch/pass.h"

/*
 * Removes a file, or a directory with all in it. A block is kept if it was deleted, but not if it
 * was only moved. Unless an event says that this very file or its directory `was_deleted`, the
 * count of its links decides: after a deletion the daemon's is the last.
 */
void removal_of_entry(struct pass *pass, struct entry *entry, bool was_deleted);
void removal_of_all_in(struct pass *pass, struct node *directory, bool was_deleted);

/*
 * Call it before a manager's folder is added to `parent`. If that has only just moved there, its
 * event has not been read, and its former node would keep the manager's name from it.
 */
void removal_of_former_place(struct pass *pass, const struct node *parent, const char *name,
                             const struct stat *folder);

#endif
