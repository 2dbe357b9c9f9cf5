/*
 * Reads bytes that arrive in chunks, such as a decoder's output, as one stream. Only what spans two
 * chunks is copied. A reader is for one thread at a time.
 *
 * The calls return 1, or 0 if the stream ends first. They fail as `next` does, or with -ENOMEM, and
 * raise no error of their own. Bytes that they give live until the next call that may read.
 */
#pragma once

#include "base/builder.h"

#include <blockfs/buffer.h>

/* The first member of its owner's struct. Set `next` and zero the rest. To end it, free `joined`.
 */
struct chunk_reader {
    /* Returns 1 with a chunk that lives until the next call, or 0 at the end and ever after. */
    int (*next)(struct chunk_reader *reader, struct bytes *chunk);

    struct bytes ready;    /* the next bytes of the stream, in the last chunk or in `joined` */
    struct bytes rest;     /* what follows them in the last chunk */
    struct builder joined; /* grows with the bytes that come, not with a size that is asked for */
};

int chunks_gather(struct chunk_reader *reader, size_t size);

/* Makes `ready` at least this long, or else all that the stream has left. */
static inline int chunks_need(struct chunk_reader *reader, size_t size)
{
    return reader->ready.size >= size ? 1 : chunks_gather(reader, size);
}

/* Takes bytes that are ready. */
static inline struct bytes chunks_take(struct chunk_reader *reader, size_t size)
{
    struct bytes taken = {reader->ready.start, size};
    reader->ready = (struct bytes){taken.start + size, reader->ready.size - size};
    return taken;
}

/* Appends the next `size` bytes to `out`, or all that are left. */
int chunks_copy(struct chunk_reader *reader, size_t size, struct builder *out);

/* Takes a line with its newline, or the first `limit` bytes of it, or a last line without one. */
int chunks_line(struct chunk_reader *reader, size_t limit, struct bytes *line);

/* The chunks of a buffer, which is borrowed. */
struct buffer_chunks {
    struct chunk_reader reader;
    const struct bfs_buffer *buffer;
    uint64_t offset;
    uint8_t chunk[64 * 1024];
};

void buffer_chunks_start(struct buffer_chunks *chunks, const struct bfs_buffer *buffer);
