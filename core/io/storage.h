/* One kind of place where files can lie. To add one, fill this in, and list it in io.c. */
#pragma once

#include "io/io.h"

/* io.h describes each call. Paths start with the scheme, except for those of the local disk. */
struct storage {
    const char *scheme; /* of its URLs, with the colon */
    bool (*locate)(const char *url, struct path *path);
    int (*resolve)(const char *path, char resolved[PATH_MAX]);
    int (*stat)(const char *path, struct io_status *status);
    int (*list)(const char *folder, struct builder *names); /* appends each, with its NUL */
    int (*open)(const char *path, struct bfs_buffer **file);
    int (*map)(const char *path, struct bytes *bytes, struct io_status *status); /* by mmap() */
    int (*fetch)(const char *path, struct path *local);
};

extern const struct storage local_disk;
