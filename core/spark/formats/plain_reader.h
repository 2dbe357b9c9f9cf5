/*
 * Reads a stream's decoded bytes at any offset, in bounded memory. One thread uses it at a time.
 *
 * A read starts from the nearest seek point. A Zstandard frame has none inside it, so once a reader
 * goes backwards in a long one, it keeps what it decodes in a nameless file, and decodes nothing a
 * third time. It is merely slow if it is refused the space for that.
 */
#pragma once

#include "spark/formats/seek_table.h"

struct plain_reader;

struct plain_reader_room {
    struct quota memory;
    struct quota disk;
    const char *stash_folder; /* or NULL */
};

/* The stream's buffer, the table and the folder's path are borrowed. NULL without memory. */
struct plain_reader *plain_reader_new(const struct stream *stream, const struct seek_table *table,
                                      struct plain_reader_room room);
void plain_reader_free(struct plain_reader *reader);

/* Gives back the decoder's memory. The next read may have to decode its frame from the start. */
void plain_reader_drop_decoder(struct plain_reader *reader);

/* Gives all of the bytes, which must lie within the table's size, or fails as decoder_next(). */
int plain_reader_read(struct plain_reader *reader, void *bytes, size_t size, uint64_t offset,
                      struct damage *damage);
