/*
 * Reads a decoded file's rows as lines of JSON, a few at a time. Its buffers are charged to a user
 * before they grow. One thread uses it at a time.
 *
 * Bytes that are no rows, or do not fit the schema, raise -EIO; or fail with -ESTALE if the block
 * has changed. The decoded file and the charge raise their own errors.
 */
#pragma once

#include "fs/session/charge.h"
#include "fs/session/view.h"
#include "spark/formats/seek_table.h"
#include "spark/rows/row_kind.h"

struct row_cursor {
    struct builder lines;
    struct seek_point at; /* of those: `plain` in the JSON, `stored` in the decoded file */

    const char *label;
    struct view_node *decoded;
    void *handle;
    uint64_t fetched;
    struct row_reader reader;
    struct row_format format;
    uint64_t format_bytes;
    struct charge charge;
    uint8_t window[64 << 10];
};

/*
 * Starts with no lines at offset zero. It borrows `decoded`, and `label`, which names the file
 * in errors. Without `schema`, it reads all rows for a guess. The cursor is NULL only without
 * memory, and must be closed whatever the result.
 */
int row_cursor_open(struct view_node *decoded, const char *label, const char *schema,
                    struct caller caller, struct row_cursor **cursor);
void row_cursor_close(struct row_cursor *cursor);

/* Leaves no lines, at a place where `at` has been before. */
void row_cursor_seek(struct row_cursor *cursor, struct seek_point point);

/*
 * Returns 1 with the next lines, and 0 at the end. While other readers have all the memory for
 * decoders, it fails with -EAGAIN unless it `waits`. After a failure it may be called again.
 */
int row_cursor_next(struct row_cursor *cursor, bool waits);
