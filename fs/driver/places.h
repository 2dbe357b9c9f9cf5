/* The paths that a mount is given, checked before the store is touched. Errors are raised. */
#pragma once

#include "fs/session/options.h"

#include <limits.h>

/* All are absolute, so that they still hold once the daemon has left its working directory. */
struct places {
    char store[PATH_MAX];
    char mount_point[PATH_MAX];
    char event_log[PATH_MAX]; /* each of these three only if its option is given */
    char secret[PATH_MAX];
    char certificates[PATH_MAX];
};

/*
 * Resolves and checks the paths as the user gave them, and makes those of watch= absolute where
 * they are. It clears a dead mount from the mount point, and changes nothing else on any disk.
 */
int places_find(const char *store, const char *mount_point, const struct mount_options *options,
                struct places *places);

/* For -o mkdir: makes the mount point and the folders above it and the store, if they are missing.
 */
int places_make(struct places *places);
