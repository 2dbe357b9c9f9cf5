/* Serves a store on a mount point, from the first check to the store's close. */
#pragma once

#include "fs/session/options.h"

enum serve_result {
    SERVE_DONE,
    SERVE_FAILED,
    SERVE_WRONG_SETTING, /* a path or an option; to try again would not help */
};

/*
 * Opens the store, mounts it, and calls `on_ready` once the mount answers. It returns when the
 * mount is gone and the store is closed. The paths are as the user gave them. Call it before any
 * other thread starts. Failures are logged.
 */
enum serve_result serve_store(const char *store, const char *mount_point,
                              const struct mount_options *options, void (*on_ready)(void));
