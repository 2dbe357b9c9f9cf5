#include "fs/session/unmount.h"

#include "base/error.h"
#include "base/log.h"
#include "fs/session/mount_point.h"
#include "io/scratch.h"
#include "store/disk/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define PATIENCE_SECONDS 10

static void only_interrupt(int signal_number)
{
    (void)signal_number;
}

/* The daemon holds a lock on the store's folder until its close is done. */
static int await_lock(int folder, const char *store)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = only_interrupt}, NULL);
    alarm(PATIENCE_SECONDS);
    while (flock(folder, LOCK_SH) != 0) {
        if (errno != EINTR)
            return -errno;
        log_line(BFS_LOG_INFO,
                 "still waiting for store %s: its daemon is writing to disk, or a container still "
                 "has the mount",
                 store);
    }
    alarm(0);
    return 0;
}

/* `folder` is a negative errno if it could not be opened. */
static int await_daemon(int folder, const char *store)
{
    int error = folder < 0 ? folder : await_lock(folder, store);
    if (error < 0)
        return error_with_errno(error, "unmounted, but cannot wait for store %s", store);
    if (faccessat(folder, DISK_MARKER, F_OK, 0) == 0)
        return error_explain(
            -EOWNERDEAD,
            "unmounted, but the daemon did not finish cleanly; the next mount of %s "
            "will recover it",
            store);
    return 0;
}

/* The device's number is free after an unmount, so another mount may have taken it. */
static bool is_mounted_elsewhere(const struct mounted *mounted, char path[PATH_MAX])
{
    struct mounted other;
    return mount_point_of_device(mounted->device, path) == 0 &&
           mount_point_find(path, &other) == 0 && strcmp(other.source, mounted->source) == 0;
}

/* The folder is opened first, because a state mount removes its own as it ends. */
static int unmount_live(const char *path, const struct mounted *mounted)
{
    char elsewhere[PATH_MAX];
    int folder = open(mounted->source, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        folder = -errno;
    int error = mount_point_unmount(path, UNMOUNT_IF_IDLE);
    if (error < 0 && error != -EACCES)
        mount_users_report(path);
    else if (error == 0 && is_mounted_elsewhere(mounted, elsewhere))
        error = error_explain(-EBUSY, "unmounted, but store %s is still mounted on %s",
                              mounted->source, elsewhere);
    else if (error == 0)
        error = await_daemon(folder, mounted->source);
    if (folder >= 0)
        close(folder);
    return error;
}

/* There is no daemon to wait for, and the store may since have been mounted somewhere else. */
static int unmount_dead(const char *path, const struct mounted *mounted)
{
    int error = mount_point_unmount(path, UNMOUNT_DETACH);
    if (error < 0)
        return error;
    if (strstr(mounted->source, "/" SCRATCH_PREFIX))
        return error_explain(-EOWNERDEAD,
                             "removed a dead state mount; its scratch folder %s can be deleted",
                             mounted->source);
    return error_explain(
        -EOWNERDEAD,
        "removed a dead mount: its daemon did not finish cleanly; the next mount of %s will "
        "recover it",
        mounted->source);
}

int unmount_and_wait(const char *given)
{
    char path[PATH_MAX];
    int error = mount_point_resolve(given, path);
    if (error < 0)
        return error_with_errno(error, "%s", given);
    struct mounted mounted;
    error = mount_point_find(path, &mounted);
    if (error == -ENOENT)
        return error_explain(-EINVAL, "%s is not a blockfs mount: nothing is mounted on it", given);
    if (error < 0)
        return error_with_errno(error, "cannot read the mount table");
    if (!mounted.is_blockfs)
        return error_explain(-EINVAL, "%s is not a blockfs mount: its type is %s", given,
                             mounted.type);
    return mount_point_is_dead(path) ? unmount_dead(path, &mounted) : unmount_live(path, &mounted);
}
