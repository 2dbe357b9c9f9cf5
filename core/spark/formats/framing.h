/*
 * How Spark's Java libraries frame the blocks of LZ4, Snappy and LZF. Zstandard frames itself.
 * Nothing here keeps state or allocates. A result other than NULL is a static phrase for the fault.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Enough to parse any header. */
#define FRAME_PEEK 32

/* Twice the largest block that lz4-java can write; Spark's default is 32 KiB. */
#define FRAME_MAX_PLAIN (UINT32_C(64) << 20)

#define STREAM_IS_CUT_SHORT "the stream is cut short"

/* A header, and the block that follows it. A stream's own header is a frame with no block. */
struct frame {
    uint32_t header_size;
    uint32_t stored_size;
    uint32_t plain_size; /* no more than `stored_size` bytes could decode to */
    uint32_t check;
    bool is_raw;
    bool is_size_unusual; /* so it is not to be believed without unpacking the block */
    bool needs_successor; /* the stream cannot end here */
};

struct framing {
    /* `size` is less than FRAME_PEEK only at the end of the bytes. */
    const char *(*parse)(const uint8_t *bytes, size_t size, struct frame *frame);

    /* `plain` has room for the frame's plain size. It is not called for a raw block. */
    const char *(*unpack)(const struct frame *frame, const uint8_t *stored, uint8_t *plain);

    /* Optional. */
    const char *(*check)(const struct frame *frame, const uint8_t *plain);
};

extern const struct framing lz4_framing;
extern const struct framing snappy_framing;
extern const struct framing lzf_framing;

#define LZ4_MAGIC "LZ4Block"
#define SNAPPY_MAGIC "\x82SNAPPY\0"
#define LZF_MAGIC "ZV"
#define ZSTD_MAGIC "\x28\xb5\x2f\xfd"
