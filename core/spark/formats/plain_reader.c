#include "spark/formats/plain_reader.h"

#include "spark/formats/decoder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/*
 * The spool is a temporary file of decoded bytes. It is used only if going back would mean decoding
 * more than this again, which takes about as long as a request's round trips.
 */
#define SPOOL_BEYOND (UINT64_C(1) << 20)

/* The spool's space is claimed in steps, since each claim may have to ask the disk. */
#define SPOOL_STEP (UINT64_C(1) << 20)

struct plain_reader {
    struct stream stream;
    const struct seek_table *table;
    struct plain_reader_room room; /* with no folder once spooling has failed */
    struct decoder *decoder;       /* NULL until it is needed */
    struct piece piece;            /* the last one decoded, */
    uint64_t position;             /* and where it ends */

    int spool; /* holds the first `spooled` bytes, or is -1 */
    uint64_t spooled;
    uint64_t claimed;
};

struct plain_reader *plain_reader_new(const struct stream *stream, const struct seek_table *table,
                                      struct plain_reader_room room)
{
    struct plain_reader *reader = malloc(sizeof *reader);
    if (reader)
        *reader =
            (struct plain_reader){.stream = *stream, .table = table, .room = room, .spool = -1};
    return reader;
}

static void end_spool(struct plain_reader *reader)
{
    if (reader->spool >= 0)
        close(reader->spool);
    reader->spool = -1;
    reader->spooled = 0;
    reader->room.spool_folder = NULL;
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
    end_spool(reader);
    decoder_free(reader->decoder);
    free(reader);
}

static uint64_t piece_start(const struct plain_reader *reader)
{
    return reader->position - reader->piece.size;
}

static void spool_piece(struct plain_reader *reader)
{
    const struct piece *piece = &reader->piece;
    if (reader->spool < 0 || reader->position <= reader->spooled)
        return;
    if (quota_resize(reader->room.disk, &reader->claimed, roundup(reader->position, SPOOL_STEP)) ==
            0 &&
        pwrite(reader->spool, piece->bytes, piece->size, (off_t)piece_start(reader)) ==
            (ssize_t)piece->size)
        reader->spooled = reader->position;
    else
        end_spool(reader);
}

/* A spool starts at zero and has no gaps, so that a stream of many long frames needs only one. */
static int move_towards(struct plain_reader *reader, uint64_t offset)
{
    struct seek_point point = seek_table_find(reader->table, offset);
    bool is_behind = offset < piece_start(reader);
    if (reader->decoder && !is_behind && (reader->spool >= 0 || point.plain <= reader->position))
        return 0;
    if (is_behind && reader->spool < 0 && reader->room.spool_folder &&
        reader->stream.codec == CODEC_ZSTD && offset - point.plain > SPOOL_BEYOND)
        reader->spool = open(reader->room.spool_folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (reader->spool >= 0)
        point = seek_table_find(reader->table, reader->spooled);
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
        spool_piece(reader);
    }
    return 0;
}

/* Returns the number of bytes given, which is at least one. */
static ssize_t read_some(struct plain_reader *reader, void *bytes, size_t size, uint64_t offset,
                         struct damage *damage)
{
    if (offset < reader->spooled) {
        ssize_t count =
            pread(reader->spool, bytes, MIN(size, reader->spooled - offset), (off_t)offset);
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
