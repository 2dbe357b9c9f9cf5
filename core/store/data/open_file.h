/* What an open file is made of. Callers of the store see only its name, in files.h. */
#pragma once

#include "store/data/payload.h"

#include <fcntl.h>

struct vfs_file {
    struct payload *payload; /* of which it is a user */
    LIST_ENTRY(vfs_file) among_open;
    int flags;
    struct io_mode *mode; /* NULL unless it was opened for the kernel */
    int backing_id;
    uint64_t allocated_at_open;
};

static inline bool flags_read(int flags)
{
    return (flags & O_ACCMODE) != O_WRONLY;
}

static inline bool flags_write(int flags)
{
    return (flags & O_ACCMODE) != O_RDONLY;
}

/*
 * io_mode.c: whether a file that the kernel opens gets passthrough. The caller holds its payload's
 * lock.
 */

/* Sets file->backing_id. Call io_mode_leave() whatever the result. Failures are logged. */
int io_mode_join(struct vfs_file *file, struct io_mode *mode);
void io_mode_leave(struct vfs_file *file);

/* Whether files are open without passthrough, and so use the kernel's cache for the mount. */
static inline bool io_mode_is_cached(const struct io_mode *mode)
{
    return mode->files > 0 && !mode->backing_id;
}
