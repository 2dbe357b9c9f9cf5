/*
 * Spark's shuffle checksums. shuffle_S_M_0.checksum.ALGORITHM holds one big-endian int64 for each
 * segment, taken over its stored bytes. Nothing here keeps state.
 */
#pragma once

#include "spark/formats/index.h"

#include <blockfs/buffer.h>

enum checksum_algorithm {
    CHECKSUM_ADLER32,
    CHECKSUM_CRC32,
    CHECKSUM_CRC32C
};
#define CHECKSUM_ALGORITHM_COUNT 3

/* As in the file's name, such as "ADLER32". The string is static. */
const char *checksum_name(enum checksum_algorithm algorithm);

bool checksum_named(const char *name, enum checksum_algorithm *algorithm);

/* The bytes of a buffer that were read last, so that many small segments take few reads. */
struct checksum_window {
    const struct bfs_buffer *data; /* borrowed */
    struct byte_range held;
    uint8_t bytes[128 * 1024];
};

void checksum_window_start(struct checksum_window *window, const struct bfs_buffer *data);

/* Sums a range that lies within the window's buffer. Fails as that does. */
int checksum_of(enum checksum_algorithm algorithm, struct checksum_window *window,
                struct byte_range range, uint64_t *sum);
