/*
 * Reads a decoded file's records, and can go back to any place where it has been. Its buffers are
 * charged to a user before they grow. One thread uses it at a time.
 *
 * Bytes that are no rows raise -EIO; or fail with -ESTALE if the block has changed. Credentials
 * fail with -EPERM and the reader's `secret`. The decoded file and the charge raise their own
 * errors.
 */
#pragma once

#include "fs/session/charge.h"
#include "fs/session/view.h"
#include "spark/rows/row_kind.h"

/* A decoded file. Both are borrowed; `label` names it in errors. */
struct row_source {
    struct view_node *decoded;
    const char *label;
};

/* A reader cannot restart midway, so such a place is some records after one where it can. */
struct record_place {
    uint64_t offset;
    uint64_t records;
};

struct record_cursor {
    /* Unless set, it fails with -EAGAIN while other readers have all the memory for decoders. */
    bool waits;
    struct record_place next;
    struct row_reader reader;

    struct row_source source;
    void *handle;
    uint64_t fetched;
    uint64_t behind; /* records between the reader and `next` */
    bool has_fetch_failed;
    struct charge charge, state_charge;
    uint8_t window[64 << 10];
};

/* Takes a cursor of all zeros, and recognises its kind. Close it whatever the result. It `waits`.
 */
int record_cursor_open(struct record_cursor *cursor, struct row_source source,
                       struct caller caller);
void record_cursor_close(struct record_cursor *cursor);

void record_cursor_seek(struct record_cursor *cursor, struct record_place place);

/* As row_kind_read(). After -EAGAIN, -ENOMEM or -EINTR it may be called again. */
int record_cursor_read(struct record_cursor *cursor, struct bytes *records, int most);

/* Raises -EIO with this cause, unless the block has changed. */
int row_source_refuse(const struct row_source *source, const char *cause);
