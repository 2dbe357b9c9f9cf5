#include "spark/managers/verdict.h"

#include "base/text.h"
#include "spark/managers/confined_walk.h"
#include "spark/managers/leftover.h"
#include "spark/managers/mount_root.h"

#include <fnmatch.h>
#include <libmount.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum {
    /* By which a process may be older than its start time says, and a file younger than its own. */
    CLOCK_ERROR_MS = 150,
    /* Spark changes the mode of a folder that it has made well within this time. */
    CHMOD_DELAY_MS = 1000
};

#define NOT_ALL_VISIBLE \
    "not every process can be seen from here; run gc as root, in the machine's own pid namespace"

__attribute__((format(printf, 2, 3))) static bool because(char reason[REASON_SIZE],
                                                          const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, REASON_SIZE, format, arguments);
    va_end(arguments);
    return true;
}

/* ---- Who can reach it ---- */

/* Where a leftover lies, in terms that hold in every mount namespace. */
struct place {
    dev_t device;
    char path[2 * PATH_MAX]; /* from the top of its filesystem */
    const char *our_path;
    bool needs_idmap; /* only a mount that gives its files other owners counts */
};

static const char *without_lone_slash(const char *path)
{
    return strcmp(path, "/") == 0 ? "" : path;
}

/* What a container writes in an overlay lands in the overlay's upper directory. */
static int shows_place(struct libmnt_fs *mount, void *context)
{
    const struct place *place = context;
    const char *root = mnt_fs_get_root(mount);
    char *upper;
    size_t length;
    if (place->needs_idmap && !mnt_fs_match_options(mount, "idmapped"))
        return false;
    if (mnt_fs_get_option(mount, "upperdir", &upper, &length) == 0 &&
        strncmp(upper, place->our_path, length) == 0)
        return true;
    return mnt_fs_get_devno(mount) == place->device &&
           (path_contains(root, place->path) || path_contains(place->path, root));
}

static int is_root(struct libmnt_fs *mount, void *unused)
{
    (void)unused;
    return mnt_fs_streq_target(mount, "/");
}

/*
 * A JVM in a container has a claim only to what is mounted there. The table of one in a chroot
 * lacks the mount that it stands on, and so proves nothing.
 */
static bool can_reach(const struct claimant *jvm, const struct survey *survey,
                      const struct node_facts *node, bool needs_idmap)
{
    struct libmnt_fs *ours = mount_table_find(node->mounts, &survey->folder, survey->path);
    if (!ours || !mount_table_search(jvm->mounts, is_root, NULL))
        return !needs_idmap;
    struct place place = {mnt_fs_get_devno(ours), .our_path = survey->path,
                          .needs_idmap = needs_idmap};
    snprintf(place.path, sizeof place.path, "%s%s", without_lone_slash(mnt_fs_get_root(ours)),
             survey->path + strlen(without_lone_slash(mnt_fs_get_target(ours))));
    return mount_table_search(jvm->mounts, shows_place, &place) != NULL;
}

static bool may_have_run_at(const struct claimant *jvm, int64_t time_ms)
{
    return jvm->start_ms <= time_ms + CLOCK_ERROR_MS;
}

/* ---- Shuffle services ---- */

/* A Worker's folder is spark-UUID, and holds one named executor-UUID for each application. */
static bool is_of_worker(const struct survey *survey)
{
    return survey->has_executors || fnmatch("*/spark-*-*-*-*-*/executor-*", survey->path, 0) == 0;
}

/*
 * A Worker's executors may be in the database of a service that is down, and that can lie anywhere.
 * So their blocks go only once a service runs again, and is seen to have none.
 */
static bool service_may_know(const struct survey *survey, const struct node_facts *node,
                             char reason[REASON_SIZE])
{
    if (!node->claimants.are_all_visible)
        return because(reason, NOT_ALL_VISIBLE);
    bool has_service = false;
    for (const struct claimant *jvm = node->claimants.jvms; jvm; jvm = jvm->next) {
        if (!jvm->is_service || !can_reach(jvm, survey, node, false))
            continue;
        if (may_have_run_at(jvm, survey->block_made_by_ms))
            return because(reason, "the Worker or shuffle service with pid %d may serve it",
                           jvm->pid);
        if (jvm->may_have_database || jvm->start_ms > node->starting_since_ms)
            return because(reason, "the shuffle service with pid %d may have it in its database",
                           jvm->pid);
        has_service = true;
    }
    if (node->database[0])
        return because(reason, "a shuffle service may recover it from %s", node->database);
    return is_of_worker(survey) && !has_service &&
           because(reason, "no Worker runs now, and one that comes back may serve it again");
}

