/* The input is an index file. Reading it whole and finding one range in it must agree. */
#include "spark/formats/index.h"
#include "tests/fuzz/fuzz.h"

#include <blockfs/buffer.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

static ssize_t read_buffer(void *buffer, void *bytes, size_t size, uint64_t offset)
{
    return bfs_buffer_read(buffer, bytes, size, offset);
}

static int read_whole(const uint8_t *data, size_t size, struct index_offsets *offsets)
{
    struct bfs_buffer *file;
    require(bfs_buffer_borrow(data, size, &file) == 0);
    const char *damage;
    int error = index_read_all(file, offsets, &damage);
    require(size % 8 == 0 ? error == 0 && offsets->count == size / 8 : error == -EIO && damage);
    bfs_buffer_free(file);
    return error;
}

/* `sound` is NULL unless the whole index is. */
static int check_range(const struct index_file *index, const struct index_offsets *sound,
                       uint32_t first, uint32_t end)
{
    struct byte_range range;
    const char *damage;
    int error = index_find_range(index, first, end, &range, &damage);
    require(damage ? error == -EIO : error == 0 || error == -ENOENT);
    if (!error && index->has_data)
        require(range.size <= index->data_size && range.offset <= index->data_size - range.size);
    if (!error && !index->has_data)
        require(range.size == 0);
    if (!sound || !index->has_data)
        return error;
    require(error == (first < end && end < sound->count ? 0 : -ENOENT));
    if (!error)
        require(range.offset == sound->values[first] &&
                range.offset + range.size == sound->values[end]);
    return error;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct index_offsets offsets = {0};
    bool is_read = read_whole(data, size, &offsets) == 0;
    const struct index_offsets *sound = is_read && !index_fault(&offsets) ? &offsets : NULL;
    uint32_t parts = offsets.count > 0 ? (uint32_t)offsets.count - 1 : 0;

    struct bfs_buffer *buffer;
    require(bfs_buffer_borrow(data, size, &buffer) == 0);
    struct index_file index = {read_buffer, buffer, size, true,
                               offsets.count > 0 ? offsets.values[parts] : size};
    int error = check_range(&index, sound, 0, parts);
    require(parts == 0 || (error == 0) == (sound != NULL));
    for (uint32_t first = 0; first <= size / 8; first += 1 + first / 4) {
        index.has_data = first % 3 != 2;
        check_range(&index, sound, first, first + 1);
        check_range(&index, sound, first, parts);
    }
    bfs_buffer_free(buffer);
    free(offsets.values);
    return 0;
}
