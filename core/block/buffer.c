/* A buffer is a span of memory, a span of a file that it holds open, or a reader. */
#include "block/buffer_kinds.h"

#include "base/file_io.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct bfs_buffer {
    uint64_t size;
    int fd;            /* -1 for memory */
    uint64_t start;    /* in the file */
    const char *bytes; /* in memory */
    void *adopted;     /* `bytes` again, if they are the buffer's to free */
    struct buffer_reader reader;
};

static void release(const struct bfs_buffer *contents)
{
    if (contents->fd >= 0)
        close(contents->fd);
    if (contents->reader.close)
        contents->reader.close(contents->reader.context);
    free(contents->adopted);
}

/* Takes over the descriptor or memory of `contents`, on failure too. */
static int create(struct bfs_buffer contents, struct bfs_buffer **buffer)
{
    *buffer = malloc(sizeof **buffer);
    if (!*buffer) {
        release(&contents);
        return -ENOMEM;
    }
    **buffer = contents;
    return 0;
}

int bfs_buffer_borrow(const void *bytes, size_t size, struct bfs_buffer **buffer)
{
    return create((struct bfs_buffer){.size = size, .fd = -1, .bytes = bytes}, buffer);
}

int bfs_buffer_adopt(void *bytes, size_t size, struct bfs_buffer **buffer)
{
    return create((struct bfs_buffer){.size = size, .fd = -1, .bytes = bytes, .adopted = bytes},
                  buffer);
}

int buffer_of_reader(struct buffer_reader reader, uint64_t size, struct bfs_buffer **buffer)
{
    return create((struct bfs_buffer){.size = size, .fd = -1, .reader = reader}, buffer);
}

/* Returns the size of a regular file, or a negative errno. */
static off_t regular_size(int fd)
{
    struct stat status;

    if (fstat(fd, &status) < 0)
        return -errno;
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? -EISDIR : -EINVAL;
    return status.st_size;
}

int bfs_buffer_open(const char *path, struct bfs_buffer **buffer)
{
    return buffer_open_with(path, 0, buffer);
}

int buffer_open_with(const char *path, int flags, struct bfs_buffer **buffer)
{
    /* Without O_NONBLOCK, a FIFO would hang here before it could be refused. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | flags);
    if (fd < 0)
        return -errno;

    off_t size = regular_size(fd);
    if (size < 0) {
        close(fd);
        return (int)size;
    }
    return create((struct bfs_buffer){.size = (uint64_t)size, .fd = fd}, buffer);
}

int bfs_buffer_of_range(int fd, uint64_t offset, uint64_t size, struct bfs_buffer **buffer)
{
    off_t file_size = regular_size(fd);
    if (file_size < 0)
        return (int)file_size;
    if (offset > (uint64_t)file_size || size > (uint64_t)file_size - offset)
        return -ERANGE;

    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return -errno;
    return create((struct bfs_buffer){.size = size, .fd = copy, .start = offset}, buffer);
}

uint64_t bfs_buffer_size(const struct bfs_buffer *buffer)
{
    return buffer->size;
}

int buffer_stat(const struct bfs_buffer *buffer, struct stat *file)
{
    return fstat(buffer->fd, file) < 0 ? -errno : 0;
}

ssize_t bfs_buffer_read(const struct bfs_buffer *buffer, void *bytes, size_t size, uint64_t offset)
{
    if (size == 0 || offset >= buffer->size)
        return 0;
    if (size > buffer->size - offset)
        size = (size_t)(buffer->size - offset);
    int error = 0;
    if (buffer->fd >= 0)
        error = read_exactly_at(buffer->fd, bytes, size, buffer->start + offset);
    else if (buffer->reader.read)
        error = buffer->reader.read(buffer->reader.context, bytes, size, offset);
    else
        memcpy(bytes, buffer->bytes + offset, size);
    return error ? error : (ssize_t)size;
}

void bfs_buffer_free(struct bfs_buffer *buffer)
{
    if (buffer)
        release(buffer);
    free(buffer);
}
