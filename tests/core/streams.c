#include "tests/core/streams.h"

#include "spark/formats/decoder.h"
#include "tests/support/dice.h"

#include <bsd/sys/endian.h>
#include <errno.h>
#include <liblzf/lzf.h>
#include <lz4.h>
#include <snappy-c.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <xxhash.h>
#include <zstd.h>

uint8_t *bytes_extend(struct byte_array *bytes, size_t size)
{
    if (bytes->size + size >= bytes->capacity) {
        bytes->capacity = 2 * (bytes->size + size) + 1;
        uint8_t *grown = realloc(bytes->at, bytes->capacity);
        holds(grown);
        bytes->at = grown;
    }
    bytes->size += size;
    return bytes->at + bytes->size - size;
}

void bytes_add(struct byte_array *bytes, const void *more, size_t size)
{
    memcpy(bytes_extend(bytes, size), more, size);
}

void bytes_add_int64(struct byte_array *bytes, uint64_t number)
{
    be64enc(bytes_extend(bytes, sizeof number), number);
}

bool bytes_equal(const struct byte_array *a, const struct byte_array *b)
{
    return a->size == b->size && (a->size == 0 || memcmp(a->at, b->at, a->size) == 0);
}

struct byte_array bytes_of_file(const char *path)
{
    struct byte_array bytes = {0};
    struct bfs_buffer *file;
    holds(bfs_buffer_open(path, &file) == 0);
    size_t size = bfs_buffer_size(file);
    holds(bfs_buffer_read(file, bytes_extend(&bytes, size), size, 0) == (ssize_t)size);
    bfs_buffer_free(file);
    return bytes;
}

struct bfs_buffer *buffer_over(const struct byte_array *bytes)
{
    struct bfs_buffer *buffer;
    holds(bfs_buffer_borrow(bytes->at, bytes->size, &buffer) == 0);
    return buffer;
}

void add_random_data(struct byte_array *bytes, size_t size)
{
    uint8_t *data = bytes_extend(bytes, size);
    for (size_t done = 0, count; done < size; done += count) {
        count = dice_size(1, MIN(size - done, 20000));
        size_t kind = dice_between(0, 2);
        if (kind == 0)
            memset(data + done, (int)dice_between(0, 255), count);
        else if (kind == 1 && count <= done)
            memcpy(data + done, data + done - dice_size(count, done), count);
        else
            dice_fill(data + done, count);
    }
}

static void mark_end(struct sample *sample)
{
    if (sample->end_count < MAX_ENDS)
        sample->ends[sample->end_count++] = sample->stored.size;
}

/* With no bytes, this is the end mark. */
static void add_lz4_block(struct byte_array *stored, const char *plain, size_t size,
                          size_t block_size)
{
    int level = 0;
    while ((size_t)1024 << level < block_size)
        level++;
    uint8_t *header = bytes_extend(stored, 21 + size);
    int packed =
        size > 1 ? LZ4_compress_default(plain, (char *)header + 21, (int)size, (int)size - 1) : 0;
    if (packed)
        stored->size -= size - (size_t)packed;
    else
        memcpy(header + 21, plain, size);
    memcpy(header, (char[]){'L', 'Z', '4', 'B', 'l', 'o', 'c', 'k'}, 8);
    header[8] = (uint8_t)((packed ? 0x20 : 0x10) | level);
    le32enc(header + 9, packed ? (uint32_t)packed : (uint32_t)size);
    le32enc(header + 13, (uint32_t)size);
    le32enc(header + 17, size ? XXH32(plain, size, 0x9747b28c) & 0xfffffff : 0);
}

static void add_snappy_block(struct byte_array *stored, const char *plain, size_t size)
{
    size_t room = snappy_max_compressed_length(size);
    size_t packed = room;
    uint8_t *header = bytes_extend(stored, 4 + room);
    holds(snappy_compress(plain, size, (char *)header + 4, &packed) == SNAPPY_OK);
    be32enc(header, (uint32_t)packed);
    stored->size -= room - packed;
}

static void add_lzf_block(struct byte_array *stored, const char *plain, size_t size)
{
    static uint8_t block[UINT16_MAX];
    unsigned packed =
        size < 16 ? 0 : lzf_compress(plain, (unsigned)size, block, (unsigned)size - 3);
    bytes_add(stored, packed ? "ZV\1" : "ZV\0", 3);
    if (packed)
        be16enc(bytes_extend(stored, 2), (uint16_t)packed);
    be16enc(bytes_extend(stored, 2), (uint16_t)size);
    bytes_add(stored, packed ? (const char *)block : plain, packed ? packed : size);
}

