#include "spark/formats/checksum.h"
#include "tests/core/memory_files.h"
#include "tests/support/dice.h"
#include "tests/support/files.h"
#include "tests/support/pattern.h"
#include "tests/support/text.h"

#include <stdlib.h>
#include <zlib.h>

#define MAX_SEGMENTS 1200

static struct checksum_window window;
static struct damage damage;

static uint64_t reference_sum(enum checksum_algorithm algorithm, const uint8_t *bytes, size_t size)
{
    if (algorithm == CHECKSUM_ADLER32)
        return adler32(1, bytes, (unsigned)size);
    if (algorithm == CHECKSUM_CRC32)
        return crc32(0, bytes, (unsigned)size);
    uint32_t sum = UINT32_MAX;
    for (size_t i = 0; i < size; i++) {
        sum ^= bytes[i];
        for (int bit = 0; bit < 8; bit++)
            sum = (sum >> 1) ^ (0x82f63b78 * (sum & 1));
    }
    return ~sum;
}

static uint64_t sum_of(enum checksum_algorithm algorithm, size_t offset, size_t size)
{
    uint64_t sum;
    holds(checksum_of(algorithm, &window, (struct byte_range){offset, size}, &sum) == 0);
    return sum;
}

Test(checksum, known_vectors)
{
    struct bfs_buffer *digits;
    holds(bfs_buffer_borrow("123456789", 9, &digits) == 0);
    checksum_window_start(&window, digits);
    assert_number(sum_of(CHECKSUM_ADLER32, 0, 9), 0x091e01de);
    assert_number(sum_of(CHECKSUM_CRC32, 0, 9), 0xcbf43926);
    assert_number(sum_of(CHECKSUM_CRC32C, 0, 9), 0xe3069283);
    assert_number(sum_of(CHECKSUM_ADLER32, 9, 0), 1);
    assert_number(sum_of(CHECKSUM_CRC32, 9, 0), 0);
    assert_number(sum_of(CHECKSUM_CRC32C, 9, 0), 0);
    bfs_buffer_free(digits);
}

Test(checksum, random_ranges_agree_with_the_references)
{
    struct byte_array data = {0};
    add_random_data(&data, 400 * KIB);
    memset(bytes_extend(&data, 100 * KIB), 0xff, 100 * KIB); /* the worst for Adler's overflow */
    struct bfs_buffer *buffer = buffer_over(&data);
    checksum_window_start(&window, buffer);
    for (int round = 0; round < 600; round++) {
        enum checksum_algorithm algorithm = round % CHECKSUM_ALGORITHM_COUNT;
        size_t size = dice_size(0, data.size);
        size_t offset = dice_between(0, data.size - size);
        holds(sum_of(algorithm, offset, size) == reference_sum(algorithm, data.at + offset, size));
    }
    bfs_buffer_free(buffer);
    free(data.at);
}

static struct {
    struct byte_array data;
    struct byte_array index;
    struct byte_array sums;
    size_t offsets[MAX_SEGMENTS + 1];
} output;

/* Any segment but the first may be empty. */
static void put_output(enum checksum_algorithm algorithm, size_t segments)
{
    output.data.size = output.index.size = output.sums.size = 0;
    bytes_add_int64(&output.index, 0);
    for (size_t i = 0; i < segments; i++) {
        size_t size = dice_size(i == 0, 300);
        uint8_t *bytes = bytes_extend(&output.data, size);
        dice_fill(bytes, size);
        bytes_add_int64(&output.sums, reference_sum(algorithm, bytes, size));
        bytes_add_int64(&output.index, output.offsets[i + 1] = output.data.size);
    }
    memory_files_clear();
    memory_files_put("shuffle_0_0_0.index", output.index.at, output.index.size);
    memory_files_put(text("shuffle_0_0_0.checksum.%s", checksum_name(algorithm)), output.sums.at,
                     output.sums.size);
}

static int check(const char *name, size_t start, size_t end)
{
    struct bfs_block_id id;
    struct stream stream = {.codec = CODEC_NONE};
    holds(bfs_block_id_of_file(name, &id));
    holds(bfs_buffer_borrow(output.data.at + start, end - start, &stream.stored) == 0);
    int error = stream_check(memory_files_finder, &id, &stream, &damage);
    bfs_buffer_free(stream.stored);
    return error;
}

Test(checksum, a_changed_byte_is_blamed_on_its_segment_alone)
{
    for (int round = 0; round < 150; round++) {
        size_t segments = dice_size(1, MAX_SEGMENTS);
        put_output(round % CHECKSUM_ALGORITHM_COUNT, segments);
        holds(check("shuffle_0_0_0.data", 0, output.data.size) == 0);
        holds(check("shuffle_0_0_0.data", 0, dice_between(0, output.data.size - 1)) == -EIO);

        size_t changed = dice_between(0, output.data.size - 1);
        size_t segment = 0;
        while (output.offsets[segment + 1] <= changed)
            segment++;
        output.data.at[changed] ^= (uint8_t)dice_between(1, 255);
        holds(check("shuffle_0_0_0.data", 0, output.data.size) == -EIO);
        holds(strcmp(damage.part, text("shuffle_0_0_%zu", segment)) == 0);
        holds(damage.offset == output.offsets[segment]);

        size_t first = dice_between(0, segments - 1);
        size_t end = dice_between(first + 1, segments);
        int error = check(text("shuffle_0_0_%zu_%zu", first, end), output.offsets[first],
                          output.offsets[end]);
        holds(error == (first <= segment && segment < end ? -EIO : 0));
    }
}

Test(checksum, a_merged_file_is_not_held_against_a_maps_checksums)
{
    put_output(CHECKSUM_ADLER32, 3);
    memory_files_put("shuffleMerged_app_0_0_0.index", output.index.at, output.index.size);
    output.data.at[0] ^= 1;
    assert_number(check("shuffleMerged_app_0_0_0.data", 0, output.data.size), 0);
    assert_number(check("shuffleMerged_app_0_0_0.data", 0, output.data.size - 1), -EIO);
}

Test(checksum, an_index_that_ends_below_zero_is_no_witness)
{
    put_output(CHECKSUM_ADLER32, 3);
    output.index.at[output.index.size - 8] = 0x80;
    assert_number(check("shuffle_0_0_0.data", 0, output.data.size), 0);
}
