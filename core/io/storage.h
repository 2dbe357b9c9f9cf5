/* One kind of place where files can lie. io.c chooses by the scheme. */
#pragma once

#include "io/io.h"

#define LOCAL_SCHEME "file:"

/* io.h describes each call. Paths start with the scheme, except for those of the local disk. */
struct storage {
    bool (*locate)(const char *url, struct path *path);
    int (*resolve)(const char *path, char resolved[PATH_MAX]);
    int (*stat)(const char *path, struct io_status *status);
    int (*list)(const char *folder, struct builder *names); /* appends each, with its NUL */
    int (*open)(const char *path, struct bfs_buffer **file);
    int (*map)(const char *path, struct bytes *bytes, struct io_status *status); /* by mmap() */
    int (*fetch)(const char *path, struct path *local);
};

extern const struct storage local_disk;
extern const struct storage remote_stores;
