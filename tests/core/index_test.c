#include "spark/formats/index.h"
#include "tests/support/files.h"
#include "tests/support/text.h"

#include <endian.h>
#include <inttypes.h>
#include <sys/param.h>

#define NO_DATA (-1)
#define OFFSETS_MAX 2000

static uint64_t stored[OFFSETS_MAX];
static size_t stored_size;
static size_t bytes_read;

static ssize_t read_stored(void *context, void *bytes, size_t size, uint64_t offset)
{
    size = offset < stored_size ? MIN(size, stored_size - offset) : 0;
    memcpy(bytes, (const char *)context + offset, size);
    bytes_read += size;
    return (ssize_t)size;
}

static struct index_file index_of(int64_t data_size, const int64_t *offsets, size_t size)
{
    for (size_t i = 0; i < size / sizeof *offsets; i++)
        stored[i] = htobe64((uint64_t)offsets[i]);
    stored_size = size;
    return (struct index_file){read_stored, stored, size, data_size != NO_DATA,
                               (uint64_t)MAX(data_size, 0)};
}

#define INDEX(data_size, ...) \
    index_of(data_size, (int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}))

/* "OFFSET+SIZE", the damage, or the name of any other error. */
static const char *found(const struct index_file *index, uint32_t first, uint32_t end)
{
    struct byte_range range;
    const char *damage = "unset";
    int error = index_find_range(index, first, end, &range, &damage);

    if (damage) {
        cr_assert_eq(error, -EIO);
        return damage;
    }
    return error ? strerrorname_np(-error) : text("%" PRIu64 "+%" PRIu64, range.offset, range.size);
}

static const char *source_of(const char *name, const char *app)
{
    struct bfs_block_id id;
    struct range_address source;

    cr_assert(bfs_block_id_of_file(name, &id));
    int error = range_address_of(&id, app, &source);
    cr_assert_eq(range_is_named_by(&id), error != -EINVAL);
    if (error)
        return strerrorname_np(-error);
    return text("%s %s %" PRIu32 " %" PRIu32, source.index_name, source.data_name, source.first,
                source.end);
}

Test(index, a_range_names_its_files)
{
    assert_text(source_of("shuffle_1_2_3", NULL), "shuffle_1_2_0.index shuffle_1_2_0.data 3 4");
    assert_text(source_of("shuffle_1_2_3_7", NULL), "shuffle_1_2_0.index shuffle_1_2_0.data 3 7");
    assert_text(source_of("shuffle_1_2_2147483647", NULL),
                "shuffle_1_2_0.index shuffle_1_2_0.data 2147483647 2147483648");
    assert_text(source_of("shuffleChunk_1_2_3_4", "app-9"),
                "shuffleMerged_app-9_1_2_3.index shuffleMerged_app-9_1_2_3.data 4 5");
}

Test(index, other_names_have_no_source)
{
    assert_text(source_of("shuffle_1_2_0.data", NULL), "EINVAL");
    assert_text(source_of("rdd_1_2", NULL), "EINVAL");
    assert_text(source_of("shuffle_1_2_4_4", NULL), "ENOENT");
    assert_text(source_of("shuffle_1_2_9_2", NULL), "ENOENT");
    assert_text(source_of("shuffleChunk_1_2_3_4", text("%0240d", 0)), "ENAMETOOLONG");
    assert_text(source_of("shuffleChunk_1_2_3_4", text("%0999d", 0)), "ENAMETOOLONG");
}

Test(index, segments_and_batches_of_a_whole_index)
{
    struct index_file index = INDEX(6000000000, 0, 10, 10, 6000000000);

    assert_text(found(&index, 0, 1), "0+10");
    assert_text(found(&index, 1, 2), "10+0");
    assert_text(found(&index, 2, 3), "10+5999999990");
    assert_text(found(&index, 0, 3), "0+6000000000");
    assert_text(found(&index, 3, 4), "ENOENT");
    assert_text(found(&index, 0, UINT32_MAX), "ENOENT");
    assert_text(found(&index, 2, 2), "ENOENT");
}

Test(index, without_a_data_file_only_empty_ranges_exist)
{
    struct index_file index = INDEX(NO_DATA, 0, 0, 10);

    assert_text(found(&index, 0, 1), "0+0");
    assert_text(found(&index, 1, 2), "ENOENT");
    assert_text(found(&index, 2, 3), "ENOENT");
}

Test(index, one_that_is_cut_short_serves_what_is_left)
{
    struct index_file index = INDEX(30, 0, 10, 20);

    assert_text(found(&index, 1, 2), "10+10");
    assert_contains(found(&index, 2, 3), "cut short");
    index.size -= 3;
    index.has_data = false;
    assert_contains(found(&index, 1, 2), "cut short");
    index.size = 0;
    assert_contains(found(&index, 0, 1), "cut short");
}

Test(index, one_that_shrinks_while_it_is_read_is_cut_short)
{
    struct index_file index = INDEX(20, 0, 10, 20);

    stored_size -= 1;
    assert_contains(found(&index, 1, 2), "cut short");
}

Test(index, damage_fails_only_the_ranges_that_it_touches)
{
    struct index_file index = INDEX(50, 0, 10, 5, 30, 99, 40, -1, 45, 50);

    assert_text(found(&index, 0, 1), "0+10");
    assert_contains(found(&index, 1, 2), "backwards");
    assert_contains(found(&index, 0, 3), "backwards");
    assert_contains(found(&index, 3, 4), "past the end");
    assert_contains(found(&index, 3, 5), "past the end");
    assert_contains(found(&index, 5, 6), "negative");
    assert_contains(found(&index, 6, 7), "negative");
    assert_text(found(&index, 7, 8), "45+5");
}

Test(index, the_first_offset_must_be_zero)
{
    struct index_file index = INDEX(20, 4, 10, 20);

    assert_contains(found(&index, 0, 1), "start at 0");
    assert_text(found(&index, 1, 2), "10+10");
}

Test(index, a_large_one_is_read_only_where_needed_and_checked_throughout)
{
    int64_t offsets[OFFSETS_MAX];
    for (int i = 0; i < OFFSETS_MAX; i++)
        offsets[i] = i;
    struct index_file index = index_of(OFFSETS_MAX - 1, offsets, sizeof offsets);

    assert_text(found(&index, 1500, 1501), "1500+1");
    cr_assert_eq(bytes_read, 16);
    assert_text(found(&index, 3, 1999), "3+1996");
    for (size_t i = 4; i < OFFSETS_MAX; i++) {
        stored[i] = 0;
        assert_contains(found(&index, 3, 1999), "backwards");
        stored[i] = htobe64(i);
    }
}

static ssize_t fail_to_read(void *context, void *bytes, size_t size, uint64_t offset)
{
    (void)context, (void)bytes, (void)size, (void)offset;
    return -EMFILE;
}

Test(index, a_failed_read_is_not_blamed_on_the_index)
{
    struct index_file index = INDEX(10, 0, 10);

    index.read = fail_to_read;
    assert_text(found(&index, 0, 1), "EMFILE");
    assert_text(found(&index, 1, 2), "EMFILE");
}
