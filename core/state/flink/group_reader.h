/*
 * Reads the entries of one key group of a canonical savepoint, or any range of a stream whole. A
 * reader is for one thread at a time. Nothing here raises an error.
 */
#pragma once

#include "io/chunks.h"

/*
 * Where an entry starts: the offset of its chunk in the stream, and how many of the chunk's
 * uncompressed bytes come before it.
 */
struct group_position {
    uint64_t chunk;
    uint32_t skip;
    uint16_t state;
};

/* Starts as all zeros, and may be used for one group after another. */
struct group_reader {
    struct chunk_reader plain;
    const char *damage; /* a static phrase, once a call has given -EIO for that reason */

    const struct bfs_buffer *stream;
    bool is_compressed;
    uint64_t next_chunk;
    uint64_t end;
    uint64_t this_chunk;
    uint16_t state;
    bool has_state; /* the u16 that opens the group has been read */
    bool is_done;
    struct builder stored;
    struct builder chunk;
    struct builder entry;
};

struct group_entry {
    struct group_position position;
    struct bytes key; /* with its key group; both live until the next call */
    struct bytes value;
};

/* The group lies from `start` up to `end` in `stream`, which is borrowed. */
void group_reader_start(struct group_reader *reader, const struct bfs_buffer *stream,
                        bool is_compressed, uint64_t start, uint64_t end);

/* After group_reader_start(), jumps to the position of an entry that was read earlier. */
int group_reader_seek(struct group_reader *reader, struct group_position position);

/*
 * Returns 1 with an entry, and 0 at the group's end. Fails with -EIO, -ENOMEM or as the buffer
 * does.
 */
int group_reader_next(struct group_reader *reader, struct group_entry *entry);

/*
 * Starts as above, and gives all uncompressed bytes, which live until the next call. It stops early
 * where a second Snappy stream opens, and leaves `next_chunk` there.
 */
int group_reader_read_all(struct group_reader *reader, const struct bfs_buffer *stream,
                          bool is_compressed, uint64_t start, uint64_t end, struct bytes *bytes);

/* Notes damage that a caller has found, and returns -EIO. For NULL it returns 0. */
int group_reader_refuse(struct group_reader *reader, const char *phrase);

void group_reader_free(struct group_reader *reader);
