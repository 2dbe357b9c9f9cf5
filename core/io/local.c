/* This machine's files, named by a path, file:/PATH, file:///PATH or file://localhost/PATH. */
#include "base/text.h"
#include "io/storage.h"
#include "io/url.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/*
 * A URL has %20 for a space, but the engines also take one that has the characters themselves.
 * file://NAME/ names another host, unless /NAME/ exists here and so a slash was forgotten.
 */
static bool locate(const char *url, struct path *path)
{
    const char *rest = url + strlen(LOCAL_SCHEME);
    if (strncasecmp(rest, "//localhost/", strlen("//localhost/")) == 0)
        rest += strlen("//localhost");
    else if (starts_with(rest, "///"))
        rest += strlen("//");
    *path = path_of("%s", rest);
    if (access(rest, F_OK) == 0)
        return true;
    url_unescape(path->text);
    return !starts_with(rest, "//") || rest[2] == '/';
}

static int resolve(const char *path, char resolved[PATH_MAX])
{
    return realpath(path, resolved) ? 0 : -errno;
}

static struct io_status status_of(const struct stat *file)
{
    return (struct io_status){.is_folder = S_ISDIR(file->st_mode),
                              .is_file = S_ISREG(file->st_mode),
                              .size = (uint64_t)file->st_size,
                              .modified = file->st_mtim,
                              .changed = file->st_ctim,
                              .identity = {file->st_dev, file->st_ino}};
}

static int get_status(const char *path, struct io_status *status)
{
    struct stat file;
    if (stat(path, &file) < 0)
        return -errno;
    *status = status_of(&file);
    return 0;
}

static int list(const char *folder, struct builder *names)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return -errno;
    for (const struct dirent *entry; (errno = 0, entry = readdir(listing));)
        put_bytes(names, entry->d_name, strlen(entry->d_name) + 1);
    int error = -errno; /* a listing that broke off must not pass for a whole one */
    closedir(listing);
    return error;
}

/* The mapping keeps the inode alive, so no other file can be given its number. */
static int map(const char *path, struct bytes *bytes, struct io_status *status)
{
    struct stat file = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return -errno;
    int error = fstat(fd, &file) < 0 ? -errno : 0;
    *status = status_of(&file);
    void *start = status->size > 0 ? mmap(NULL, status->size, PROT_READ, MAP_PRIVATE, fd, 0) : NULL;
    if (start == MAP_FAILED)
        error = -errno;
    else
        *bytes = (struct bytes){start, status->size};
    close(fd);
    return error;
}

static int fetch(const char *path, struct path *local)
{
    *local = path_of("%s", path);
    return 0;
}

const struct storage local_disk = {locate, resolve, get_status, list, bfs_buffer_open, map, fetch};
