/* How much room is left. These measure the disk, so the caller does not hold the tree's lock. */
#ifndef BLOCKFS_STORE_DATA_ROOM_H
#define BLOCKFS_STORE_DATA_ROOM_H

#include "store/data/space.h"

/* What df shows for files at or below `ino`. Kept blocks and deleted files count as free. */
int room_report(struct space *space, vfs_ino ino, struct statvfs *report);

/* How far free space is below the reserve, and what the disk has free. Zero if it does not say. */
uint64_t room_shortfall(struct space *space, uint64_t *free_bytes);

/* Counts the temporary file of a view against disk=. -ENOSPC if that would eat into the reserve. */
int room_claim_scratch(struct space *space, uint64_t bytes);

#endif
