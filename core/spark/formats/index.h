/*
 * Spark's shuffle index.
 *
 * An index of N parts is N + 1 big-endian int64 offsets, from 0 to the size of the data file. Part
 * i is [offset i, offset i + 1): a reducer's segment in a map's output, or a chunk in a merged
 * file. Nothing here keeps state or logs.
 */
#pragma once

#include "spark/formats/range.h"

#include <blockfs/buffer.h>

/*
 * Returns the number of bytes read, which is less than `size` only at the end, or a negative errno.
 */
typedef ssize_t index_reader(void *context, void *bytes, size_t size, uint64_t offset);

struct index_file {
    index_reader *read;
    void *context;
    uint64_t size;
    bool has_data; /* false for an empty map output, or one that is half committed */
    uint64_t data_size;
};

/* Borrows `index`. `data` is NULL if there is no data file. */
struct index_file index_in_buffer(struct bfs_buffer *index, const struct bfs_buffer *data);

struct byte_range {
    uint64_t offset;
    uint64_t size;
};

/*
 * Finds the parts [first, end) in the data file. It reads only the offsets that it needs, so damage
 * elsewhere in the index does no harm. Fails as the reader does, or with:
 *
 *   -ENOENT  a whole index has no such parts, or they have bytes and there is no data file yet
 *   -EIO     the index is cut short before them, or their offsets cannot be right
 *
 * `*damage` becomes a static phrase for the log, such as "the index is cut short", if the index is
 * at fault, and NULL otherwise.
 */
int index_find_range(const struct index_file *index, uint32_t first, uint32_t end,
                     struct byte_range *range, const char **damage);

/* The size of the data file, by the last offset. Fails as the reader does, or with -EIO. */
int index_stated_size(const struct index_file *index, uint64_t *size, const char **damage);

/*
 * The number of parts whose two offsets an index of `size` bytes holds. For a map's index, that is
 * the number of reducers.
 */
uint64_t index_part_count(uint64_t size);

/* The most parts that index_read_all() accepts. */
#define INDEX_MAX_PARTS (UINT64_C(1) << 24)

/* Starts as all zeros, and may be used for one file after another. The caller frees `values`. */
struct index_offsets {
    uint64_t *values;
    size_t count;
    size_t capacity;
};

/* Reads a file of big-endian int64s. -EIO with `*damage` if its size cannot be right. */
int index_read_all(const struct bfs_buffer *file, struct index_offsets *offsets,
                   const char **damage);

/* A static phrase for what is wrong with a whole index, or NULL. */
const char *index_fault(const struct index_offsets *offsets);
