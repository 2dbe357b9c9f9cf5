/*
 * The kubelet takes each folder in ROOT/pods for a pod's, and removes it if it knows no such pod.
 * All that lies deeper goes when its pod does:
 *
 *     ROOT/pods/UID/volumes/PLUGIN/NAME/
 *
 * ROOT can be anywhere, and a container may be given `pods` alone, under any name. So a directory
 * is judged by each path that leads to it: in our mount table, in that of process 1, which is the
 * node's for a pod with hostPID, and within its own filesystem.
 *
 * A mount of a single volume is left out. It is a disk that outlasts the pod, or else what a daemon
 * inside the pod sees, and that daemon ends before the volume does.
 */
#include "fs/driver/kubelet.h"

#include "base/error.h"
#include "base/store_folder.h"
#include "base/text.h"
#include "spark/managers/mount_root.h"

#include <bsd/string.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libmount.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LEVELS_ABOVE_VOLUME = 3, /* PLUGIN, volumes and UID */
    SHORTEST_UID = 32,       /* a static pod's; the others are UUIDs */
};

struct search {
    dev_t device;
    char on_device[PATH_MAX]; /* the directory's path within its filesystem */
    int depth;                /* below the root of the mount by which it was given */
    const char *root;         /* is put before the paths of the mount table that is searched */
};

/* ---- One folder ---- */

static bool ends_with(const char *path, const char *end)
{
    return strlen(path) >= strlen(end) && strcmp(path + strlen(path) - strlen(end), end) == 0;
}

static bool holds(const char *folder, const char *name, const char *inner)
{
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s/%s", folder, name, inner) < PATH_MAX &&
           access(path, F_OK) == 0;
}

static bool starts_with_uid(const char *name)
{
    return strspn(name, "0123456789abcdef-") >= SHORTEST_UID;
}

static bool holds_a_pod(const char *folder)
{
    DIR *listing = opendir(folder);
    bool is_found = false;
    for (const struct dirent *entry; listing && !is_found && (entry = readdir(listing));)
        is_found = starts_with_uid(entry->d_name) && holds(folder, entry->d_name, "volumes") &&
                   holds(folder, entry->d_name, "plugins");
    if (listing)
        closedir(listing);
    return is_found;
}

static bool is_named_as_pods(const char *folder)
{
    return ends_with(folder, "/kubelet/pods");
}

/* The kubelet makes the folders beside `pods` as it starts, before there is any pod. */
static bool is_pods(const char *folder)
{
    if (!ends_with(folder, "/pods"))
        return false;
    return is_named_as_pods(folder) || holds_a_pod(folder) ||
           (holds(folder, "..", "plugins_registry") && holds(folder, "..", "plugins"));
}

/* ---- The paths to a directory ---- */

static int depth_of(const char *path)
{
    int depth = 0;
    for (; *path; path++)
        depth += path[0] == '/' && path[1];
    return depth;
}

/* What follows the folder `outer` in `path`: nothing, or a slash and names. */
static const char *rest_of(const char *outer, const char *path)
{
    return path + (outer[1] || !path[1] ? strlen(outer) : 0);
}

/* Tests `path` and the folders above it. It lies `depth` below what may be a volume. */
static bool climb(const char *path, int depth, bool (*test)(const char *folder))
{
    char folder[PATH_MAX];
    strlcpy(folder, path, sizeof folder);
    for (int level = 0; level <= depth + LEVELS_ABOVE_VOLUME && folder[0]; level++) {
        if (test(folder))
            return true;
        *strrchr(folder, '/') = '\0';
    }
    return false;
}

static int is_in_pods_by(struct libmnt_fs *mount, void *context)
{
    const struct search *search = context;
    const char *source = mnt_fs_get_root(mount);
    if (mnt_fs_get_devno(mount) != search->device || !path_contains(source, search->on_device))
        return false;
    const char *rest = rest_of(source, search->on_device);
    const char *target = mnt_fs_get_target(mount);
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s%s%s", search->root, target[1] ? target : "", rest) <
               PATH_MAX &&
           climb(path, MIN(search->depth, depth_of(rest)), is_pods);
}

static bool is_in_pods_by_any(struct search *search, struct libmnt_table *table, const char *root)
{
    search->root = root;
    return mount_table_search(table, is_in_pods_by, search) != NULL;
}

static bool is_in_pods(const char *directory, struct libmnt_table *ours, struct libmnt_table *nodes)
{
    struct statx file;
    bool exists = statx(AT_FDCWD, directory, 0, STATX_MNT_ID, &file) == 0;
    struct libmnt_fs *mount = exists ? mount_table_find(ours, &file, directory) : NULL;
    if (!mount)
        return climb(directory, depth_of(directory), is_pods);
    const char *source = mnt_fs_get_root(mount);
    const char *target = mnt_fs_get_target(mount);
    const char *rest = rest_of(target, directory);
    struct search search = {.device = mnt_fs_get_devno(mount), .depth = depth_of(rest)};
    snprintf(search.on_device, PATH_MAX, "%s%s", source[1] || !rest[0] ? source : "", rest);
    bool may_be_mount_of_pods = !rest[0] || starts_with_uid(rest + 1);
    return (may_be_mount_of_pods && holds_a_pod(target)) || is_in_pods_by_any(&search, ours, "") ||
           is_in_pods_by_any(&search, nodes, "/proc/1/root") ||
           (source[0] == '/' && climb(search.on_device, search.depth, is_named_as_pods));
}

int kubelet_check_keeping(const char *directory)
{
    struct libmnt_table *ours = mnt_new_table_from_file(MOUNT_TABLE);
    struct libmnt_table *nodes = mnt_new_table_from_file("/proc/1/mountinfo");
    bool is_refused = is_in_pods(directory, ours, nodes);
    mnt_unref_table(nodes);
    mnt_unref_table(ours);
    if (!is_refused)
        return 0;
    return error_explain(-EINVAL,
                         "cannot keep blocks in %s: it is in the kubelet's pods folder, where the "
                         "kubelet would remove " WATCH_KEPT_FOLDER "; watch the folder above pods, "
                         "such as /var/lib/kubelet, or a hostPath volume that you give Spark, or "
                         "leave out keep=",
                         directory);
}
