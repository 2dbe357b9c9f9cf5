#include "spark/formats/plain_reader.h"

#include "spark/formats/decoder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/*
 * The stash is a temporary file of decoded bytes. It is used only if going back would mean decoding
 * more than this again, which takes about as long as a request's round trips.
 */
#define STASH_BEYOND (UINT64_C(1) << 20)

/* The stash's space is claimed in steps, since each claim may have to ask the disk. */
#define STASH_STEP (UINT64_C(1) << 20)

struct plain_reader {
    struct stream stream;
    const struct seek_table *table;
    struct plain_reader_room room; /* with no folder once stashing has failed */
    struct decoder *decoder;       /* NULL until it is needed */
    struct piece piece;            /* the last one decoded, */
    uint64_t position;             /* and where it ends */

    int stash; /* holds the first `stashed` bytes, or is -1 */
    uint64_t stashed;
    uint64_t claimed;
};

struct plain_reader *plain_reader_new(const struct stream *stream, const struct seek_table *table,
                                      struct plain_reader_room room)
{
    struct plain_reader *reader = malloc(sizeof *reader);
    if (reader)
        *reader =
            (struct plain_reader){.stream = *stream, .table = table, .room = room, .stash = -1};
    return reader;
}

static void end_stash(struct plain_reader *reader)
{
    if (reader->stash >= 0)
        close(reader->stash);
    reader->stash = -1;
    reader->stashed = 0;
    reader->room.stash_folder = NULL;
    quota_resize(reader->room.disk, &reader->claimed, 0);
}

void plain_reader_drop_decoder(struct plain_reader *reader)
{
    decoder_free(reader->decoder);
    reader->decoder = NULL;
}

void plain_reader_free(struct plain_reader *reader)
{
    if (!reader)
        return;
    end_stash(reader);
    decoder_free(reader->decoder);
    free(reader);
}

static uint64_t piece_start(const struct plain_reader *reader)
{
    return reader->position - reader->piece.size;
}

static void stash_piece(struct plain_reader *reader)
{
    const struct piece *piece = &reader->piece;
    if (reader->stash < 0 || reader->position <= reader->stashed)
        return;
    if (quota_resize(reader->room.disk, &reader->claimed, roundup(reader->position, STASH_STEP)) ==
            0 &&
        pwrite(reader->stash, piece->bytes, piece->size, (off_t)piece_start(reader)) ==
            (ssize_t)piece->size)
        reader->stashed = reader->position;
    else
        end_stash(reader);
}

/* A stash starts at zero and has no gaps, so that a stream of many long frames needs only one. */
static int move_towards(struct plain_reader *reader, uint64_t offset)
{
    struct seek_point point = seek_table_find(reader->table, offset);
    bool is_behind = offset < piece_start(reader);
    if (reader->decoder && !is_behind && (reader->stash >= 0 || point.plain <= reader->position))
        return 0;
    if (is_behind && reader->stash < 0 && reader->room.stash_folder &&
        reader->stream.codec == CODEC_ZSTD && offset - point.plain > STASH_BEYOND)
        reader->stash = open(reader->room.stash_folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (reader->stash >= 0)
        point = seek_table_find(reader->table, reader->stashed);
    if (!reader->decoder && !(reader->decoder = decoder_new_within(reader->room.memory)))
        return -ENOMEM;
    decoder_start(reader->decoder, reader->stream.stored, reader->stream.codec, point.stored);
    reader->position = point.plain;
    reader->piece.size = 0;
    return 0;
}

static int decode_past(struct plain_reader *reader, uint64_t offset, struct damage *damage)
{
    while (reader->position <= offset) {
        int result =
            decoder_next(reader->decoder, offset - reader->position, &reader->piece, damage);
        if (result <= 0) {
            plain_reader_drop_decoder(reader);
            reader->piece.size = 0;
            return result < 0 ? result : -ESTALE; /* it was longer when the table was built */
        }
        reader->position += reader->piece.size;
        stash_piece(reader);
    }
    return 0;
}

/* Returns the number of bytes given, which is at least one. */
static ssize_t read_some(struct plain_reader *reader, void *bytes, size_t size, uint64_t offset,
                         struct damage *damage)
{
    if (offset < reader->stashed) {
        ssize_t count =
            pread(reader->stash, bytes, MIN(size, reader->stashed - offset), (off_t)offset);
        return count > 0 ? count : -EIO;
    }
    int error = move_towards(reader, offset);
    if (!error)
        error = decode_past(reader, offset, damage);
    if (error)
        return error;
    size_t count = (size_t)MIN(size, reader->position - offset);
    memcpy(bytes, (const char *)reader->piece.bytes + (offset - piece_start(reader)), count);
    return (ssize_t)count;
}

int plain_reader_read(struct plain_reader *reader, void *bytes, size_t size, uint64_t offset,
                      struct damage *damage)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = read_some(reader, (char *)bytes + done, size - done, offset + done, damage);
        if (count < 0)
            return (int)count;
        done += (size_t)count;
    }
    return 0;
}
