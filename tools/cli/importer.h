/* Copies a list of blocks onto a mount, and never replaces one. */
#ifndef BLOCKFS_TOOLS_CLI_IMPORTER_H
#define BLOCKFS_TOOLS_CLI_IMPORTER_H

#include "spark/managers/block_walk.h"

/* The blocks of the list that are in neither count were not imported. */
struct import_tally {
    size_t copied;
    size_t already_there; /* with the same bytes */
    uint64_t bytes_copied;
};

/*
 * Sorts `list` and imports it into the mount whose root is `root`, with progress on a terminal.
 * It reports each block that is refused or fails, and goes on with the rest, until a signal is
 * pending (interrupt.h) or the mount can take no more.
 */
struct import_tally import_blocks(struct block_list *list, const char *root);

#endif
