/*
 * Cuts the decoded bytes of a SQL shuffle into rows. Each is a big-endian int32 length, and an
 * UnsafeRow of that many bytes. One thread uses a reader at a time.
 */
#ifndef BLOCKFS_SPARK_ROWS_ROW_READER_H
#define BLOCKFS_SPARK_ROWS_ROW_READER_H

#include "base/builder.h"

#include <bsd/sys/endian.h>

enum {
    ROW_LENGTH_SIZE = 4,
    ROW_LIKELY_SIZE = 16 << 20, /* other bytes, taken for a length, mostly give more */
    ROW_MAX_SIZE = 256 << 20,
};

/* What Java's serializer writes where the first row's length would be. */
#define JAVA_STREAM_MAGIC UINT32_C(0xaced0005)

/* Set the first two, and zero the rest. To end it, free `joined`. */
struct row_reader {
    /* Gives the next bytes, which last until its next call. Returns 1, 0 at the end, or an error.
     */
    int (*fetch)(void *context, struct bytes *piece);
    void *context;

    struct bytes piece;    /* what is left of the last one */
    struct builder joined; /* a row that spans pieces */
    uint64_t offset;       /* of the next row's length */
    const char *flaw;      /* why the bytes are no rows; a constant */
};

/* For when `fetch` has moved. A row starts at `offset`. */
void row_reader_restart(struct row_reader *reader, uint64_t offset);

int row_reader_join(struct row_reader *reader, struct bytes *row);

/*
 * Returns 1 with a row that lasts until the next call, and that lies after its length. Returns 0 at
 * the end. Fails with -EBADMSG and `flaw`, with -ENOMEM, or as `fetch` does. After the last two, it
 * may be called again.
 */
static inline int row_reader_next(struct row_reader *reader, struct bytes *row)
{
    struct bytes *piece = &reader->piece;
    if (piece->size < ROW_LENGTH_SIZE || reader->joined.size > 0)
        return row_reader_join(reader, row);
    size_t size = be32dec(piece->start);
    size_t taken = ROW_LENGTH_SIZE + size;
    if (taken > piece->size || size % 8 != 0)
        return row_reader_join(reader, row);
    *row = (struct bytes){piece->start + ROW_LENGTH_SIZE, size};
    *piece = (struct bytes){piece->start + taken, piece->size - taken};
    reader->offset += taken;
    return 1;
}

#endif
