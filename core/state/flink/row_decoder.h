/* Turns a stored entry into rows: one for each value, list element, map entry or timer. */
#pragma once

#include "state/flink/header.h"
#include "state/interface/row.h"

/* Starts as all zeros, which has no rows, and is used for one entry after another. */
struct row_decoder {
    const struct state_schema *schema;
    struct cursor rest; /* of the entry's value */
    int64_t count;      /* of the entry's rows so far */
    /* The caller sets it if the entry is a list whose last elements have no commas between them. */
    bool has_unsplit_rest;
};

/* Decodes the entry's key into `row`. The entry's bytes are borrowed until its last row. */
void row_start(struct row_decoder *decoder, const struct state_schema *schema,
               const struct raw_entry *entry, struct row *row);

/* Fills in the rest of `row` for the entry's first or next row. False if there are no more. */
bool row_next(struct row_decoder *decoder, struct row *row);

/*
 * The part of the stored key that is the user's key, without a namespace or a map key. Only
 * decoding shows where it ends, so if that fails, the rest is included. Replaces `scratch` by the
 * key's JSON, or by nothing if it fails.
 */
struct bytes entry_key(const struct state_schema *schema, const struct raw_entry *entry,
                       struct builder *scratch);
