#include "spark/formats/framing.h"

#include "spark/formats/damage.h"

#include <bsd/sys/endian.h>
#include <liblzf/lzf.h>
#include <lz4.h>
#include <snappy-c.h>
#include <string.h>
#include <xxhash.h>

#define MAGIC_SIZE(magic) (sizeof(magic) - 1)
#define HAS_MAGIC(bytes, magic) (memcmp(bytes, magic, MAGIC_SIZE(magic)) == 0)

static const char bad_header[] = "a block's header is damaged";
static const char bad_block[] = "a block does not decompress";

/*
 * lz4-java's LZ4BlockOutputStream. Numbers are little-endian.
 *
 *     "LZ4Block" | method + level | stored size (4) | plain size (4) | check (4) | block
 *
 * The block size is 1 << (10 + level). A raw block with three zeros ends a stream. The check
 * leaves the header out, and a wrong plain size in a skipped block would shift all later bytes.
 * Spark fills each block but a stream's last, so few have a size that needs proof.
 */
enum {
    LZ4_HEADER = 21,
    LZ4_RAW = 0x10,
    LZ4_PACKED = 0x20,
    LZ4_MAX_RATIO = 255
};
#define LZ4_SEED UINT32_C(0x9747b28c)
#define LZ4_CHECK_MASK UINT32_C(0x0fffffff)

static const char *parse_lz4(const uint8_t *bytes, size_t size, struct frame *frame)
{
    if (size < LZ4_HEADER)
        return STREAM_IS_CUT_SHORT;
    unsigned method = bytes[8] & 0xf0;
    uint32_t block_size = UINT32_C(1) << (10 + (bytes[8] & 0x0f));
    *frame = (struct frame){
        .header_size = LZ4_HEADER,
        .stored_size = le32dec(bytes + 9),
        .plain_size = le32dec(bytes + 13),
        .check = le32dec(bytes + 17),
        .is_raw = method == LZ4_RAW,
        .is_size_unusual = method == LZ4_PACKED && le32dec(bytes + 13) != block_size,
        .needs_successor = le32dec(bytes + 13) != 0,
    };
    if (!HAS_MAGIC(bytes, LZ4_MAGIC) || frame->plain_size > block_size)
        return bad_header;
    if (frame->is_raw)
        return frame->stored_size == frame->plain_size && (frame->plain_size || !frame->check)
                   ? NULL
                   : bad_header;
    bool is_possible = frame->plain_size > 0 &&
                       frame->stored_size <= (uint32_t)LZ4_compressBound((int)frame->plain_size) &&
                       frame->plain_size / LZ4_MAX_RATIO <= frame->stored_size;
    return method == LZ4_PACKED && is_possible ? NULL : bad_header;
}

static const char *unpack_lz4(const struct frame *frame, const uint8_t *stored, uint8_t *plain)
{
    int size = LZ4_decompress_safe((const char *)stored, (char *)plain, (int)frame->stored_size,
                                   (int)frame->plain_size);
    return size == (int)frame->plain_size ? NULL : bad_block;
}

static const char *check_lz4(const struct frame *frame, const uint8_t *plain)
{
    uint32_t sum = XXH32(plain, frame->plain_size, LZ4_SEED) & LZ4_CHECK_MASK;
    return sum == frame->check ? NULL : "a block fails its LZ4 checksum";
}

const struct framing lz4_framing = {parse_lz4, unpack_lz4, check_lz4};

/*
 * snappy-java's SnappyOutputStream. Numbers are big-endian. There is no end mark and no check.
 *
 *     82 "SNAPPY" 00 | version (4) | least compatible version (4) | { size (4) | raw Snappy }
 */
enum {
    SNAPPY_HEADER = 16,
    SNAPPY_LENGTH = 4,
    SNAPPY_VERSION = 1,
    SNAPPY_MAX_RATIO = 32
};

