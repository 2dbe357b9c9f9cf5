/* Copies a list of blocks onto a mount, and never replaces one. */
#ifndef BLOCKFS_SPARK_MANAGERS_IMPORTER_H
#define BLOCKFS_SPARK_MANAGERS_IMPORTER_H

#include "spark/managers/source.h"

/* The blocks of the list that are in neither count were not imported. */
struct import_tally {
    size_t copied;
    size_t already_there; /* with the same bytes */
    uint64_t bytes_copied;
};

/*
 * Sorts `list` and imports it into the mount whose root is `root`: under `manager`, or if that is
 * NULL, each block under its own. It raises an error for each block that is refused or fails, and
 * goes on with the rest, until a signal is pending (interrupt.h) or the mount can take no more.
 * Adds to `tally`. Returns zero or -ENOMEM.
 */
int import_blocks(struct block_list *list, const char *manager, const char *root,
                  struct import_tally *tally);

#endif
