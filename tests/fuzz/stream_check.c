/*
 * The input is a map's output. It is held against its own index and checksums, whole and in ranges.
 *
 *     algorithm (1) | size of the index (1) | size of the checksums (1) | index | checksums | data
 */
#include "spark/formats/checksum.h"
#include "spark/formats/stream.h"
#include "tests/fuzz/fuzz.h"

#include <bsd/sys/endian.h>
#include <errno.h>
#include <string.h>

enum {
    HEADER = 3
};

struct fuzzed_part {
    const uint8_t *bytes;
    size_t size;
};

struct fuzzed_output {
    enum checksum_algorithm algorithm;
    struct fuzzed_part index;
    struct fuzzed_part checksums;
    struct fuzzed_part data;
};

static int open_span(struct fuzzed_part span, struct bfs_buffer **buffer)
{
    return bfs_buffer_borrow(span.bytes, span.size, buffer);
}

/* A range gets all of the data too, as if its index had changed since it was opened. */
static int open_file(void *context, const char *name, struct bfs_buffer **buffer)
{
    const struct fuzzed_output *output = context;
    struct bfs_block_id id;
    require(bfs_block_id_of_file(name, &id));
    if (id.kind == BFS_KIND_SHUFFLE_INDEX || id.kind == BFS_KIND_MERGED_INDEX)
        return open_span(output->index, buffer);
    if (id.kind != BFS_KIND_SHUFFLE_CHECKSUM)
        return open_span(output->data, buffer);
    bool exists = strcmp(id.text, checksum_name(output->algorithm)) == 0;
    return exists ? open_span(output->checksums, buffer) : -ENOENT;
}

static uint64_t number_at(struct fuzzed_part file, size_t position)
{
    return be64dec(file.bytes + 8 * position);
}

static bool is_well_formed(const struct fuzzed_output *output)
{
    size_t parts = output->checksums.size / 8;
    if (output->checksums.size % 8 != 0 || output->index.size != 8 * (parts + 1))
        return false;
    for (size_t i = 0; i < parts; i++)
        if (number_at(output->index, i) > number_at(output->index, i + 1))
            return false;
    return number_at(output->index, 0) == 0 && number_at(output->index, parts) == output->data.size;
}

static bool sums_agree(const struct fuzzed_output *output, const struct bfs_buffer *data)
{
    static struct checksum_window window;
    for (size_t i = 0; i < output->checksums.size / 8; i++) {
        uint64_t start = number_at(output->index, i);
        struct byte_range range = {start, number_at(output->index, i + 1) - start};
        uint64_t sum;
        checksum_window_start(&window, data);
        require(checksum_of(output->algorithm, &window, range, &sum) == 0);
        if (sum != number_at(output->checksums, i))
            return false;
    }
    return true;
}

static void check_block(struct fuzzed_output *output, const char *name)
{
    struct finder finder = {open_file, output};
    struct bfs_block_id id;
    struct stream stream;
    struct damage damage = {0};
    require(bfs_block_id_of_file(name, &id));
    require(stream_open(finder, &id, &stream, &damage) == 0);
    int error = stream_check(finder, &id, &stream, &damage);
    require(!error || (error == -EIO && damage.problem && damage.offset <= output->data.size));
    if (is_well_formed(output) && id.kind == BFS_KIND_MERGED_DATA)
        require(!error);
    if (is_well_formed(output) && id.kind == BFS_KIND_SHUFFLE_DATA && stream.codec != CODEC_LZ4)
        require((error == 0) == sums_agree(output, stream.stored));
    bfs_buffer_free(stream.stored);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"shuffle_0_0_0.data",
                                        "shuffle_0_0_0",
                                        "shuffle_0_0_2",
                                        "shuffle_0_0_1_4",
                                        "shuffle_0_0_3_1",
                                        "shuffle_0_0_0_2147483647",
                                        "shuffleMerged_app_0_0_0.data"};
    if (size < HEADER || size - HEADER < (size_t)data[1] + data[2])
        return 0;
    struct fuzzed_output output = {.algorithm = data[0] % CHECKSUM_ALGORITHM_COUNT};
    output.index = (struct fuzzed_part){data + HEADER, data[1]};
    output.checksums = (struct fuzzed_part){output.index.bytes + data[1], data[2]};
    output.data =
        (struct fuzzed_part){output.checksums.bytes + data[2], size - HEADER - data[1] - data[2]};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        check_block(&output, names[i]);
    return 0;
}
