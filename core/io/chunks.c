#include "io/chunks.h"

#include <errno.h>
#include <sys/param.h>

/* `next` reuses its chunk's memory, so what is ready moves to the start of `joined` first. */
static void keep_ready(struct chunk_reader *reader)
{
    struct builder *joined = &reader->joined;
    struct bytes ready = reader->ready;
    bool is_joined = (uintptr_t)ready.start - (uintptr_t)joined->start < joined->size;
    joined->size = is_joined ? ready.size : 0;
    if (!is_joined)
        put_bytes(joined, ready.start, ready.size);
    else if (ready.start != joined->start)
        memmove(joined->start, ready.start, ready.size);
}

int chunks_gather(struct chunk_reader *reader, size_t size)
{
    struct builder *joined = &reader->joined;
    struct bytes *rest = &reader->rest;
    int result = 1;
    keep_ready(reader);
    while (joined->size < size && !joined->has_failed) {
        if (rest->size == 0 && (result = reader->next(reader, rest)) <= 0) {
            rest->size = 0;
            break;
        }
        if (joined->size == 0 && rest->size >= size) {
            reader->ready = *rest;
            rest->size = 0;
            return 1;
        }
        size_t part = MIN(rest->size, size - joined->size);
        put_bytes(joined, rest->start, part);
        if (part > 0)
            *rest = (struct bytes){rest->start + part, rest->size - part};
    }
    reader->ready = built(joined);
    return joined->has_failed ? -ENOMEM : result;
}

int chunks_copy(struct chunk_reader *reader, size_t size, struct builder *out)
{
    int result = 1;
    while (size > 0 && (result = chunks_need(reader, 1)) > 0) {
        struct bytes part = chunks_take(reader, MIN(size, reader->ready.size));
        put_bytes(out, part.start, part.size);
        size -= part.size;
    }
    return out->has_failed ? -ENOMEM : result;
}

/* The size of the text up to and with its first newline after `from`, or of all of it. */
static size_t line_size(struct bytes text, size_t from)
{
    const uint8_t *end =
        text.size > from ? memchr(text.start + from, '\n', text.size - from) : NULL;
    return end ? (size_t)(end - text.start) + 1 : text.size;
}

int chunks_line(struct chunk_reader *reader, size_t limit, struct bytes *line)
{
    size_t size = line_size(reader->ready, 0);
    int result = 1;
    while (result > 0 && size < limit && (size == 0 || reader->ready.start[size - 1] != '\n')) {
        size_t more = size > 0 ? line_size(reader->rest, 0) : 0;
        result = chunks_gather(reader, MIN(limit, size + MAX(more, 1)));
        size = line_size(reader->ready, size);
    }
    if (result < 0 || size == 0)
        return result;
    *line = chunks_take(reader, MIN(size, limit));
    return 1;
}

static int next_of_buffer(struct chunk_reader *reader, struct bytes *chunk)
{
    struct buffer_chunks *own = (struct buffer_chunks *)reader;
    ssize_t size = bfs_buffer_read(own->buffer, own->chunk, sizeof own->chunk, own->offset);
    if (size <= 0)
        return (int)size;
    own->offset += (uint64_t)size;
    *chunk = (struct bytes){own->chunk, (size_t)size};
    return 1;
}

void buffer_chunks_start(struct buffer_chunks *chunks, const struct bfs_buffer *buffer)
{
    chunks->reader = (struct chunk_reader){.next = next_of_buffer};
    chunks->buffer = buffer;
    chunks->offset = 0;
}
