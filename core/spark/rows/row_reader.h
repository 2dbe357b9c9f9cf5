/*
 * A block's decoded bytes, which its kind cuts into records. A record is the least that can be
 * spelled without the rest of the block: one row, or a batch of them. One thread uses a reader at a
 * time. Nothing here raises an error.
 */
#pragma once

#include "base/builder.h"
#include "spark/values/secrets.h"

#include <blockfs/block_id.h>

enum {
    ROWS_AT_ONCE = 128, /* enough for the call through the kind to cost next to nothing */
    ROW_FLAW_SIZE = 512
};

/* Which blocks a reader reads. It refuses the others. */
enum row_reach {
    ROWS_OF_SQL_SHUFFLES,
    ROWS_BUT_NO_SECRETS,
    ROWS_AND_SECRETS
};

/* Set the fields above the gap, and zero the rest. End it with row_reader_free(). */
struct row_reader {
    /* Gives the next bytes, which last until its next call. Returns 1, 0 at the end, or an error.
     */
    int (*fetch)(void *context, struct bytes *piece);
    void *context;
    enum bfs_block_kind block_kind;
    bool is_compressed; /* the bytes are known to come out of a codec */
    enum row_reach reach;

    const struct row_kind *kind; /* NULL until the first read */
    struct bytes piece;          /* what is left of the last one */
    struct builder joined;       /* the bytes that were peeked at, which come before `piece` */
    size_t taken;                /* of those, by the last record */
    uint64_t offset;             /* of the next record, or of a flaw */
    char flaw[ROW_FLAW_SIZE];    /* why the bytes are no rows */
    int deferred;                /* an error of `fetch`, for when the bytes before it run out */
    enum secret secret;

    /* A kind may set these. */
    struct builder record;           /* for a record that does not lie in one piece in the block */
    uint64_t row_count;              /* of a hash relation */
    void *state;                     /* what earlier bytes mean for later ones */
    void (*free_state)(void *state); /* set with it */
    uint32_t column_count;           /* of its UnsafeRows, where the block says so */
    bool is_midway;                  /* a restart at `offset` would not give the same records */
    bool lacks_keys;                 /* it is a shuffle of PySpark's repartition() */
};

void row_reader_free(struct row_reader *reader);

/* For when `fetch` has moved, to the start or to where the reader was not midway. It drops `state`.
 */
void row_reader_restart(struct row_reader *reader, uint64_t offset);

/* For kinds. Sets `flaw`, and returns -EBADMSG. */
int row_reader_refuse(struct row_reader *reader, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* For kinds. Notes any secret, and returns -EPERM if that is beyond the reader's reach. */
int row_reader_guard(struct row_reader *reader, enum secret secret);

/* Such as "task binary". */
const char *secret_name(enum secret secret);

/*
 * For kinds. Gives the bytes from `offset` on in one piece. Returns 1 if they are at least `size`,
 * and 0 if the block ends sooner. Memory grows with the bytes that are there, not with `size`.
 */
int row_reader_peek(struct row_reader *reader, size_t size, struct bytes *bytes);

/* The same for bytes that may not be needed. After an error, those that came can still be taken. */
int row_reader_peek_ahead(struct row_reader *reader, size_t size, struct bytes *bytes);

/* Moves past bytes that were peeked at. They last until the next peek. */
void row_reader_take(struct row_reader *reader, size_t size);

/*
 * For kinds. Takes the next `size` bytes with at most one copy, and appends them to `out`, or with
 * NULL skips them. Returns 1, or 0 if the block ends sooner. After a failure, `offset` tells how
 * many were taken.
 */
int row_reader_move(struct row_reader *reader, uint64_t size, struct builder *out);
