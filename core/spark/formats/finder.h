/*
 * Opens one manager's blocks by name. The views supply a finder that reads the store, and the
 * commands one that reads directories, so the same code decodes blocks for both.
 */
#pragma once

#include <blockfs/buffer.h>

struct finder {
    /* Gives a file, or a range, as a buffer for the caller to free. -ENOENT if there is none. */
    int (*open)(void *context, const char *name, struct bfs_buffer **buffer);
    void *context;
};
