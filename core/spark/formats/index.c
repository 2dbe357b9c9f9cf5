#include "spark/formats/index.h"

#include "spark/formats/damage.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#define OFFSET_SIZE sizeof(uint64_t)
#define OFFSETS_PER_READ 512U

static const char cut_short[] = "the index is cut short";
static const char past_the_data[] = "the index points past the end of the data";

uint64_t index_part_count(uint64_t size)
{
    return size < OFFSET_SIZE ? 0 : (size / OFFSET_SIZE) - 1;
}

static int damaged(const char **damage, const char *phrase)
{
    *damage = phrase;
    return -EIO;
}

static int read_offsets(const struct index_file *index, uint64_t position, size_t count,
                        uint64_t *offsets, const char **damage)
{
    ssize_t size =
        index->read(index->context, offsets, count * OFFSET_SIZE, position * OFFSET_SIZE);
    if (size < 0)
        return (int)size;
    if ((size_t)size < count * OFFSET_SIZE)
        return damaged(damage, cut_short);
    for (size_t i = 0; i < count; i++)
        offsets[i] = be64toh(offsets[i]);
    return 0;
}

int index_stated_size(const struct index_file *index, uint64_t *size, const char **damage)
{
    if (index->size == 0 || index->size % OFFSET_SIZE != 0)
        return damaged(damage, cut_short);
    return read_offsets(index, (index->size / OFFSET_SIZE) - 1, 1, size, damage);
}

/* An index does not state its length, so only the data file shows whether its end was lost. */
static int explain_missing_part(const struct index_file *index, const char **damage)
{
    uint64_t last = 0;
    int error = index_stated_size(index, &last, damage);
    if (error)
        return error;
    if (index->has_data && last != index->data_size)
        return damaged(damage, last < index->data_size ? cut_short : past_the_data);
    return -ENOENT;
}

/* Returns what is wrong with the offset at `position`, or NULL. */
static const char *fault_of(const struct index_file *index, uint64_t position, uint64_t offset,
                            uint64_t previous)
{
    if (offset > INT64_MAX)
        return "the index holds a negative offset";
    if (position == 0 && offset != 0)
        return "the index does not start at 0";
    if (offset < previous)
        return "the index goes backwards";
    if (index->has_data && offset > index->data_size)
        return past_the_data;
    return NULL;
}

/* Checks the offsets from `first` to `end`, both included, and gives the range that they span. */
static int span_offsets(const struct index_file *index, uint64_t first, uint64_t end,
                        struct byte_range *range, const char **damage)
{
    uint64_t offsets[OFFSETS_PER_READ];
    uint64_t previous = 0;

    for (uint64_t position = first; position <= end; position++) {
        size_t slot = (position - first) % OFFSETS_PER_READ;
        if (slot == 0) {
            size_t count = MIN(end - position + 1, OFFSETS_PER_READ);
            int error = read_offsets(index, position, count, offsets, damage);
            if (error)
                return error;
        }
        *damage = fault_of(index, position, offsets[slot], previous);
        if (*damage)
            return -EIO;
        previous = offsets[slot];
        if (position == first)
            range->offset = previous;
    }
    range->size = previous - range->offset;
    return 0;
}

int index_find_range(const struct index_file *index, uint32_t first, uint32_t end,
                     struct byte_range *range, const char **damage)
{
    *damage = NULL;
    if (first >= end)
        return -ENOENT;
    if (end > index_part_count(index->size))
        return explain_missing_part(index, damage);

    int error = span_offsets(index, first, end, range, damage);
    if (error)
        return error;
    return index->has_data || range->size == 0 ? 0 : -ENOENT;
}

static ssize_t read_buffer(void *index, void *bytes, size_t size, uint64_t offset)
{
    return bfs_buffer_read(index, bytes, size, offset);
}

struct index_file index_in_buffer(struct bfs_buffer *index, const struct bfs_buffer *data)
{
    return (struct index_file){read_buffer, index, bfs_buffer_size(index), data != NULL,
                               data ? bfs_buffer_size(data) : 0};
}

int index_read_all(const struct bfs_buffer *file, struct index_offsets *offsets,
                   const char **damage)
{
    uint64_t count = bfs_buffer_size(file) / sizeof *offsets->values;
    *damage = NULL;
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

const char *index_fault(const struct index_offsets *offsets)
{
    static const struct index_file without_data;
    const char *fault = offsets->count == 0 ? cut_short : NULL;
    for (size_t i = 0; i < offsets->count && !fault; i++)
        fault = fault_of(&without_data, i, offsets->values[i], i > 0 ? offsets->values[i - 1] : 0);
    return fault;
}
