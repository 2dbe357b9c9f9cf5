/*
 * A block's decoded bytes, which its kind cuts into rows. One thread uses a reader at a
 * time. Nothing here raises an error.
 */
#pragma once

#include "base/builder.h"

#include <blockfs/block_id.h>

enum {
    ROWS_AT_ONCE = 128 /* enough for the call through the kind to cost next to nothing */
};

/* Set the fields above the gap, and zero the rest. To end it, free `joined`. */
struct row_reader {
    /* Gives the next bytes, which last until its next call. Returns 1, 0 at the end, or an error.
     */
    int (*fetch)(void *context, struct bytes *piece);
    void *context;
    enum bfs_block_kind block_kind;
    bool is_compressed; /* the bytes are known to come out of a codec */

    const struct row_kind *kind; /* NULL until the first read */
    struct bytes piece;          /* what is left of the last one */
    struct builder joined;       /* the bytes that were peeked at, which come before `piece` */
    size_t taken;                /* of those, by the last row */
    uint64_t offset;             /* of the next row */
    const char *flaw;            /* why the bytes are no rows; a constant */
};

/* For when `fetch` has moved. A row starts at `offset`. */
void row_reader_restart(struct row_reader *reader, uint64_t offset);

/*
 * For kinds. Gives the bytes from `offset` on in one piece. Returns 1 if they are at least `size`,
 * and 0 if the block ends sooner. Memory grows with the bytes that are there, not with `size`.
 */
int row_reader_peek(struct row_reader *reader, size_t size, struct bytes *bytes);

/* Moves past bytes that were peeked at. They last until the next peek. */
void row_reader_take(struct row_reader *reader, size_t size);
