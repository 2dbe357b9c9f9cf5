/* Decoding the segments of a map's output, or the chunks of a merged file. */
#pragma once

#include "spark/formats/decoder.h"
#include "spark/formats/index.h"

/* The caller owns all three. */
struct segments {
    const struct bfs_buffer *data;
    const struct index_offsets *offsets; /* index_fault() has passed them */
    struct decoder *decoder;
};

/* Gives a segment's bytes. False if there is no such segment, or the data ends before it does. */
bool segments_range(const struct segments *segments, size_t number, struct byte_range *range);

/* Decodes a segment to its end, and discards the bytes. Fails as decoder_next() does. */
int segments_decode(const struct segments *segments, struct byte_range range, enum codec codec,
                    struct damage *damage);

struct codec_guess {
    enum codec codec;
    bool is_certain; /* otherwise every segment merely starts like it */
};

/*
 * Spark writes all of a file with one codec. That is certain if the first segment has a long magic
 * number, or if any segment decodes. Fails as the data does.
 */
int segments_find_codec(const struct segments *segments, struct codec_guess *guess);
