#include "spark/managers/confined_walk.h"

#include "base/file_io.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MAX_DEPTH = 64 /* each level holds two descriptors */
};

struct walk {
    const struct walk_visitor *visitor;
    char path[PATH_MAX + (MAX_DEPTH + 1) * (NAME_MAX + 1)];
};

static int stat_at(int at, const char *name, struct statx *file)
{
    int flags = AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC;
    return statx(at, name, flags, STATX_BASIC_STATS | STATX_BTIME | STATX_MNT_ID, file) < 0 ? -errno
                                                                                            : 0;
}

int walk_stat(int fd, struct statx *file)
{
    return stat_at(fd, "", file);
}

static int open_folder(int at, const char *name)
{
    struct open_how how = {.flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC,
                           .resolve = RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV};
    long fd = syscall(SYS_openat2, at, name, &how, sizeof how);
    return fd < 0 ? -errno : (int)fd;
}

/* A folder is described again by its descriptor, since the name may have changed hands. */
static int look_at(struct walk_entry *entry)
{
    int error = stat_at(entry->parent, entry->name, &entry->file);
    if (!error && entry->file.stx_attributes & STATX_ATTR_MOUNT_ROOT)
        return -EXDEV;
    if (error || !S_ISDIR(entry->file.stx_mode))
        return error;
    int fd = entry->depth > MAX_DEPTH ? -ENAMETOOLONG : open_folder(entry->parent, entry->name);
    if (fd < 0)
        return fd;
    entry->fd = fd;
    return walk_stat(fd, &entry->file);
}

/* NOLINTBEGIN(misc-no-recursion): it ends at MAX_DEPTH */

static int visit_all(struct walk *walk, int folder, int depth);

static int visit(struct walk *walk, const struct walk_entry *entry)
{
    const struct walk_visitor *visitor = walk->visitor;
    if (entry->error)
        return entry->error == -ENOENT ? WALK_ON : visitor->failure(entry, visitor->context);
    if (entry->fd < 0)
        return visitor->file ? visitor->file(entry, visitor->context) : WALK_ON;
    int result = visitor->folder(entry, visitor->context);
    if (result == WALK_ON)
        result = visit_all(walk, entry->fd, entry->depth + 1);
    return result == WALK_ON && visitor->leave ? visitor->leave(entry, visitor->context) : result;
}

static bool is_wanted(const struct walk *walk, const struct dirent *found)
{
    if (found->d_type != DT_DIR && found->d_type != DT_UNKNOWN)
        return walk->visitor->file != NULL;
    return strcmp(found->d_name, ".") != 0 && strcmp(found->d_name, "..") != 0;
}

static int visit_all(struct walk *walk, int folder, int depth)
{
    DIR *listing = list_directory(open_folder(folder, "."));
    if (!listing)
        return errno == ENOENT ? 0 : -errno;
    char *end = strchr(walk->path, '\0');
    int result = WALK_ON;
    while (result >= 0) {
        errno = 0;
        const struct dirent *found = readdir(listing);
        if (!found) {
            result = -errno;
            break;
        }
        if (!is_wanted(walk, found))
            continue;
        stpcpy(stpcpy(end, "/"), found->d_name);
        struct walk_entry entry = {folder, found->d_name, walk->path, depth, .fd = -1};
        entry.error = look_at(&entry);
        result = visit(walk, &entry);
        if (entry.fd >= 0)
            close(entry.fd);
    }
    *end = '\0';
    closedir(listing);
    return result;
}

/* NOLINTEND(misc-no-recursion) */

int confined_walk(int top, const char *path, const struct walk_visitor *visitor)
{
    struct walk walk = {.visitor = visitor};
    snprintf(walk.path, PATH_MAX, "%s", strcmp(path, "/") == 0 ? "" : path);
    return visit_all(&walk, top, 1);
}
