#include "fs/driver/places.h"

#include "base/error.h"
#include "base/store_folder.h"
#include "fs/driver/kubelet.h"
#include "fs/session/mount_point.h"
#include "io/io.h"
#include "store/ops/startup.h"

#include <bsd/string.h>
#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Adds a name to a path from realpath(), or from here. The name need not exist. */
static int descend(char path[PATH_MAX], const char *name, bool *exists)
{
    char longer[PATH_MAX];
    if (snprintf(longer, PATH_MAX, "%s/%s", path[1] ? path : "", name) >= PATH_MAX)
        return -ENAMETOOLONG;
    *exists = realpath(longer, path) != NULL;
    if (*exists)
        return 0;
    if (errno != ENOENT || strcmp(name, "..") == 0)
        return -errno;
    strlcpy(path, longer, PATH_MAX);
    return 0;
}

/* As realpath(), but the last name need not exist, nor, `with_parents`, those before it. */
static int resolve_new(const char *given, bool with_parents, char path[PATH_MAX])
{
    char names[PATH_MAX];
    if (strlcpy(names, given, PATH_MAX) >= PATH_MAX)
        return -ENAMETOOLONG;
    int error = realpath(given[0] == '/' ? "/" : ".", path) ? 0 : -errno;
    bool exists = true;
    for (char *rest = names, *name; !error && (name = strsep(&rest, "/"));)
        if (name[0] && strcmp(name, ".") != 0)
            error = exists || with_parents ? descend(path, name, &exists) : -ENOENT;
    return error;
}

static int resolve_store(const char *given, bool makes_folders, char path[PATH_MAX])
{
    if (realpath(given, path))
        return 0;
    if (io_is_remote(given)) /* It is not repeated, as it may have credentials in it. */
        return error_explain(-ENOTSUP, "a store of blocks is a local folder; to mount a checkpoint "
                                       "by its URL, use 'blockfs state mount'");
    if (errno != ENOENT)
        return error_with_errno(-errno, "cannot use store %s", given);
    int error = resolve_new(given, makes_folders, path);
    if (error == -ENOENT && !makes_folders)
        return error_explain(error,
                             "cannot create store %s: the folder above it does not exist; -o mkdir "
                             "makes it",
                             given);
    return error ? error_with_errno(error, "cannot create store %s", given) : 0;
}

static int resolve_mount_point(const char *given, bool makes_folders, char path[PATH_MAX])
{
    if (mount_point_resolve(given, path) != -ENOENT)
        return mount_point_prepare(given, path);
    if (!makes_folders)
        return error_explain(-ENOENT, "mount point %s does not exist; -o mkdir makes it", given);
    int error = resolve_new(given, true, path);
    return error ? error_with_errno(error, "cannot create mount point %s", given) : 0;
}

static int check_apart(const char *store, const char *mount_point)
{
    if (strcmp(store, mount_point) != 0 && path_contains(store, mount_point))
        return error_explain(-EINVAL, "mount point %s is inside the store %s", mount_point, store);
    return mount_point_check_outside(mount_point, "store", store);
}

/*
 * Catches a user who gave the two paths in the wrong order. The empty mount point would become a
 * new store, and be mounted over the real one.
 */
static int check_order(const char *store, const char *mount_point, bool makes_folders)
{
    if (directory_is_store(store))
        return 0;
    if (directory_is_store(mount_point))
        return error_explain(-EINVAL,
                             "the arguments look swapped: %s is a store, and %s is not; the store "
                             "comes first, and then the mount point",
                             mount_point, store);
    if (!makes_folders && access(mount_point, F_OK) != 0 && errno == ENOENT &&
        access(store, F_OK) == 0)
        return error_explain(-ENOENT,
                             "mount point %s does not exist; if that is to be the store, it comes "
                             "first, and then the mount point",
                             mount_point);
    return 0;
}

/* The daemon is about to leave its working directory. The store says what else is wrong with a
 * path. */
static int resolve_watched(const struct mount_options *options, const char *mount_point)
{
    int error = 0;
    for (size_t i = 0; i < options->watched_count && error == 0; i++) {
        char **given = &options->watched[i];
        char *path = realpath(*given, NULL);
        if (path) {
            free(*given);
            *given = path;
        } else if (**given != '/') {
            return error_with_errno(-errno, "cannot watch %s", *given);
        }
        error = mount_point_check_outside(mount_point, "watched directory", *given);
        if (error == 0 && options->settings.store.keep_seconds > 0)
            error = kubelet_check_keeping(*given);
    }
    return error;
}

static int resolve_event_log(const char *given, const char *mount_point, char event_log[PATH_MAX])
{
    struct path located;
    int error = io_accept(given, &located);
    if (error)
        return error;
    error = io_resolve(located.text, event_log);
    return error ? error_with_errno(error, "cannot use event log %s", given)
                 : mount_point_check_outside(mount_point, "event log", event_log);
}

static int resolve_app_file(const char *option, const char *given, char path[PATH_MAX])
{
    path[0] = '\0';
    if (given && given[0] == '/' && strlcpy(path, given, PATH_MAX) < PATH_MAX)
        return 0;
    return !given || realpath(given, path)
               ? 0
               : error_with_errno(-errno, "cannot use %s=%s", option, given);
}

int places_find(const char *store, const char *mount_point, const struct mount_options *options,
                struct places *places)
{
    int error = check_order(store, mount_point, options->makes_folders);
    if (error == 0)
        error = resolve_mount_point(mount_point, options->makes_folders, places->mount_point);
    if (error == 0)
        error = resolve_store(store, options->makes_folders, places->store);
    if (error == 0)
        error = check_apart(places->store, places->mount_point);
    if (error == 0)
        error = resolve_watched(options, places->mount_point);
    if (error == 0)
        error = vfs_check_watched(places->store, options->watched, options->watched_count);
    if (error == 0 && options->event_log)
        error = resolve_event_log(options->event_log, places->mount_point, places->event_log);
    if (error == 0)
        error = resolve_app_file("secret_file", options->secret_file, places->secret);
    return error ? error : resolve_app_file("ca_file", options->ca_file, places->certificates);
}

/* As mkdir -p. `path` is absolute. */
static int make_folders(const char *path)
{
    char folder[PATH_MAX];
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        strlcpy(folder, path, (size_t)(end - path) + 1);
        if (mkdir(folder, 0755) < 0 && errno != EEXIST)
            return error_with_errno(-errno, "cannot create %s", folder);
    }
    return 0;
}

/* The store makes its own folder, which is closed to other users. */
int places_make(struct places *places)
{
    char path[PATH_MAX];
    strlcpy(path, places->store, PATH_MAX);
    int error = make_folders(dirname(path));
    if (error == 0)
        error = make_folders(places->mount_point);
    strlcpy(path, places->mount_point, PATH_MAX);
    return error ? error : mount_point_prepare(path, places->mount_point);
}
