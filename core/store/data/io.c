#include "store/data/io.h"

#include "store/data/open_file.h"
#include "store/data/passthrough.h"
#include "store/data/payload.h"
#include "store/data/tiers.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

int vfs_write(struct vfs_file *file, const void *bytes, size_t size, uint64_t offset)
{
    payload_lock(file->payload, TO_CHANGE);
    int error = write_bytes(file->payload, bytes, size, offset);
    payload_unlock(file->payload);
    return error;
}

int vfs_allocate(struct vfs_file *file, int mode, uint64_t offset, uint64_t size)
{
    payload_lock(file->payload, TO_CHANGE);
    int error = write_allocate(file->payload, mode, offset, size);
    payload_unlock(file->payload);
    return error;
}

static struct vfs_descriptor lend_if_on_disk(struct payload *payload)
{
    return payload->node->in_memory ? (struct vfs_descriptor){.fd = -ENODATA}
                                    : payload_lend_reader(payload);
}

struct vfs_descriptor vfs_borrow_descriptor(struct vfs_file *file)
{
    payload_lock(file->payload, TO_READ);
    struct vfs_descriptor descriptor = lend_if_on_disk(file->payload);
    payload_unlock(file->payload);
    return descriptor;
}

/* The disk is read without the lock, so that readers of one file do not wait for each other. */
ssize_t vfs_read(struct vfs_file *file, void *bytes, size_t size, uint64_t offset)
{
    struct payload *payload = file->payload;
    payload_lock(payload, TO_READ);
    passthrough_observe(payload);
    uint64_t end = payload_origin(payload)->holds_its_files ? payload->node->size : INT64_MAX;
    uint64_t available = end - MIN(offset, end);
    struct span span = {offset, offset + MIN(size, available)};
    bool in_memory = payload->node->in_memory;
    struct vfs_descriptor backing = lend_if_on_disk(payload);
    if (in_memory)
        pages_read(&payload->pages, data_pool(payload->data), span, bytes);
    payload_unlock(payload);
    if (backing.fd < 0)
        return in_memory ? (ssize_t)(span.end - span.start) : backing.fd;
    ssize_t done = pread(backing.fd, bytes, span.end - span.start, (off_t)offset);
    if (done < 0)
        done = payload_failure(payload, -errno, "read");
    vfs_return_descriptor(backing);
    return done;
}

/* A file that has gone for good cannot change any more. */
static bool is_unchanged(const struct tree *tree, vfs_ino ino, uint32_t version)
{
    const struct node *node = node_find(tree, ino);
    return !node || node->version == version;
}

bool io_is_range_current(struct data *data, const struct vfs_range *range)
{
    tree_lock(data->tree);
    bool is_current = is_unchanged(data->tree, range->index, range->index_version) &&
                      is_unchanged(data->tree, range->data, range->data_version);
    tree_unlock(data->tree);
    return is_current;
}

/* False unless the bytes lie in one piece. */
static bool locate(struct payload *payload, struct span span, struct io_buf *buf)
{
    struct span found;
    *buf = (struct io_buf){.offset = span.start, .size = span.end - span.start};
    if (!payload->node->in_memory)
        return (buf->fd = payload_reader(payload)) >= 0;
    buf->memory = pages_next(&payload->pages, data_pool(payload->data), span, &found);
    return buf->memory && found.start == span.start && found.end == span.end;
}

/* The lock is held throughout, because the kernel takes a spliced page by reference. */
int vfs_send(struct vfs_file *file, size_t size, uint64_t offset, const struct vfs_range *range,
             struct io_sink sink)
{
    struct payload *payload = file->payload;
    struct io_buf buf;
    if (!payload_origin(payload)->holds_its_files)
        return -EAGAIN; /* nothing keeps its writer away meanwhile */
    payload_lock(payload, TO_READ);
    bool is_steady = !range || (payload->writers == 0 && !payload->may_be_mapped &&
                                io_is_range_current(payload->data, range));
    bool can_send = is_steady && offset + size <= payload->node->size &&
                    locate(payload, (struct span){offset, offset + size}, &buf);
    if (can_send)
        sink.take(buf, sink.context);
    payload_unlock(payload);
    return can_send ? 0 : -EAGAIN;
}

static off_t seek_in_memory(const struct payload *payload, uint64_t offset, int whence)
{
    const struct pages *pages = &payload->pages;
    const struct pool *pool = data_pool(payload->data);
    struct span rest = {offset, payload->node->size};
    struct span data;
    if (rest.start >= rest.end)
        return -ENXIO;
    if (whence == SEEK_DATA)
        return pages_next(pages, pool, rest, &data) ? (off_t)data.start : -ENXIO;
    while (pages_next(pages, pool, rest, &data) && data.start == rest.start)
        rest.start = data.end;
    return (off_t)rest.start;
}

static off_t seek_on_disk(struct payload *payload, uint64_t offset, int whence)
{
    int fd = payload_reader(payload);
    if (fd < 0)
        return fd;
    off_t found = lseek(fd, (off_t)offset, whence);
    return found < 0 ? -errno : found;
}

off_t vfs_seek(struct vfs_file *file, uint64_t offset, int whence)
{
    struct payload *payload = file->payload;
    payload_lock(payload, TO_READ);
    off_t found = payload->node->in_memory ? seek_in_memory(payload, offset, whence)
                                           : seek_on_disk(payload, offset, whence);
    payload_unlock(payload);
    return found;
}
