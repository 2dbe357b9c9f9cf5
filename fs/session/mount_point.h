/* Mount points and what is mounted on them. Paths are absolute and free of symbolic links. */
#pragma once

#include "base/text.h"
#include "fs/session/options.h"
#include "spark/managers/mount_root.h"

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

struct mounted {
    bool is_blockfs;
    int id;
    dev_t device;
    uid_t owner;         /* who made a FUSE mount; otherwise root */
    unsigned long flags; /* MS_RDONLY and the like */
    char type[64];
    char source[PATH_MAX]; /* of a blockfs mount: its store */
};

/* As realpath(), but `given` may be a mount whose daemon is gone. */
int mount_point_resolve(const char *given, char resolved[PATH_MAX]);

/* The topmost mount on `path`, from the mount table alone. -ENOENT if there is none. */
int mount_point_find(const char *path, struct mounted *mounted);

/* Whether that is a blockfs mount of this store. */
bool mount_point_shows(const char *path, const char *store);

/* Any path on which `device` is mounted. -ENOENT if there is none. */
int mount_point_of_device(dev_t device, char path[PATH_MAX]);

/* Whether `path` is on a FUSE mount that has lost its daemon. */
bool mount_point_is_dead(const char *path);

/*
 * For the end of a message about a failed mount or unmount: ": " and the privilege that this
 * process can never get, or else "". The string is static.
 */
const char *mount_point_lacking_privilege(void);

enum unmount_mode {
    UNMOUNT_IF_IDLE,
    UNMOUNT_DETACH, /* leaves open files to their users */
};

/* This function and the ones below log why they fail. -EACCES: it is another user's mount. */
int mount_point_unmount(const char *path, enum unmount_mode mode);

/*
 * Fails with -EINVAL if `path` is at or below the mount point, where the mount would hide it from
 * its own daemon. `what` names the path in the message, as in "store".
 */
int mount_point_check_outside(const char *mount_point, const char *what, const char *path);

/* Resolves `given`, clears a dead blockfs mount from it, and checks that it can be mounted on. */
int mount_point_prepare(const char *given, char path[PATH_MAX]);

/* ---- mount_users.c: what keeps a mount busy ---- */

/*
 * Tells the user which mounts lie inside the mount on `path`, and which processes use it. It asks
 * nothing of any daemon, so a mount that hangs cannot stop it.
 */
void mount_users_report(const char *path);

/* ---- remount.c: -o remount: changes the kernel's flags on a mount that is serving ---- */

/*
 * The paths are as the user gave them. Of the flags that are set now, those that `options` do not
 * name stay only if they are in `kept_flags`, a mask of MS_ values. Raises its errors.
 */
int remount(const char *store, const char *mount_point, struct mount_options *options,
            unsigned long kept_flags);
