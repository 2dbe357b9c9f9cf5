#include "store/watch/paths.h"

#include "base/error.h"
#include "store/watch/untrusted.h"

#include <bsd/string.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* The rest of `path` below `folder`, or NULL if it does not lie in that. */
static const char *below(const char *folder, const char *path)
{
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    if (strncmp(path, folder, length) != 0 || (path[length] != '/' && path[length] != '\0'))
        return NULL;
    return path[length] ? path + length + 1 : ".";
}

bool watch_path_has_part(const char *path, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = path; (at = strstr(at, name)); at++)
        if (at[-1] == '/' && (at[length] == '/' || at[length] == '\0'))
            return true;
    return false;
}

bool watch_path_opens(const char *path)
{
    int fd = untrusted_open_root(path, O_RDONLY);
    return fd >= 0 && close(fd) == 0;
}

int watch_path_resolve(const char *given, const char *store, bool was_watched, char path[PATH_MAX])
{
    int fd = realpath(given, path) ? untrusted_open_root(path, O_RDONLY) : -errno;
    if (fd < 0 && was_watched) {
        strlcpy(path, given, PATH_MAX);
        return 0;
    }
    if (fd == -ENOSYS)
        return error_explain(fd, "cannot watch %s: that needs Linux 5.8", given);
    if (fd < 0)
        return error_with_errno(fd, "cannot watch %s", given);
    close(fd);
    if (below(store, path))
        return error_explain(-EINVAL, "cannot watch %s: it is inside the store %s", given, store);
    if (watch_path_has_part(path, WATCH_KEPT_FOLDER))
        return error_explain(-EINVAL, "cannot watch %s: it is inside a " WATCH_KEPT_FOLDER, given);
    return 0;
}

static int check_outside(const char *outer, const char *inner)
{
    const char *rest = below(outer, inner);
    int root = rest ? untrusted_open_root(outer, O_PATH) : -1;
    if (root < 0)
        return 0;
    int fd = untrusted_open_directory(root, rest);
    close(root);
    if (fd < 0)
        return 0;
    close(fd);
    return error_explain(
        -EINVAL, "cannot watch both %s and %s, which lies inside it; give only one", outer, inner);
}

/* A bind mount can show one directory under two paths. */
int watch_paths_check_apart(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    if (stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
        first.st_ino == second.st_ino)
        return error_explain(-EINVAL, "cannot watch both %s and %s, which are one directory", a, b);
    int error = check_outside(a, b);
    return error ? error : check_outside(b, a);
}
