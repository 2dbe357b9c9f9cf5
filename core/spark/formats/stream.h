/* From a block's name to the stream that is to be decoded, for `cat --decode` and its view. */
#pragma once

#include "spark/formats/codec.h"
#include "spark/formats/damage.h"
#include "spark/formats/finder.h"

struct stream {
    struct bfs_buffer *stored; /* the caller frees it, before the finder's context */
    enum codec codec;
};

/*
 * Opens a file or a range, or a broadcast that exists only as pieces. Fails as the finder and
 * pieces_join() do, and with -EMEDIUMTYPE for one of several pieces, which cannot decode alone.
 */
int stream_open(struct finder finder, const struct bfs_block_id *id, struct stream *stream,
                struct damage *damage);

/*
 * The same for the bytes as they are stored: the codec is CODEC_NONE, and any one piece can open.
 */
int stream_open_stored(struct finder finder, const struct bfs_block_id *id, struct stream *stream,
                       struct damage *damage);

/*
 * Checks a map's output, or a range of it, against its index and checksums, where those exist. That
 * finds a changed byte, or a cut between two compressed blocks, which of the codecs only LZ4
 * notices by itself. It reads all of the stream. Fails with -EIO and `damage`, or as a buffer does.
 */
int stream_check(struct finder finder, const struct bfs_block_id *id, const struct stream *stream,
                 struct damage *damage);
