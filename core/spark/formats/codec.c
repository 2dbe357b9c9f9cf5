#include "spark/formats/codec.h"

#include "spark/formats/framing.h"

#include <bsd/sys/endian.h>
#include <string.h>
#include <sys/param.h>

/*
 * A magic number with one wrong byte counts only if enough other bytes match. With fewer,
 * uncompressed blocks would match by chance, and be called damaged.
 */
enum {
    MIN_EVIDENCE = 3
};

static bool resembles(const uint8_t *bytes, size_t size, const char *magic, size_t magic_size)
{
    size_t compared = MIN(size, magic_size);
    size_t equal = 0;
    for (size_t i = 0; i < compared; i++)
        equal += bytes[i] == (uint8_t)magic[i];
    return equal == compared || (equal >= MIN_EVIDENCE && equal + 1 == compared);
}

#define RESEMBLES(bytes, size, magic) resembles(bytes, size, magic, sizeof(magic) - 1)

static bool starts_lzf_chunk(const uint8_t *bytes, size_t size)
{
    return memcmp(bytes, LZF_MAGIC, MIN(size, 2)) == 0 && (size <= 2 || bytes[2] <= 1);
}

/*
 * LZF's magic is too short to allow for a wrong byte by itself. So this corrects the byte, and
 * accepts the header only if its length then leads to another header, or to the end of the block.
 */
static bool is_lzf_once_mended(const struct bfs_buffer *stored, const uint8_t head[FRAME_PEEK],
                               size_t size, uint8_t method)
{
    uint8_t bytes[FRAME_PEEK] = {'Z', 'V', method};
    if (size < MIN_EVIDENCE || (head[0] != 'Z') + (head[1] != 'V') + (head[2] != method) > 1)
        return false;
    memcpy(bytes + 3, head + 3, FRAME_PEEK - 3);
    struct frame frame;
    if (lzf_framing.parse(bytes, size, &frame) || frame.stored_size == 0)
        return false;
    uint64_t end = (uint64_t)frame.header_size + frame.stored_size;
    return end == bfs_buffer_size(stored) ||
           (bfs_buffer_read(stored, bytes, 3, end) == 3 && starts_lzf_chunk(bytes, 3));
}

/*
 * Native engines such as Comet start a block with its length, as a little-endian int64. Some
 * lengths spell LZF's magic, or most of zstd's. The first eight bytes of Spark's own streams, read
 * that way, are more than the stream holds.
 */
static bool starts_with_its_length(const struct bfs_buffer *stored, const uint8_t head[FRAME_PEEK],
                                   size_t size)
{
    return size >= sizeof(uint64_t) && le64dec(head) <= bfs_buffer_size(stored) - sizeof(uint64_t);
}

/*
 * Kryo writes each number of an RDD as a byte for its class, and then its bytes, which can spell
 * the rest of zstd's or LZF's magic. The next number then starts with the same byte.
 */
static bool starts_with_kryo_numbers(const uint8_t head[FRAME_PEEK], size_t size)
{
    static const uint8_t widths[] = {
        [2] = 4, [4] = 4, [6] = 1, [7] = 2, [8] = 2, [9] = 8, [10] = 8};
    size_t next = head[0] < sizeof widths ? 1 + widths[head[0]] : 1;
    return next > 1 && (size == next || (size > next && head[next] == head[0]));
}

static enum codec recognize(const struct bfs_buffer *stored, const uint8_t head[FRAME_PEEK],
                            size_t size)
{
    if (size == 0 || starts_with_its_length(stored, head, size) ||
        starts_with_kryo_numbers(head, size))
        return CODEC_NONE;
    if (RESEMBLES(head, size, LZ4_MAGIC))
        return CODEC_LZ4;
    if (RESEMBLES(head, size, SNAPPY_MAGIC))
        return CODEC_SNAPPY;
    if (RESEMBLES(head, size, ZSTD_MAGIC))
        return CODEC_ZSTD;
    bool is_lzf = starts_lzf_chunk(head, size) || is_lzf_once_mended(stored, head, size, 0) ||
                  is_lzf_once_mended(stored, head, size, 1);
    return is_lzf ? CODEC_LZF : CODEC_NONE;
}

int codec_detect(const struct bfs_buffer *stored, enum codec *codec)
{
    uint8_t head[FRAME_PEEK] = {0};
    ssize_t size = bfs_buffer_read(stored, head, sizeof head, 0);
    if (size < 0)
        return (int)size;
    *codec = recognize(stored, head, (size_t)size);
    return 0;
}

bool codec_is_unmistakable(const struct bfs_buffer *stored, enum codec codec)
{
    uint8_t head[sizeof LZ4_MAGIC - 1];
    if (bfs_buffer_read(stored, head, sizeof head, 0) != sizeof head)
        return false;
    return codec == CODEC_LZ4 || codec == CODEC_SNAPPY ||
           (codec == CODEC_ZSTD && memcmp(head, ZSTD_MAGIC, strlen(ZSTD_MAGIC)) == 0);
}
