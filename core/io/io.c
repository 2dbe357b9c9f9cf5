#include "io/io.h"

#include "base/text.h"
#include "io/storage.h"
#include "io/url.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

static const struct storage *storage_named_by(const char *url)
{
    if (strncasecmp(url, LOCAL_SCHEME, strlen(LOCAL_SCHEME)) == 0)
        return &local_disk;
    return url_has_remote_scheme(url) ? &remote_stores : NULL;
}

static const struct storage *storage_of(const char *path)
{
    const struct storage *storage = storage_named_by(path);
    return storage ? storage : &local_disk;
}

/* A local file's name may look like a URL, and then that file is meant. */
bool io_locate(const char *location, struct path *path)
{
    const struct storage *storage = storage_named_by(location);
    bool is_url = storage || starts_with(location + strcspn(location, ":/"), ":/");
    *path = path_of("%s", location);
    if (!is_url)
        return true;
    if (local_disk.stat(location, &(struct io_status){0}) == 0) {
        *path = path_of("%s%s", storage == &remote_stores ? "./" : "", location);
        return true;
    }
    return storage && storage->locate(location, path);
}

int io_resolve(const char *path, char resolved[PATH_MAX])
{
    return storage_of(path)->resolve(path, resolved);
}

int io_stat(const char *path, struct io_status *status)
{
    struct io_status found = {0};
    int error = storage_of(path)->stat(path, &found);
    if (status)
        *status = found;
    return error;
}

bool io_holds(const char *folder, const char *name)
{
    return io_stat(path_of("%s/%s", folder, name).text, NULL) == 0;
}

bool io_exists(const char *path)
{
    int error = io_stat(path, NULL);
    return error != -ENOENT && error != -ENOTDIR;
}

/* One allocation holds the pointers, and after them the names. */
static int list_names(const char *folder, bool has_hidden, struct io_listing *listing)
{
    struct builder text = {.start = NULL};
    size_t most = 0;
    *listing = (struct io_listing){NULL, 0};
    int error = storage_of(folder)->list(folder, &text);
    for (size_t i = 0; i < text.size; i++)
        most += text.start[i] == '\0';
    if (!error && text.has_failed)
        error = -ENOMEM;
    if (!error && most > 0 && !(listing->names = malloc(most * sizeof(char *) + text.size)))
        error = -ENOMEM;
    char *name = listing->names ? memcpy(listing->names + most, text.start, text.size) : NULL;
    for (; name && most > 0; most--, name += strlen(name) + 1)
        if (name[0] != '.' || (has_hidden && strcmp(name, ".") != 0 && strcmp(name, "..") != 0))
            listing->names[listing->count++] = name;
    builder_free(&text);
    return error;
}

int io_list(const char *folder, struct io_listing *listing)
{
    return list_names(folder, false, listing);
}

int io_list_all(const char *folder, struct io_listing *listing)
{
    return list_names(folder, true, listing);
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

void io_listing_sort(struct io_listing *listing)
{
    if (listing->count > 0)
        qsort(listing->names, listing->count, sizeof *listing->names, compare_names);
}

void io_listing_free(struct io_listing *listing)
{
    free(listing->names);
}

int io_open(const char *path, struct bfs_buffer **file)
{
    return storage_of(path)->open(path, file);
}

int io_read(const char *path, size_t limit, struct builder *bytes)
{
    struct bfs_buffer *file;
    int error = io_open(path, &file);
    if (error)
        return error;
    uint64_t size = bfs_buffer_size(file);
    ssize_t count = size > limit ? -EFBIG : -ENOMEM;
    if (size <= limit && builder_grow(bytes, (size_t)size + 1))
        count = bfs_buffer_read(file, bytes->start + bytes->size, (size_t)size, 0);
    bfs_buffer_free(file);
    if (count < 0)
        return (int)count;
    bytes->size += (size_t)count;
    return 0;
}

int io_map(const char *path, struct bytes *bytes, struct io_status *status)
{
    return storage_of(path)->map(path, bytes, status);
}

void io_unmap(struct bytes bytes)
{
    if (bytes.size > 0)
        munmap((void *)bytes.start, bytes.size);
}

int io_fetch(const char *path, struct path *local)
{
    return storage_of(path)->fetch(path, local);
}

/* Credentials stand before an @ or in a query, and a secret key may have slashes. */
int io_accept(const char *given, struct path *path)
{
    struct url url;
    if (io_locate(given, path))
        return 0;
    const char *rest = strchr(given, ':') + 1;
    struct path shown =
        path_of("%.*s%s", (int)(rest - given), given, strpbrk(rest, "@?:") ? "//..." : rest);
    if (storage_named_by(given) == &local_disk)
        return error_explain(-ENOTSUP, "%s is not on this machine; give a path, or file:///PATH",
                             shown.text);
    return error_explain(-ENOTSUP, "cannot read %s: %s", shown.text, url_parse(given, &url));
}

bool io_is_remote(const char *path)
{
    return storage_of(path) != &local_disk;
}

void io_want(struct builder *paths, const char *path)
{
    if (io_is_remote(path))
        put_bytes(paths, path, strlen(path) + 1);
}
