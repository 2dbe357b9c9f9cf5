#include "tools/cli/remount.h"

#include "fs/session/mount_point.h"
#include "io/scratch.h"
#include "spark/managers/mount_status.h"
#include "tools/cli/cli.h"
#include "tools/cli/mount_users.h"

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
        return STATUS_FAILED;
    const char *in_force = json_string_value(json_object_get(status, "options"));
    int error = mount_options_check_remount(options, in_force ? in_force : "");
    if (error)
        return cli_fail("%s", error == -EINVAL ? options->problem : strerror(-error));
    return STATUS_DONE;
}

static int set_flags(const char *path, const char *list, unsigned long flags)
{
    if (list)
        mnt_optstr_get_flags(list, &flags, mnt_get_builtin_optmap(MNT_LINUX_MAP));
    if (mount(NULL, path, NULL, MS_REMOUNT | flags, NULL) == 0)
        return STATUS_DONE;
    if (errno == EPERM)
        return cli_fail("cannot remount %s: only root may", path);
    if (errno != EBUSY)
        return cli_fail("cannot remount %s: %s", path, strerror(errno));
    cli_note("cannot make %s read-only: a file is open for writing, or deleted and still open",
             path);
    mount_users_report(path);
    return STATUS_FAILED;
}

int remount(const char *store, const char *mount_point, struct mount_options *options,
            unsigned long kept_flags)
{
    struct mount_root root = {0};
    struct mounted mounted;
    int error = mount_point_resolve(mount_point, root.path);
    if (error < 0)
        return cli_fail("cannot remount %s: %s", mount_point, strerror(-error));
    if (mount_point_find(root.path, &mounted) < 0 || !mounted.is_blockfs)
        return cli_fail("cannot remount %s: it is not a blockfs mount", mount_point);
    if (strstr(mounted.source, "/" SCRATCH_PREFIX))
        return cli_fail("cannot remount %s: it shows a snapshot, not a store", mount_point);
    if (!is_mount_of(&mounted, store))
        return cli_fail("cannot remount %s: its store is %s, not %s", mount_point, mounted.source,
                        store);
    int status = check_options(&root, options);
    if (status != STATUS_DONE)
        return status;
    return set_flags(root.path, options->fuse, mounted.flags & kept_flags);
}