static const char *parse_snappy_header(const uint8_t *bytes, size_t size, struct frame *frame)
{
    if (size < SNAPPY_HEADER)
        return STREAM_IS_CUT_SHORT;
    *frame = (struct frame){.header_size = SNAPPY_HEADER};
    bool is_known = HAS_MAGIC(bytes, SNAPPY_MAGIC) && be32dec(bytes + 8) == SNAPPY_VERSION &&
                    be32dec(bytes + 12) == SNAPPY_VERSION;
    return is_known ? NULL : "a stream's header is damaged";
}

static const char *parse_snappy(const uint8_t *bytes, size_t size, struct frame *frame)
{
    if (size <= SNAPPY_LENGTH)
        return STREAM_IS_CUT_SHORT;
    if (bytes[0] == (uint8_t)SNAPPY_MAGIC[0])
        return parse_snappy_header(bytes, size, frame);
    size_t stored = be32dec(bytes);
    size_t visible = stored < size - SNAPPY_LENGTH ? stored : size - SNAPPY_LENGTH;
    size_t plain;
    if (snappy_uncompressed_length((const char *)bytes + SNAPPY_LENGTH, visible, &plain) !=
        SNAPPY_OK)
        return visible < stored && size < FRAME_PEEK ? STREAM_IS_CUT_SHORT : bad_header;
    size_t most_stored = plain > 0 ? snappy_max_compressed_length(plain) : 1;
    if (stored > most_stored || plain / SNAPPY_MAX_RATIO > stored)
        return bad_header;
    if (plain > FRAME_MAX_PLAIN)
        return BLOCK_IS_TOO_LARGE;
    *frame = (struct frame){.header_size = SNAPPY_LENGTH,
                            .stored_size = (uint32_t)stored,
                            .plain_size = (uint32_t)plain};
    return NULL;
}

static const char *unpack_snappy(const struct frame *frame, const uint8_t *stored, uint8_t *plain)
{
    size_t size = frame->plain_size;
    snappy_status status =
        snappy_uncompress((const char *)stored, frame->stored_size, (char *)plain, &size);
    return status == SNAPPY_OK ? NULL : bad_block;
}

const struct framing snappy_framing = {parse_snappy, unpack_snappy, NULL};

/*
 * compress-lzf's LZFOutputStream. Numbers are big-endian. There is no end mark and no check.
 *
 *     "ZV" 00 | size (2) | bytes       or       "ZV" 01 | stored size (2) | plain size (2) | LZF
 */
enum {
    LZF_RAW = 0,
    LZF_PACKED = 1,
    LZF_RAW_HEADER = 5,
    LZF_PACKED_HEADER = 7
};

static const char *parse_lzf(const uint8_t *bytes, size_t size, struct frame *frame)
{
    if (size < LZF_RAW_HEADER || (bytes[2] == LZF_PACKED && size < LZF_PACKED_HEADER))
        return STREAM_IS_CUT_SHORT;
    bool is_raw = bytes[2] == LZF_RAW;
    if (!HAS_MAGIC(bytes, LZF_MAGIC) || (!is_raw && bytes[2] != LZF_PACKED))
        return bad_header;
    *frame = (struct frame){
        .header_size = is_raw ? LZF_RAW_HEADER : LZF_PACKED_HEADER,
        .stored_size = be16dec(bytes + 3),
        .plain_size = be16dec(bytes + (is_raw ? 3 : 5)),
        .is_raw = is_raw,
    };
    return is_raw || (frame->stored_size > 0 && frame->plain_size > 0) ? NULL : bad_header;
}

static const char *unpack_lzf(const struct frame *frame, const uint8_t *stored, uint8_t *plain)
{
    unsigned size = lzf_decompress(stored, frame->stored_size, plain, frame->plain_size);
    return size == frame->plain_size ? NULL : bad_block;
}

const struct framing lzf_framing = {parse_lzf, unpack_lzf, NULL};
