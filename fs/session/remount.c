#include "fs/session/mount_point.h"

#include "base/error.h"
#include "io/scratch.h"
#include "spark/managers/mount_root.h"

#include <errno.h>
#include <libmount.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>

static bool is_mount_of(const struct mounted *mounted, const char *store)
{
    char path[PATH_MAX];
    return strcmp(mounted->source, store) == 0 ||
           (realpath(store, path) && strcmp(mounted->source, path) == 0);
}

static int check_options(const struct mount_root *root, struct mount_options *options)
{
    json_auto_t *status = mount_status_read(root);
    if (!status)
        return -EIO;
    const char *in_force = json_string_value(json_object_get(status, "options"));
    return mount_options_check_remount(options, in_force ? in_force : "");
}

static int set_flags(const char *path, const char *list, unsigned long flags)
{
    if (list)
        mnt_optstr_get_flags(list, &flags, mnt_get_builtin_optmap(MNT_LINUX_MAP));
    if (mount(NULL, path, NULL, MS_REMOUNT | flags, NULL) == 0)
        return 0;
    if (errno == EPERM)
        return error_explain(-EPERM, "cannot remount %s: only root may", path);
    if (errno != EBUSY)
        return error_with_errno(-errno, "cannot remount %s", path);
    error_explain(-EBUSY,
                  "cannot make %s read-only: a file is open for writing, or deleted and still open",
                  path);
    mount_users_report(path);
    return -EBUSY;
}

int remount(const char *store, const char *mount_point, struct mount_options *options,
            unsigned long kept_flags)
{
    struct mount_root root = {0};
    struct mounted mounted;
    int error = mount_point_resolve(mount_point, root.path);
    if (error < 0)
        return error_with_errno(error, "cannot remount %s", mount_point);
    if (mount_point_find(root.path, &mounted) < 0 || !mounted.is_blockfs)
        return error_explain(-EINVAL, "cannot remount %s: it is not a blockfs mount", mount_point);
    if (strstr(mounted.source, "/" SCRATCH_PREFIX))
        return error_explain(-EINVAL, "cannot remount %s: it shows a snapshot, not a store",
                             mount_point);
    if (!is_mount_of(&mounted, store))
        return error_explain(-EINVAL, "cannot remount %s: its store is %s, not %s", mount_point,
                             mounted.source, store);
    error = check_options(&root, options);
    return error ? error : set_flags(root.path, options->fuse, mounted.flags & kept_flags);
}
