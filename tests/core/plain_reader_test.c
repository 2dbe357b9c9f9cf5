#include "block/buffer_kinds.h"
#include "spark/formats/plain_reader.h"
#include "tests/core/streams.h"
#include "tests/support/dice.h"
#include "tests/support/files.h"
#include "tests/support/pattern.h"
#include "tests/support/scratch.h"

#include <stdlib.h>
#include <sys/param.h>

TestSuite(plain_reader, .fini = scratch_remove);

static size_t stored_bytes_read;

static int read_counted(void *context, void *bytes, size_t size, uint64_t offset)
{
    memcpy(bytes, (const uint8_t *)context + offset, size);
    stored_bytes_read += size;
    return 0;
}

static struct stream stream_of(const struct sample *sample)
{
    struct stream stream = {.codec = sample->codec};
    struct buffer_reader reader = {.read = read_counted, .context = sample->stored.at};
    holds(buffer_of_reader(reader, sample->stored.size, &stream.stored) == 0);
    return stream;
}

/* Returns how many stored bytes the reads took. */
static size_t check_random_reads(const struct sample *sample, const char *stash_folder, int reads)
{
    static uint8_t bytes[200 * KIB];
    struct stream stream = stream_of(sample);
    struct seek_table *table;
    struct damage damage;
    holds(seek_table_build(&stream, (struct quota){0}, &table, &damage) == 0 &&
          table->size == sample->plain.size);
    struct plain_reader *reader =
        plain_reader_new(&stream, table, (struct plain_reader_room){.stash_folder = stash_folder});
    stored_bytes_read = 0;
    for (size_t offset = 0; reads > 0; reads--) {
        if (dice_between(0, 3) > 0)
            offset = dice_between(0, sample->plain.size);
        size_t size = dice_size(0, MIN(sizeof bytes, sample->plain.size - offset));
        holds(plain_reader_read(reader, bytes, size, offset, &damage) == 0);
        holds(memcmp(bytes, sample->plain.at + offset, size) == 0);
        offset += size;
        if (dice_between(0, 15) == 0)
            plain_reader_drop_decoder(reader);
    }
    plain_reader_free(reader);
    free(table);
    bfs_buffer_free(stream.stored);
    return stored_bytes_read;
}

Test(plain_reader, reads_at_random_offsets_give_the_plain_bytes)
{
    for (int round = 0; round < 24; round++) {
        struct sample sample = {.codec = CODEC_LZ4 + round % 4};
        sample_fill(&sample, 600 * KIB);
        check_random_reads(&sample, NULL, 25);
        check_random_reads(&sample, scratch_dir(), 25);
        sample_free(&sample);
    }
}

Test(plain_reader, uncompressed_bytes_are_read_in_place)
{
    struct sample sample = {.codec = CODEC_NONE};
    add_random_data(&sample.plain, MIB);
    bytes_add(&sample.stored, sample.plain.at, MIB);
    check_random_reads(&sample, NULL, 200);
    sample_free(&sample);
}

Test(plain_reader, a_spool_spares_decoding_a_long_zstd_frame_again)
{
    struct sample sample = {.codec = CODEC_ZSTD};
    add_random_data(&sample.plain, 4 * MIB);
    sample_frame(&sample, 0, 32 * KIB);
    size_t spooled = check_random_reads(&sample, scratch_dir(), 100);
    holds(2 * spooled < check_random_reads(&sample, NULL, 100));
    check_random_reads(&sample, scratch_path("missing"), 10);
    sample_free(&sample);
}

Test(plain_reader, a_wrong_size_in_an_lz4_header_does_not_shift_later_bytes)
{
    struct sample sample = {.codec = CODEC_LZ4};
    memset(bytes_extend(&sample.plain, 1000), 'a', 1000);
    sample_frame(&sample, 0, 32 * KIB);
    add_random_data(&sample.plain, 1000);
    sample_frame(&sample, 1000, 32 * KIB);
    sample.stored.at[13] ^= 1;

    struct stream stream = stream_of(&sample);
    struct seek_table *table;
    struct damage damage;
    assert_number(seek_table_build(&stream, (struct quota){0}, &table, &damage), -EIO);
    assert_number(damage.offset, 0);
    bfs_buffer_free(stream.stored);
    sample_free(&sample);
}

/* The same stream of 128 KiB, again and again. */
static int read_repeated(void *context, void *bytes, size_t size, uint64_t offset)
{
    const struct byte_array *stored = context;
    for (size_t done = 0, count; done < size; done += count) {
        size_t start = (offset + done) % stored->size;
        count = MIN(size - done, stored->size - start);
        memcpy((uint8_t *)bytes + done, stored->at + start, count);
    }
    return 0;
}

Test(plain_reader, the_table_of_a_long_stream_stays_small_and_even)
{
    const size_t copies = 10000;
    struct sample sample = {.codec = CODEC_LZ4};
    memset(bytes_extend(&sample.plain, 128 * KIB), 0, 128 * KIB);
    sample_frame(&sample, 0, 128 * KIB);
    struct stream stream = {.codec = CODEC_LZ4};
    struct buffer_reader reader = {.read = read_repeated, .context = &sample.stored};
    holds(buffer_of_reader(reader, copies * sample.stored.size, &stream.stored) == 0);

    struct seek_table *table;
    struct damage damage;
    holds(seek_table_build(&stream, (struct quota){0}, &table, &damage) == 0);
    holds(table->size == copies * 128 * KIB && seek_table_bytes(table) <= 64 * KIB);
    for (int round = 0; round < 1000; round++) {
        size_t offset = dice_between(0, table->size - 1);
        struct seek_point point = seek_table_find(table, offset);
        holds(point.plain <= offset && offset - point.plain < MIB);
        holds(point.stored == point.plain / (128 * KIB) * sample.stored.size);
    }
    free(table);
    bfs_buffer_free(stream.stored);
    sample_free(&sample);
}
