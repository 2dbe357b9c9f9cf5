/* Random indexes, sound and damaged, against a plain array of signed offsets. */
#include "spark/formats/index.h"
#include "tests/core/streams.h"
#include "tests/support/dice.h"
#include "tests/support/files.h"
#include "tests/support/scratch.h"

#include <stdlib.h>

#define MAX_PARTS 1500

TestSuite(index_model, .fini = scratch_remove);

static struct {
    int64_t offsets[MAX_PARTS + 1];
    size_t parts;
    int64_t data_size;
    struct byte_array file;
} model;

static void make_index(void)
{
    model.parts = dice_size(1, MAX_PARTS);
    model.offsets[0] = 0;
    for (size_t i = 1; i <= model.parts; i++)
        model.offsets[i] = model.offsets[i - 1] + (int64_t)dice_size(0, INT32_MAX);
    model.data_size = model.offsets[model.parts];
    for (size_t faults = dice_between(0, 2); faults > 0; faults--) {
        uint64_t bit = UINT64_C(1) << dice_between(0, 63);
        model.offsets[dice_between(0, model.parts)] ^= (int64_t)bit;
    }
    model.file.size = 0;
    for (size_t i = 0; i <= model.parts; i++)
        bytes_add_int64(&model.file, (uint64_t)model.offsets[i]);
}

static bool is_sound(size_t first, size_t end, int64_t data_size)
{
    for (size_t i = first; i < end; i++)
        if (model.offsets[i] > model.offsets[i + 1])
            return false;
    return (first == 0 ? model.offsets[0] == 0 : model.offsets[first] >= 0) &&
           model.offsets[end] <= data_size;
}

static int expected_error(size_t first, size_t end, bool has_data)
{
    if (first >= end)
        return -ENOENT;
    if (end > model.parts)
        return has_data && model.offsets[model.parts] != model.data_size ? -EIO : -ENOENT;
    if (!is_sound(first, end, has_data ? model.data_size : INT64_MAX))
        return -EIO;
    return has_data || model.offsets[first] == model.offsets[end] ? 0 : -ENOENT;
}

static ssize_t read_buffer(void *buffer, void *bytes, size_t size, uint64_t offset)
{
    return bfs_buffer_read(buffer, bytes, size, offset);
}

Test(index_model, ranges_are_found_or_refused_as_in_the_model)
{
    for (int round = 0; round < 1000; round++) {
        make_index();
        struct index_file index = {read_buffer, buffer_over(&model.file), model.file.size,
                                   round % 4 != 0, (uint64_t)model.data_size};
        for (int query = 0; query < 20; query++) {
            uint32_t first = (uint32_t)dice_between(0, model.parts);
            uint32_t end = first + (uint32_t)dice_size(0, model.parts + 1 - first);
            struct byte_range range;
            const char *damage;
            int error = index_find_range(&index, first, end, &range, &damage);
            holds(error == expected_error(first, end, index.has_data));
            holds((error == -EIO) == (damage != NULL));
            if (!error)
                holds((int64_t)range.offset == model.offsets[first] &&
                      (int64_t)range.size == model.offsets[end] - model.offsets[first]);
        }
        bfs_buffer_free(index.context);
    }
}

static int read_whole_index(const char *path, struct index_offsets *offsets, const char **damage)
{
    struct bfs_buffer *file;
    holds(bfs_buffer_open(path, &file) == 0);
    int error = index_read_all(file, offsets, damage);
    bfs_buffer_free(file);
    return error;
}

Test(index_model, a_whole_file_reads_as_in_the_model)
{
    const char *path = scratch_path("index");
    int fd = start_file(path, "");
    struct index_offsets offsets = {0};
    const char *damage;
    for (int round = 0; round < 200; round++) {
        make_index();
        holds(pwrite(fd, model.file.at, model.file.size, 0) == (ssize_t)model.file.size);
        holds(ftruncate(fd, (off_t)model.file.size) == 0);
        holds(read_whole_index(path, &offsets, &damage) == 0 && offsets.count == model.parts + 1);
        holds(memcmp(offsets.values, model.offsets, model.file.size) == 0);
        holds((index_fault(&offsets) == NULL) == is_sound(0, model.parts, INT64_MAX));
        holds(ftruncate(fd, (off_t)(model.file.size - dice_between(1, 7))) == 0);
        holds(read_whole_index(path, &offsets, &damage) == -EIO && damage);
    }
    must(ftruncate(fd, 8 * (INDEX_MAX_PARTS + 2)));
    assert_number(read_whole_index(path, &offsets, &damage), -EIO);
    assert_contains(damage, "limit");
    assert_between(offsets.capacity, 1, MAX_PARTS + 1);
    free(offsets.values);
    must(close(fd));
}

Test(index_model, a_lone_offset_is_whole_only_beside_empty_data)
{
    bytes_add_int64(&model.file, 0);
    struct index_file index = {read_buffer, buffer_over(&model.file), 8, true, 0};
    struct byte_range range;
    const char *damage;
    assert_number(index_find_range(&index, 0, 1, &range, &damage), -ENOENT);
    index.data_size = 8;
    assert_number(index_find_range(&index, 0, 1, &range, &damage), -EIO);
    bfs_buffer_free(index.context);
}
