/*
 * Spells a block's records as lines of JSON, a batch at a time. The longer it reads on without a
 * seek, the further it works ahead, on all cores. Its buffers are charged to a user before they
 * grow, and it gives up working ahead before it fails for memory. One thread uses it at a time.
 *
 * It fails as a record_cursor does, also for a record that does not fit the format.
 */
#pragma once

#include "fs/views/record_cursor.h"
#include "spark/formats/seek_table.h"

enum {
    MOST_ROW_BATCHES = 32
};

struct row_batch {
    struct record_place place;
    struct builder records; /* each after its size */
    struct builder text;
    bool is_spelled;
    struct charge records_charge, text_charge;
};

/* Open `records` and set `format`, which is borrowed, in a cursor of all zeros. Then seek. */
struct row_cursor {
    struct record_cursor records;
    const struct row_format *format;

    struct bytes lines;
    uint64_t offset;           /* of those in the JSON */
    struct record_place place; /* of their first record */

    uint64_t run; /* bytes of records since the last seek */
    bool is_short_of_memory;
    size_t given, count; /* of the batches */
    struct row_batch batches[MOST_ROW_BATCHES];
};

/* Leaves no lines, at a place where the cursor has been with no records to pass over. */
void row_cursor_seek(struct row_cursor *cursor, struct seek_point point);

/*
 * Returns 1 with the next lines, which may be none, and 0 at the end. After a failure it may be
 * called again.
 */
int row_cursor_next(struct row_cursor *cursor);

/* Closes `records` too. */
void row_cursor_close(struct row_cursor *cursor);
