#include "state/flink/handle.h"

#include "base/error.h"
#include "base/text.h"
#include "block/buffer_kinds.h"
#include "state/interface/place.h"

#include <bsd/string.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* A header has about a kilobyte for each state. */
#define MAX_HEADER_SIZE (UINT64_C(64) << 20)

/* A search for one file. */
struct search {
    const char *folder;
    char path[PATH_MAX];
    bool was_denied; /* a place where it may well be */
};

/* Where a URI's last shared/, taskowned/ or chk-N/ begins, with its slash; NULL if it has none. */
static const char *tail_of(const char *uri)
{
    static const char *const folders[] = {"/shared/", "/taskowned/", ("/" CHECKPOINT_PREFIX)};
    const char *tail = NULL;
    for (const char *slash = strchr(uri, '/'); slash; slash = strchr(slash + 1, '/'))
        for (size_t i = 0; i < sizeof folders / sizeof *folders; i++)
            if (starts_with(slash, folders[i]))
                tail = slash;
    return tail;
}

static bool try_path(struct search *search, const char *folder, const char *up, const char *rest)
{
    if (snprintf(search->path, PATH_MAX, "%s%s%s", folder, up, rest) >= PATH_MAX)
        return false;
    bool is_there = access(search->path, F_OK) == 0;
    search->was_denied |= !is_there && errno == EACCES;
    return is_there;
}

static const char *slash_before(const char *text, const char *place)
{
    return memrchr(text, '/', (size_t)(place - text));
}

/*
 * A checkpoint's files can lie far from its _metadata: in the folder of a job that it was restored
 * from, or in folders with entropy in their names. In a copy of all those, some end of the URI
 * leads to the file from a folder above the snapshot. Flink names each file by a random UUID, so
 * no other file is found by mistake.
 */
static bool find_from_above(struct search *search, const char *uri, const char *shortest_end)
{
    const char *folder = search->folder;
    for (const char *end = shortest_end; end; end = slash_before(uri, end))
        for (const char *up = strrchr(folder, '/'); up; up = slash_before(folder, up))
            if (snprintf(search->path, PATH_MAX, "%.*s%s", (int)(up - folder), folder, end) <
                    PATH_MAX &&
                access(search->path, F_OK) == 0)
                return true;
    return false;
}

/* Looks for a file whose URI is from where the job ran. A copy is preferred to the original. */
static bool find_moved(struct search *search, const char *uri)
{
    const char *tail = tail_of(uri);
    const char *name = strrchr(uri, '/');
    const char *original = local_path(uri);
    return (tail && try_path(search, search->folder, "/..", tail)) ||
           (name && (try_path(search, search->folder, "", name) ||
                     find_from_above(search, uri, slash_before(uri, name)))) ||
           (original && try_path(search, "", "", original));
}

static bool find_file(struct search *search, const struct stream_handle *handle)
{
    const char *location = (const char *)handle->location.text.start;
    return handle->kind == HANDLE_RELATIVE ? try_path(search, search->folder, "/", location)
                                           : find_moved(search, location);
}

struct handle_label handle_label(const char *folder, const struct stream_handle *handle)
{
    struct handle_label label;
    struct search search = {.folder = folder};
    if (handle->kind <= HANDLE_INLINE)
        snprintf(label.text, sizeof label.text, "%s/" METADATA_NAME, folder);
    else if (!find_file(&search, handle) || !realpath(search.path, label.text))
        strlcpy(label.text, (const char *)handle->location.text.start, sizeof label.text);
    return label;
}

int handle_locate(const char *folder, const struct stream_handle *handle, char path[PATH_MAX])
{
    struct stat file;
    struct search search = {.folder = folder};
    bool is_found = find_file(&search, handle);
    if (!is_found && search.was_denied)
        return handle_report(folder, handle, -EACCES, NULL);
    strlcpy(path, search.path, PATH_MAX);
    if (!is_found || stat(path, &file) < 0)
        return error_explain(-ENOENT, "a file of %s is missing: %s", folder,
                             handle_label(folder, handle).text);
    uint64_t end = handle->offset + handle->size;
    if (!S_ISREG(file.st_mode) || (uint64_t)file.st_size < end ||
        (!handle->is_part && (uint64_t)file.st_size > end))
        return error_explain(-EIO, "%s is damaged: it has %jd bytes, and should have %" PRIu64,
                             handle_label(folder, handle).text, (intmax_t)file.st_size, end);
    return 0;
}

int handle_open(const char *folder, const struct stream_handle *handle, struct bfs_buffer **bytes)
{
    if (handle->kind <= HANDLE_INLINE)
        return bfs_buffer_borrow(handle->bytes, handle->size, bytes);
    char path[PATH_MAX];
    struct bfs_buffer *file;
    int error = handle_locate(folder, handle, path);
    if (error)
        return error;
    error = bfs_buffer_open(path, &file);
    if (error)
        return error_with_errno(error, "cannot read %s", handle_label(folder, handle).text);
    return buffer_take_part(file, handle->offset, handle->size, bytes);
}

int handle_check(const char *folder, const struct stream_handle *handle)
{
    char path[PATH_MAX];
    return handle->kind <= HANDLE_INLINE ? 0 : handle_locate(folder, handle, path);
}

int handle_report(const char *folder, const struct stream_handle *handle, int error,
                  const char *damage)
{
    struct handle_label file = handle_label(folder, handle);
    return damage ? error_explain(-EIO, "%s is damaged: %s", file.text, damage)
                  : error_with_errno(error, "cannot read %s", file.text);
}

int handle_read(const char *folder, const struct stream_handle *handle, uint64_t start,
                uint64_t size, struct builder *bytes)
{
    struct bfs_buffer *stream = NULL;
    int error = handle_open(folder, handle, &stream);
    if (error)
        return error;
    bytes->size = 0;
    ssize_t count =
        builder_grow(bytes, size) ? bfs_buffer_read(stream, bytes->start, size, start) : -ENOMEM;
    bfs_buffer_free(stream);
    if (count < 0 || (uint64_t)count < size)
        return handle_report(folder, handle, (int)count, count < 0 ? NULL : "it is cut short");
    bytes->size = size;
    return 0;
}

int handle_read_header(const char *folder, const struct stream_handle *handle, uint64_t size,
                       struct builder *bytes)
{
    if (size > handle->size)
        return handle_report(folder, handle, -EIO, "a state header is larger than its file");
    if (size > MAX_HEADER_SIZE)
        return error_explain(-EFBIG, "cannot read %s: a state header is larger than 64 MiB",
                             handle_label(folder, handle).text);
    return handle_read(folder, handle, 0, size, bytes);
}
