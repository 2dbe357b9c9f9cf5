/* What callers of the store say of all its origins, and are told of running applications. */
#pragma once

#include "store/disk/watch_settings.h"

/* The two paths may be NULL, and must outlast the store. */
struct vfs_app_settings {
    char **urls;
    size_t count;
    const char *secret_file;
    const char *ca_file;
    bool fetches_objects;
};

struct vfs_origin_settings {
    struct vfs_watch_settings watch;
    struct vfs_app_settings apps;
};

/* One app=, with the application that was last found there. */
struct vfs_running_app {
    const char *url; /* without any password */
    const char *id;
    const char *name;
    const char *problem; /* of the last listing: a sentence, or empty */
    uint64_t listings;
    uint64_t fetches;
    uint64_t fetched_bytes;
};

typedef void vfs_running_app_visitor(const struct vfs_running_app *app, void *context);
