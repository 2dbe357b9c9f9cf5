/* Taking out of the tree what a watched directory no longer has. See pass.h. */
#pragma once

#include "store/watch/pass.h"

/* What an event says of a file that has gone, or of its directory. */
enum fate {
    FATE_UNKNOWN, /* then the count of its links decides: after a deletion the daemon's is the last
                   */
    FATE_DELETED,
    FATE_MOVED
};

/*
 * Removes a file, or a directory with all in it. A block that was deleted is kept, or else counted
 * as missed. One that was only moved is neither.
 */
void removal_of_entry(struct pass *pass, struct entry *entry, enum fate fate);
void removal_of_all_in(struct pass *pass, struct node *directory, enum fate fate);

/*
 * Call it before a manager's folder is added to `parent`. If that has only just moved there, its
 * event has not been read, and its former node would keep the manager's name from it.
 */
void removal_of_former_place(struct pass *pass, const struct node *parent, const char *name,
                             const struct stat *folder);
