#include "spark/managers/census.h"

#include "base/file_io.h"
#include "base/text.h"

#include <envz.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

static int open_of(pid_t pid, const char *name, int flags)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return open(path, flags | O_DIRECTORY | O_CLOEXEC);
}

/*
 * Follows the path as its process would, which may be in a container. It can lead to a hung disk or
 * into the daemon's own mount, so only the kernel's caches are asked. Returns false if the path
 * leads nowhere.
 */
static bool locate(struct folder_user *user)
{
    bool is_absolute = user->path[0] == '/';
    struct open_how how = {.flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
                           .resolve = RESOLVE_CACHED | (is_absolute ? RESOLVE_IN_ROOT : 0)};
    int start = open_of(user->jvm.id.pid, is_absolute ? "root" : "cwd", O_PATH);
    if (start < 0)
        return false;
    int fd = (int)syscall(SYS_openat2, start, user->path, &how, sizeof how);
    bool may_exist = fd >= 0 || (errno != ENOENT && errno != ENOTDIR);
    struct statx found;
    if (fd >= 0 && statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO, &found) == 0) {
        user->device = makedev(found.stx_dev_major, found.stx_dev_minor);
        user->inode = found.stx_ino;
    }
    if (fd >= 0)
        close(fd);
    close(start);
    return may_exist;
}

static void add_user(struct census *census, const struct spark_jvm *jvm, enum folder_use use,
                     const char *path, size_t length)
{
    while (length > 1 && path[length - 1] == '/')
        length--;
    struct folder_user *user = calloc(1, sizeof *user + length + 1);
    if (!user)
        return;
    user->next = census->users;
    user->jvm = *jvm;
    user->use = use;
    memcpy(user->path, path, length);
    if (locate(user))
        census->users = user;
    else
        free(user);
}

/* Returns whether there is a list. */
static bool add_list(struct census *census, const struct spark_jvm *jvm, enum folder_use use,
                     const char *list, const char *separator)
{
    while (list && *(list += strspn(list, separator))) {
        size_t length = strcspn(list, separator);
        add_user(census, jvm, use, list, length);
        list += length;
    }
    return list != NULL;
}

/* Spark takes the first of these settings that it has. */
static void add_local_dirs(struct census *census, const struct spark_jvm *jvm,
                           struct process_strings arguments)
{
    static const struct {
        const char *variable;
        const char *separator;
        enum folder_use use;
    } settings[] = {{"LOCAL_DIRS", ",", USE_APP_DIR},
                    {"SPARK_EXECUTOR_DIRS", ":", USE_APP_DIR},
                    {"SPARK_LOCAL_DIRS", ",", USE_LOCAL_DIR}};
    struct process_strings environment;
    if (process_strings_read(jvm->id.pid, "environ", &environment) < 0)
        return;
    bool is_set = false;
    for (size_t i = 0; !is_set && i < sizeof settings / sizeof *settings; i++)
        is_set = add_list(census, jvm, settings[i].use,
                          envz_get(environment.start, environment.size, settings[i].variable),
                          settings[i].separator);
    if (!is_set)
        add_list(census, jvm, USE_LOCAL_DIR, spark_property(arguments, "spark.local.dir"), ",");
    free(environment.start);
}

/* The length of MANAGER's path in ".../MANAGER/XX/NAME", or zero for any other path. */
static size_t manager_length(const char *path)
{
    const char *name = strrchr(path, '/');
    const char *subdir = name ? memrchr(path, '/', (size_t)(name - path)) : NULL;
    const char *manager = subdir ? memrchr(path, '/', (size_t)(subdir - path)) : NULL;
    return manager && starts_with(manager, "/blockmgr-") ? (size_t)(subdir - path) : 0;
}

/* Files that are only read prove nothing, as executors on one host read each other's. */
static void add_open_files(struct census *census, const struct spark_jvm *jvm)
{
    int fd = open_of(jvm->id.pid, "fd", O_RDONLY);
    DIR *listing = list_directory(fd);
    if (!listing)
        return;
    for (const struct dirent *each; (each = readdir(listing));) {
        char path[PATH_MAX];
        struct stat link;
        ssize_t size = readlinkat(fd, each->d_name, path, sizeof path - 1);
        path[size < 0 ? 0 : size] = '\0';
        size_t length = manager_length(path);
        if (length == 0 || fstatat(fd, each->d_name, &link, AT_SYMLINK_NOFOLLOW) < 0 ||
            !(link.st_mode & S_IWUSR))
            continue;
        /* The descriptor may have been given to another file since its path was read. */
        char again[PATH_MAX];
        if (readlinkat(fd, each->d_name, again, sizeof again - 1) == size &&
            memcmp(path, again, (size_t)size) == 0)
            add_user(census, jvm, USE_WRITING, path, length);
    }
    closedir(listing);
}

static void add_process(struct census *census, pid_t pid)
{
    struct process_strings arguments;
    struct spark_jvm jvm;
    if (process_strings_read(pid, "cmdline", &arguments) == 0 &&
        spark_jvm_read(pid, arguments, &jvm)) {
        add_local_dirs(census, &jvm, arguments);
        add_open_files(census, &jvm);
    }
    free(arguments.start);
}

void census_take(struct census *census)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    census_clear(census);
    census->taken_ms = now.tv_sec * INT64_C(1000) + now.tv_nsec / 1000000;
    DIR *processes = opendir("/proc");
    if (!processes)
        return;
    for (const struct dirent *each; (each = readdir(processes));) {
        pid_t pid = (pid_t)strtol(each->d_name, NULL, 10);
        if (pid > 0 && process_is_named(pid, "java"))
            add_process(census, pid);
    }
    closedir(processes);
}

void census_clear(struct census *census)
{
    while (census->users) {
        struct folder_user *user = census->users;
        census->users = user->next;
        free(user);
    }
}

bool census_is_folder(const struct folder_user *user, const struct stat *folder, const char *path)
{
    return user->inode ? user->inode == folder->st_ino && user->device == folder->st_dev
                       : strcmp(user->path, path) == 0;
}
