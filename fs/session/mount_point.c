#include "fs/session/mount_point.h"

#include "base/error.h"
#include "base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <libmount.h>
#include <linux/capability.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#define FUSE_DEVICE "/dev/fuse"
#define FUSE_HELPER "fusermount3"

/* An O_PATH open sends no request to the filesystem at the path's end, so it may be dead. */
int mount_point_resolve(const char *given, char resolved[PATH_MAX])
{
    int fd = open(given, O_PATH | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    char link[sizeof "/proc/self/fd/2147483647"];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t length = readlink(link, resolved, PATH_MAX - 1);
    int error = length < 0 ? -errno : 0;
    close(fd);
    resolved[length < 0 ? 0 : length] = '\0';
    return error;
}

static void copy_text(char *to, size_t size, const char *text)
{
    snprintf(to, size, "%s", text ? text : "");
}

int mount_point_find(const char *path, struct mounted *mounted)
{
    struct libmnt_table *table = mnt_new_table_from_file(MOUNT_TABLE);
    if (!table)
        return -EIO;
    struct libmnt_fs *entry = mnt_table_find_target(table, path, MNT_ITER_BACKWARD);
    if (entry) {
        copy_text(mounted->type, sizeof mounted->type, mnt_fs_get_fstype(entry));
        copy_text(mounted->source, sizeof mounted->source, mnt_fs_get_source(entry));
        mounted->id = mnt_fs_get_id(entry);
        mounted->flags = 0;
        mnt_optstr_get_flags(mnt_fs_get_vfs_options(entry), &mounted->flags,
                             mnt_get_builtin_optmap(MNT_LINUX_MAP));
        mounted->device = mnt_fs_get_devno(entry);
        char *owner;
        bool has_owner = mnt_fs_get_option(entry, "user_id", &owner, NULL) == 0 && owner;
        mounted->owner = has_owner ? (uid_t)strtoul(owner, NULL, 10) : 0;
        mounted->is_blockfs = strcmp(mounted->type, "fuse." MOUNT_SUBTYPE) == 0;
    }
    mnt_unref_table(table);
    return entry ? 0 : -ENOENT;
}

bool mount_point_shows(const char *path, const char *store)
{
    struct mounted mounted;
    return mount_point_find(path, &mounted) == 0 && mounted.is_blockfs &&
           strcmp(mounted.source, store) == 0;
}

int mount_point_of_device(dev_t device, char path[PATH_MAX])
{
    struct libmnt_table *table = mnt_new_table_from_file(MOUNT_TABLE);
    if (!table)
        return -EIO;
    struct libmnt_fs *entry = mnt_table_find_devno(table, device, MNT_ITER_BACKWARD);
    if (entry)
        copy_text(path, PATH_MAX, mnt_fs_get_target(entry));
    mnt_unref_table(table);
    return entry ? 0 : -ENOENT;
}

/* The kernel may answer stat from its cache, but statfs always asks the daemon. */
bool mount_point_is_dead(const char *path)
{
    struct statfs filesystem;
    return statfs(path, &filesystem) != 0 && (errno == ENOTCONN || errno == ECONNABORTED);
}

int mount_point_check_outside(const char *mount_point, const char *what, const char *path)
{
    if (!path_contains(mount_point, path))
        return 0;
    return error_explain(-EINVAL, "%s %s is inside the mount point %s, which would hide it", what,
                         path, mount_point);
}

/* Whoever lacks CAP_SYS_ADMIN gets it from fusermount3, which is set-user-id, unless barred. */
const char *mount_point_lacking_privilege(void)
{
    if (prctl(PR_CAPBSET_READ, CAP_SYS_ADMIN, 0, 0, 0) == 0)
        return ": that takes the capability CAP_SYS_ADMIN, which this process is denied; give the "
               "container or the service that capability";
    if (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1 && geteuid() != 0)
        return ": that takes the capability CAP_SYS_ADMIN, which no_new_privs denies "
               "to " FUSE_HELPER "; run as root, or allow privilege escalation";
    return "";
}

/* A user who may not call umount2() needs fusermount3, which prints the cause of a failure. */
static int unmount_by_helper(const char *path, enum unmount_mode mode)
{
    struct mounted mounted;
    if (getuid() != 0 && mount_point_find(path, &mounted) == 0 && mounted.owner != getuid())
        return error_explain(
            -EACCES,
            "%s was mounted by another user (uid %u); only that user or root can unmount it", path,
            mounted.owner);
    const char *argv[] = {FUSE_HELPER, mode == UNMOUNT_DETACH ? "-uz" : "-u", "--", path, NULL};
    pid_t helper;
    int error = -posix_spawnp(&helper, FUSE_HELPER, NULL, NULL, (char *const *)argv, environ);
    if (error < 0)
        return error_with_errno(error, "cannot run " FUSE_HELPER " to unmount %s", path);
    int status;
    if (waitpid(helper, &status, 0) < 0)
        return error_with_errno(-errno, "cannot wait for " FUSE_HELPER);
    return status == 0
               ? 0
               : error_explain(-EPERM, "%s stays mounted%s", path, mount_point_lacking_privilege());
}

int mount_point_unmount(const char *path, enum unmount_mode mode)
{
    if (umount2(path, UMOUNT_NOFOLLOW | (mode == UNMOUNT_DETACH ? MNT_DETACH : 0)) == 0)
        return 0;
    if (errno == EPERM)
        return unmount_by_helper(path, mode);
    if (errno == EBUSY)
        return error_explain(-EBUSY, "%s is busy, and stays mounted", path);
    return error_with_errno(-errno, "cannot unmount %s", path);
}

static int check_device(void)
{
    int fd = open(FUSE_DEVICE, O_RDWR | O_CLOEXEC);
    if (fd >= 0)
        return close(fd);
    if (errno == ENOENT || errno == ENODEV || errno == ENXIO)
        return error_explain(-ENODEV, "there is no " FUSE_DEVICE
                                      ": load the fuse module, or give the container that device");
    if (errno == EACCES || errno == EPERM)
        return error_explain(-errno, "this user has no permission to open " FUSE_DEVICE
                                     "; mount as root, or ask an administrator for access to it");
    return error_with_errno(-errno, "cannot open " FUSE_DEVICE);
}

static int clear_dead_mounts(const char *path)
{
    struct mounted mounted;
    int error;
    while ((error = mount_point_find(path, &mounted)) == 0) {
        if (!mounted.is_blockfs || !mount_point_is_dead(path))
            return error_explain(-EBUSY, "mount point %s is busy: %s (%s) is already mounted on it",
                                 path, mounted.source, mounted.type);
        error = mount_point_unmount(path, UNMOUNT_DETACH);
        if (error < 0)
            return error;
        log_line(BFS_LOG_INFO, "cleared a dead mount from %s", path);
    }
    return error == -ENOENT ? 0 : error_with_errno(error, "cannot read " MOUNT_TABLE);
}

int mount_point_prepare(const char *given, char path[PATH_MAX])
{
    int error = mount_point_resolve(given, path);
    if (error == -ENOENT)
        return error_explain(error, "mount point %s does not exist", given);
    if (error < 0)
        return error_with_errno(error, "cannot use mount point %s", given);
    error = clear_dead_mounts(path);
    if (error < 0)
        return error;
    struct stat directory;
    if (stat(path, &directory) != 0)
        return error_with_errno(-errno, "cannot use mount point %s", given);
    if (!S_ISDIR(directory.st_mode))
        return error_explain(-ENOTDIR, "mount point %s is not a directory", given);
    return check_device();
}
