#include "flink/backends/handle.h"

#include "base/log.h"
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

/* Where a URI's last shared/, taskowned/ or chk-N/ begins; NULL if it has none. */
static const char *tail_of(const char *uri)
{
    static const char *const folders[] = {"/shared/", "/taskowned/", ("/" CHECKPOINT_PREFIX)};
    const char *tail = NULL;
    for (const char *slash = strchr(uri, '/'); slash; slash = strchr(slash + 1, '/'))
        for (size_t i = 0; i < sizeof folders / sizeof *folders; i++)
            if (starts_with(slash, folders[i]))
                tail = slash + 1;
    return tail;
}

static bool try_path(char path[PATH_MAX], const char *folder, const char *up, const char *rest)
{
    return snprintf(path, PATH_MAX, "%s%s%s", folder, up, rest) < PATH_MAX &&
           access(path, F_OK) == 0;
}

/*
 * Looks for a file whose URI is from where the job ran. A copy next to the snapshot is preferred to
 * the original. A restored job goes on using the files of the job before it, so that job's folder
 * is tried too.
 */
static bool find_moved(const char *folder, const char *uri, char path[PATH_MAX])
{
    const char *tail = tail_of(uri);
    const char *job = tail ? memrchr(uri, '/', (size_t)(tail - 1 - uri)) : NULL;
    const char *name = strrchr(uri, '/');
    const char *original = local_path(uri);
    return (tail && try_path(path, folder, "/../", tail)) ||
           (job && try_path(path, folder, "/../..", job)) ||
           (name && try_path(path, folder, "", name)) ||
           (original && try_path(path, "", "", original));
}

static bool find_file(const char *folder, const struct stream_handle *handle, char path[PATH_MAX])
{
    const char *location = (const char *)handle->location.text.start;
    return handle->kind == HANDLE_RELATIVE ? try_path(path, folder, "/", location)
                                           : find_moved(folder, location, path);
}

struct handle_label handle_label(const char *folder, const struct stream_handle *handle)
{
    struct handle_label label;
    char found[PATH_MAX];
    if (handle->kind <= HANDLE_INLINE)
        snprintf(label.text, sizeof label.text, "%s/" METADATA_NAME, folder);
    else if (!find_file(folder, handle, found) || !realpath(found, label.text))
        strlcpy(label.text, (const char *)handle->location.text.start, sizeof label.text);
    return label;
}

int handle_locate(const char *folder, const struct stream_handle *handle, char path[PATH_MAX])
{
    struct stat file;
    if (!find_file(folder, handle, path) || stat(path, &file) < 0)
        return log_refusal(-ENOENT, "a file of %s is missing: %s", folder,
                           handle_label(folder, handle).text);
    uint64_t end = handle->offset + handle->size;
    if (!S_ISREG(file.st_mode) || (uint64_t)file.st_size < end ||
        (!handle->is_part && (uint64_t)file.st_size > end))
        return log_refusal(-EIO, "%s is damaged: it has %jd bytes, and should have %" PRIu64,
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
        return log_failure(error, "cannot read %s", handle_label(folder, handle).text);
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
    return damage ? log_refusal(-EIO, "%s is damaged: %s", file.text, damage)
                  : log_failure(error, "cannot read %s", file.text);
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
    if (size > handle->size || size > MAX_HEADER_SIZE)
        return handle_report(folder, handle, -EIO,
                             "a state header is larger than its file, or than 64 MiB");
    return handle_read(folder, handle, 0, size, bytes);
}
