/* The packed form of a cached batch: this header, a description of each column, and their buffers.
 */
#pragma once

#include "spark/sql/type.h"

struct packed_batch {
    uint32_t row_count;
    uint32_t column_count;
};

struct packed_column {
    uint64_t end;       /* of its buffer, from the start of the header */
    enum sql_kind kind; /* as it is stored; SQL_VOID if the batch does not tell */
    unsigned precision, scale;
};

/* The bytes are a whole packed batch, at any address. */
struct packed_batch packed_batch_of(struct bytes packed);

/* Gives the column's buffer, and its stored type, which is VOID if the batch does not tell. */
struct bytes packed_column_at(struct bytes packed, uint32_t index, struct sql_type *stored);
