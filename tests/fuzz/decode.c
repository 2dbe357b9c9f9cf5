/*
 * The input is a block in any codec. The decoder, the seek table and the plain reader must agree on
 * its bytes, and on where it is damaged.
 */
#include "spark/formats/decoder.h"
#include "spark/formats/plain_reader.h"
#include "tests/fuzz/fuzz.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

enum {
    MAX_PLAIN = 3 << 20, /* enough for a spool */
    JOINED_SIZE = 300000,
    READ_SIZE = 5000,
    READS = 6
};

static uint8_t plain[MAX_PLAIN];

/* `*size` is what came before the end or the error. -EFBIG if `plain` is too small. */
static int decode(const struct stream *stream, size_t *size)
{
    struct decoder *decoder = decoder_new();
    struct damage damage = {0};
    struct piece piece;
    int result;
    require(decoder);
    decoder_start(decoder, stream->stored, stream->codec, 0);
    *size = 0;
    while ((result = decoder_next(decoder, 0, &piece, &damage)) > 0 &&
           piece.size <= MAX_PLAIN - *size) {
        require(piece.size > 0 && piece.bytes);
        memcpy(plain + *size, piece.bytes, piece.size);
        *size += piece.size;
    }
    decoder_free(decoder);
    if (result < 0)
        require(result == -EIO && damage.problem &&
                damage.offset <= bfs_buffer_size(stream->stored));
    return result > 0 ? -EFBIG : result;
}

static void compare_reads(const struct stream *stream, const struct seek_table *table, size_t size)
{
    struct plain_reader *reader = plain_reader_new(
        stream, table, (struct plain_reader_room){.stash_folder = size % 2 ? P_tmpdir : NULL});
    struct damage damage;
    uint8_t bytes[READ_SIZE];
    require(reader);
    if (table->size > size)
        require(plain_reader_read(reader, bytes, 1, size, &damage) == -EIO);
    static const size_t eighths[READS] = {8, 7, 0, 5, 2, 8};
    for (size_t i = 0; i < READS; i++) {
        size_t end = MIN(size, size / 8 * eighths[i] + READ_SIZE / 2);
        size_t count = MIN(end, READ_SIZE);
        require(plain_reader_read(reader, bytes, count, end - count, &damage) == 0);
        require(memcmp(bytes, plain + end - count, count) == 0);
    }
    plain_reader_free(reader);
}

static void check_stream(const struct stream *stream)
{
    size_t size;
    int error = decode(stream, &size);
    if (error == -EFBIG)
        return;
    struct seek_table *table;
    struct damage damage = {0};
    int table_error = seek_table_build(stream, (struct quota){0}, &table, &damage);
    if (table_error) {
        require(table_error == error && damage.problem);
        return;
    }
    require(error ? table->size > size : table->size == size);
    compare_reads(stream, table, size);
    free(table);
}

/* Some inputs are set end to end with themselves, to outgrow one read and one seek point. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t copies = size % 64 == 63 && size > 1000 ? JOINED_SIZE / size + 1 : 1;
    uint8_t *joined = malloc(copies * size + 1);
    require(joined);
    for (size_t i = 0; i < copies; i++)
        memcpy(joined + i * size, data, size);

    struct stream stream;
    require(bfs_buffer_adopt(joined, copies * size, &stream.stored) == 0);
    require(codec_detect(stream.stored, &stream.codec) == 0);
    check_stream(&stream);
    bfs_buffer_free(stream.stored);
    return 0;
}
