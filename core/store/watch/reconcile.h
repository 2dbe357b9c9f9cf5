/* Making one name, or all below a directory, equal to what the disk has. See pass.h. */
#pragma once

#include "store/watch/pass.h"

#define TEMP_PREFIX "temp_"

/* A directory of the tree, and a descriptor of it; or a negative errno if that cannot be had. */
struct open_directory {
    struct node *node;
    int fd;
};

/* Looks at the name that an event gives, or for an empty name at the directory's own attributes. */
void reconcile_event(struct pass *pass, struct open_directory directory, const struct event *event);

/*
 * The same, but only removes, and counts a block that came and went as missed. A pass does this
 * first, so that a manager whose folder has moved has given up its name when it is found again.
 */
void reconcile_removal(struct pass *pass, struct open_directory directory,
                       const struct event *event);

/* Only counts a block that came and went, for an event that a scan is to replace. */
void reconcile_count_if_gone(struct pass *pass, struct open_directory directory,
                             const struct event *event);

/* Looks at everything, removals first. If the watched directory is gone, so is all in it. */
void reconcile_all(struct pass *pass);
