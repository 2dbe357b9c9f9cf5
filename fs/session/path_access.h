/*
 * Whether a caller could open a path themselves: by the mode, owner, group and POSIX ACL of the
 * file and of each folder above it, as they are now. The kernel cannot be asked instead, since a
 * daemon that is not root's cannot take on another user's identity.
 */
#pragma once

#include "base/caller.h"

#include <limits.h>

/* For the paths of one request, on its thread. All but `caller` starts as zeros. */
struct path_access {
    struct caller caller;
    char passed[PATH_MAX]; /* the last path that was allowed; its folders need no second look */
    dev_t open_device;     /* the last filesystem that was found to let other users in */
};

/* `wanted` is of R_OK and X_OK. Returns 0, or -EACCES, which it also does where it cannot tell. */
int path_access_check(struct path_access *access, const char *absolute_path, unsigned wanted);