static bool may_be_served(const struct survey *survey, const struct node_facts *node,
                          char reason[REASON_SIZE])
{
    if (fnmatch("*/appcache/application_*", survey->path, 0) == 0)
        return because(reason, "YARN serves it until its application ends, and then removes it");
    if (strstr(survey->path, "/volumes/kubernetes.io~"))
        return because(reason, "it is in a pod's volume, which is the kubelet's to clear");
    if (survey->block_made_by_ms == 0)
        return false;
    if (!is_of_worker(survey) && fnmatch("*/spark-*/executor-*/blockmgr-*", survey->path, 0) == 0)
        return because(reason, "a later executor on Kubernetes may take over its blocks");
    return service_may_know(survey, node, reason);
}

/* ---- Other needs ---- */

/*
 * Whoever can rename another user's folder could have root empty it, by giving it such a name. A
 * rename moves a folder's ctime past its mtime.
 */
static bool may_have_been_renamed(const struct survey *survey)
{
    const struct statx *folder = &survey->folder;
    struct statx parent;
    if (walk_stat(survey->parent, &parent) < 0)
        return true;
    bool is_shared = (parent.stx_uid != 0 && parent.stx_uid != folder->stx_uid) ||
                     (parent.stx_mode & (S_IWGRP | S_IWOTH) && !(parent.stx_mode & S_ISVTX));
    int64_t changed_ms = statx_ms(folder->stx_ctime) - CHMOD_DELAY_MS;
    return is_shared && changed_ms > statx_ms(folder->stx_mtime) &&
           changed_ms > statx_ms(folder->stx_btime);
}

bool verdict_may_be_needed(const struct survey *survey, const struct node_facts *node,
                           char reason[REASON_SIZE])
{
    if (may_be_served(survey, node, reason))
        return true;
    const json_t *user = json_object_get(node->claimants.named, strrchr(survey->path, '/') + 1);
    if (user)
        return because(reason, "process %lld is using it", json_integer_value(user));
    return !survey->is_identified && may_have_been_renamed(survey) &&
           because(reason, "another user may have given it its name");
}

/* ---- Owners ---- */

static bool is_local_disk(struct libmnt_fs *mount)
{
    return mnt_fs_match_fstype(mount, "ext2,ext3,ext4,xfs,btrfs,zfs,f2fs,bcachefs,tmpfs,overlay");
}

/* A job of root's carries on if its folders are given to another user, as by `chown -R`. */
static bool can_have_made(const struct claimant *jvm, const struct survey *survey,
                          const struct node_facts *node)
{
    bool is_its_user = jvm->user == survey->folder.stx_uid || (jvm->user == 0 && jvm->runs_spark);
    return may_have_run_at(jvm, survey->made_by_ms) && can_reach(jvm, survey, node, !is_its_user);
}

static bool jvm_may_own(const struct survey *survey, const struct node_facts *node,
                        char reason[REASON_SIZE])
{
    for (const struct claimant *jvm = node->claimants.jvms; jvm; jvm = jvm->next)
        if (can_have_made(jvm, survey, node))
            return because(reason, "process %d may own it, as a JVM that %s", jvm->pid,
                           jvm->start_ms == INT64_MIN ? "may have started before the clock was set"
                                                      : "is older");
    return false;
}

bool verdict_may_be_owned(const struct survey *survey, const struct node_facts *node,
                          char reason[REASON_SIZE])
{
    struct libmnt_fs *mount = mount_table_find(node->mounts, &survey->folder, survey->path);
    if (!mount || !is_local_disk(mount))
        return because(reason, "its filesystem (%s) may be shared with other machines",
                       mount ? mnt_fs_get_fstype(mount) : "unknown");
    if (!node->claimants.are_all_visible)
        return because(reason, NOT_ALL_VISIBLE);
    if (geteuid() != 0 && geteuid() != survey->folder.stx_uid)
        return because(reason, "it is another user's");
    if (survey->obstacle[0])
        return because(reason, "%s", survey->obstacle);
    return jvm_may_own(survey, node, reason);
}
