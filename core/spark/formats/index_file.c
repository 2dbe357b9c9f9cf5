/* Reading a whole index, or a whole checksum file, which has the same form. */
#include "spark/formats/damage.h"
#include "spark/formats/index.h"

#include <blockfs/buffer.h>
#include <endian.h>
#include <errno.h>
#include <stdlib.h>

static int read_numbers(const struct bfs_buffer *file, struct index_offsets *offsets,
                        const char **damage)
{
    uint64_t count = bfs_buffer_size(file) / sizeof *offsets->values;
    if (bfs_buffer_size(file) % sizeof *offsets->values != 0)
        *damage = "the file is cut short";
    if (count > INDEX_MAX_PARTS + 1)
        *damage = INDEX_IS_TOO_LARGE;
    if (*damage)
        return -EIO;
    if (count > offsets->capacity) {
        uint64_t *values = reallocarray(offsets->values, count, sizeof *values);
        if (!values)
            return -ENOMEM;
        *offsets = (struct index_offsets){values, 0, count};
    }
    ssize_t size = bfs_buffer_read(file, offsets->values, bfs_buffer_size(file), 0);
    offsets->count = size < 0 ? 0 : count;
    for (size_t i = 0; i < offsets->count; i++)
        offsets->values[i] = be64toh(offsets->values[i]);
    return size < 0 ? (int)size : 0;
}

int index_read_all(const char *path, struct index_offsets *offsets, const char **damage)
{
    struct bfs_buffer *file;
    *damage = NULL;
    int error = bfs_buffer_open(path, &file);
    if (error)
        return error;
    error = read_numbers(file, offsets, damage);
    bfs_buffer_free(file);
    return error;
}
