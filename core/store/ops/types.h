/* What most of the calls in vfs.h take and give. */
#pragma once

#include "base/caller.h"
#include "block/ino.h"

#include <blockfs/store.h>
#include <sys/stat.h>

struct vfs_attr {
    struct stat stat;
    bool is_volatile;      /* it may change unasked, so nobody should cache it */
    bool is_name_volatile; /* the same for its name, which may also be for some users only */
    bool is_block_dir;     /* TYPE/ or TYPE/MANAGER/ */
};

/* A name in a directory. The pointers are borrowed for the call. */
struct vfs_name {
    vfs_ino parent;
    const char *name;
    /* NULL for the store's owner. Another gets -EACCES for an alias whose original is closed to
     * them.
     */
    const struct caller *caller;
};

/* What to do if a new name exists already. */
enum vfs_clash {
    VFS_KEEP_EXISTING,
    VFS_REPLACE,
    VFS_EXCHANGE /* for renames only */
};
