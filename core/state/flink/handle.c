#include "state/flink/handle.h"

#include "base/error.h"
#include "base/text.h"
#include "block/buffer_kinds.h"

#include <errno.h>
#include <inttypes.h>

/* A header has about a kilobyte for each state. */
#define MAX_HEADER_SIZE (UINT64_C(64) << 20)

/* A search for one file. */
struct search {
    const char *folder;
    struct path path;
    struct io_status file;
    int obstacle; /* the errno that kept us from a place where it may well be */
};

const char *handle_uri_tail(const char *uri)
{
    static const char *const folders[] = {"/shared/", "/taskowned/", ("/" CHECKPOINT_PREFIX)};
    const char *tail = NULL;
    for (const char *slash = strchr(uri, '/'); slash; slash = strchr(slash + 1, '/'))
        for (size_t i = 0; i < sizeof folders / sizeof *folders; i++)
            if (starts_with(slash, folders[i]))
                tail = slash;
    return tail;
}

static bool is_there(struct search *search)
{
    int error = io_stat(search->path.text, &search->file);
    if (error == -EACCES || error == IO_STORE_FAILED)
        search->obstacle = error;
    return !error;
}

static bool try_path(struct search *search, const char *up, const char *rest)
{
    search->path = path_of("%s%s%s", search->folder, up, rest);
    return is_there(search);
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
        for (const char *up = strrchr(folder, '/'); up; up = slash_before(folder, up)) {
            search->path = path_of("%.*s%s", (int)(up - folder), folder, end);
            if (io_stat(search->path.text, &search->file) == 0)
                return true;
        }
    return false;
}

/*
 * Looks for a file whose URI is from where the job ran. A copy is preferred to the original, which
 * is only looked for on this machine: the user has named no store.
 */
static bool find_moved(struct search *search, const char *uri)
{
    const char *tail = handle_uri_tail(uri);
    const char *name = strrchr(uri, '/');
    return (tail && try_path(search, "/..", tail)) ||
           (name && (try_path(search, "", name) ||
                     find_from_above(search, uri, slash_before(uri, name)))) ||
           (io_locate(uri, &search->path) && !io_is_remote(search->path.text) && is_there(search));
}

static bool find_file(struct search *search, const struct stream_handle *handle)
{
    const char *location = (const char *)handle->location.text.start;
    if (io_is_remote(search->folder)) {
        search->path = path_of("%s", handle->url ? handle->url : "");
        return handle->url && is_there(search);
    }
    return handle->kind == HANDLE_RELATIVE ? try_path(search, "/", location)
                                           : find_moved(search, location);
}

struct path handle_label(const char *folder, const struct stream_handle *handle)
{
    struct path label;
    struct search search = {.folder = folder};
    if (handle->kind <= HANDLE_INLINE)
        return path_of("%s/" METADATA_NAME, folder);
    if (handle->url)
        return path_of("%s", handle->url);
    if (!find_file(&search, handle) || io_resolve(search.path.text, label.text) < 0)
        return path_of("%s", (const char *)handle->location.text.start);
    return label;
}

int handle_report_removed(const char *folder)
{
    return error_explain(-ESTALE,
                         "%s was removed while it was being read, as a running job does with old "
                         "checkpoints; try again",
                         folder);
}

/* A remote file that was found when the snapshot was opened has been removed since. */
static int report_missing(const char *folder, const struct stream_handle *handle)
{
    if (handle->may_be_elsewhere)
        return error_explain(-ENOTSUP,
                             "%s needs %s, and blockfs reads only the bucket that you name; copy "
                             "both folders to one bucket or disk",
                             folder, handle_label(folder, handle).text);
    return handle->url ? handle_report_removed(handle->url)
                       : error_explain(-ENOENT, "a file of %s is missing: %s", folder,
                                       handle_label(folder, handle).text);
}

int handle_locate(const char *folder, const struct stream_handle *handle, struct path *path)
{
    struct search search = {.folder = folder};
    if (!find_file(&search, handle))
        return search.obstacle ? handle_report(folder, handle, search.obstacle, NULL)
                               : report_missing(folder, handle);
    *path = search.path;
    uint64_t size = search.file.size;
    uint64_t end = handle->offset + handle->size;
    if (!search.file.is_file || size < end || (!handle->is_part && size > end))
        return error_explain(-EIO,
                             "%s is damaged: it has %" PRIu64 " bytes, and should have %" PRIu64,
                             handle_label(folder, handle).text, size, end);
    return 0;
}

int handle_open(const char *folder, const struct stream_handle *handle, struct bfs_buffer **bytes)
{
    if (handle->kind <= HANDLE_INLINE)
        return bfs_buffer_borrow(handle->bytes, handle->size, bytes);
    struct path path;
    struct bfs_buffer *file;
    int error = handle_locate(folder, handle, &path);
    if (error)
        return error;
    error = io_open(path.text, &file);
    if (error)
        return handle_report(folder, handle, error, NULL);
    return buffer_take_part(file, handle->offset, handle->size, bytes);
}

int handle_check(const char *folder, const struct stream_handle *handle)
{
    struct path path;
    return handle->kind <= HANDLE_INLINE ? 0 : handle_locate(folder, handle, &path);
}

int handle_report(const char *folder, const struct stream_handle *handle, int error,
                  const char *damage)
{
    if (!damage && error == -ENOENT && handle->url)
        return handle_report_removed(handle->url);
    struct path file = handle_label(folder, handle);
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

bool handle_want(const struct stream_handle *handle, struct fetch *fetch)
{
    return !handle->url || fetch_want_listed(fetch, handle->url);
}

static void visit_keyed(struct keyed_handle *keyed,
                        void (*visit)(struct stream_handle *handle, void *context), void *context)
{
    visit(&keyed->stream, context);
    for (size_t i = 0; i < keyed->file_count; i++)
        visit(&keyed->files[i].handle, context);
}

void handles_visit(struct operator_metadata *op,
                   void (*visit)(struct stream_handle *handle, void *context), void *context)
{
    visit(&op->coordinator, context);
    for (size_t i = 0; i < op->subtask_count; i++) {
        struct subtask_metadata *subtask = &op->subtasks[i];
        visit_keyed(&subtask->keyed, visit, context);
        visit_keyed(&subtask->raw_keyed, visit, context);
        visit(&subtask->unkeyed.stream, context);
        visit(&subtask->raw_unkeyed.stream, context);
        for (struct opaque_stream *opaque = subtask->opaque; opaque; opaque = opaque->next)
            visit(&opaque->handle, context);
    }
}
