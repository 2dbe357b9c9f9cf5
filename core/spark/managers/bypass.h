/*
 * Reading a watched manager's blocks on Spark's disk, with the caller's own rights, instead of
 * through the mount. The mount's inventory says which blocks there are. The disk is only a shortcut
 * to their bytes: whenever a file there is not the very one that was listed, the caller uses the
 * mount. Nothing here raises an error.
 */
#pragma once

#include "spark/managers/source.h"

/* Where a listed block's file lay. Its found_block owns it. */
struct disk_file {
    dev_t device;
    ino_t inode;
    bool was_kept;
    char path[]; /* empty if the mount does not tell this caller */
};

/* Takes over block.on_disk, even if it fails. `name` is borrowed. */
typedef int bypass_visitor(const char *name, struct found_block block, void *context);

/*
 * Visits the blocks in scope from the inventory in `folder`. Each lacks its path, its manager and
 * its directory. This may fail after some visits, or with the visitor's error.
 */
int bypass_list(const char *folder, const struct list_scope *scope, bypass_visitor *visit,
                void *context);

/*
 * Opens the block's file, following no link. Returns a descriptor, or a negative errno if the file
 * is out of reach, has changed, or is another one, as it may be in another mount namespace.
 */
int bypass_open(const struct found_block *block);
