/*
 * Decompresses Spark's streams, piece by piece. Streams that are set end to end decode as one.
 *
 * A decoder holds one block of the stream, or one Zstandard window, and refuses blocks over 64 MiB
 * and windows over 128 MiB. One thread uses it at a time. Nothing here logs.
 */
#pragma once

#include "base/quota.h"
#include "spark/formats/codec.h"
#include "spark/formats/damage.h"

struct decoder;

struct piece {
    const void *bytes; /* until the next call; NULL if the piece was skipped */
    size_t size;       /* never zero */
    bool can_restart;  /* at `stored_offset`, to get this piece again */
    uint64_t stored_offset;
};

/* NULL without memory. It has nothing to decode until decoder_start(). */
struct decoder *decoder_new(void);
struct decoder *decoder_new_within(struct quota memory);
void decoder_free(struct decoder *decoder);

/*
 * Starts at offset zero, or at the `stored_offset` of a piece with `can_restart`. `stored` is
 * borrowed until the next start.
 */
void decoder_start(struct decoder *decoder, const struct bfs_buffer *stored, enum codec codec,
                   uint64_t stored_offset);

/*
 * Returns 1 with a piece, and 0 at the end of a whole stream. A piece of at most `skip` bytes may
 * come undecoded, and so unchecked, where that is faster. Fails with -EIO and `damage`, with
 * -ENOMEM, or as the buffer, the quota or cancel_check() does; only a new start helps then.
 */
int decoder_next(struct decoder *decoder, uint64_t skip, struct piece *piece,
                 struct damage *damage);