static void add_zstd(struct byte_array *stored, ZSTD_CCtx *zstd, const char *plain, size_t size,
                     ZSTD_EndDirective directive)
{
    ZSTD_inBuffer input = {plain, size, 0};
    size_t left;
    do {
        ZSTD_outBuffer output = {bytes_extend(stored, 4096), 4096, 0};
        left = ZSTD_compressStream2(zstd, &output, &input, directive);
        holds(!ZSTD_isError(left));
        stored->size -= output.size - output.pos;
    } while (input.pos < size || (directive != ZSTD_e_continue && left > 0));
}

static void add_block(struct sample *sample, ZSTD_CCtx *zstd, size_t start, size_t size,
                      size_t block_size)
{
    const char *plain = (const char *)sample->plain.at + start;
    if (sample->codec == CODEC_LZ4)
        add_lz4_block(&sample->stored, plain, size, block_size);
    else if (sample->codec == CODEC_SNAPPY)
        add_snappy_block(&sample->stored, plain, size);
    else if (sample->codec == CODEC_LZF)
        add_lzf_block(&sample->stored, plain, size);
    else
        add_zstd(&sample->stored, zstd, plain, size,
                 size < block_size ? ZSTD_e_flush : ZSTD_e_continue);
    if (sample->codec == CODEC_SNAPPY || sample->codec == CODEC_LZF)
        mark_end(sample);
}

void sample_frame(struct sample *sample, size_t start, size_t block_size)
{
    ZSTD_CCtx *zstd = ZSTD_createCCtx();
    holds(zstd && !ZSTD_isError(ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, 1)));
    if (sample->codec == CODEC_LZF)
        block_size = MIN(block_size, UINT16_MAX);
    if (sample->codec == CODEC_SNAPPY) {
        bytes_add(&sample->stored, "\x82SNAPPY\0\0\0\0\1\0\0\0\1", 16);
        mark_end(sample);
    }
    for (size_t size; start < sample->plain.size; start += size) {
        size = MIN(block_size, sample->plain.size - start);
        if (sample->has_flushes && dice_between(0, 2) == 0)
            size = dice_size(1, size);
        add_block(sample, zstd, start, size, block_size);
    }
    if (sample->codec == CODEC_LZ4)
        add_lz4_block(&sample->stored, "", 0, block_size);
    if (sample->codec == CODEC_ZSTD)
        add_zstd(&sample->stored, zstd, "", 0, ZSTD_e_end);
    mark_end(sample);
    ZSTD_freeCCtx(zstd);
}

void sample_fill(struct sample *sample, size_t max_stream)
{
    sample->has_flushes = dice_between(0, 1);
    for (size_t streams = dice_between(1, 4); streams > 0; streams--) {
        size_t start = sample->plain.size;
        size_t most = dice_between(0, 1) ? max_stream : dice_size(0, max_stream);
        add_random_data(&sample->plain, dice_between(0, most));
        size_t block_size =
            dice_between(0, 1) ? dice_size(64, 32 << 20) : (size_t)64 << dice_between(0, 10);
        sample_frame(sample, start, block_size);
    }
}

bool sample_may_end_at(const struct sample *sample, size_t offset)
{
    holds(sample->end_count < MAX_ENDS);
    for (size_t i = 0; i < sample->end_count; i++)
        if (sample->ends[i] == offset)
            return true;
    return offset == 0;
}

void sample_free(struct sample *sample)
{
    free(sample->plain.at);
    free(sample->stored.at);
}

/* One decoder serves all calls, as in `verify`, so that what an error leaves behind would show. */
int decode_all(const struct byte_array *stored, struct byte_array *plain, struct damage *damage)
{
    static struct decoder *decoder;
    if (!decoder)
        decoder = decoder_new();
    struct bfs_buffer *buffer = buffer_over(stored);
    enum codec codec;
    holds(decoder && codec_detect(buffer, &codec) == 0);
    decoder_start(decoder, buffer, codec, 0);
    *damage = (struct damage){0};
    plain->size = 0;
    struct piece piece;
    int result;
    while ((result = decoder_next(decoder, 0, &piece, damage)) > 0)
        bytes_add(plain, piece.bytes, piece.size);
    holds(result == 0 || (result == -EIO && damage->problem && damage->offset <= stored->size));
    bfs_buffer_free(buffer);
    return result;
}
