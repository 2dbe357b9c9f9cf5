/* The rows of a SQL shuffle. Each is a big-endian int32 length, and an UnsafeRow of that size. */
#pragma once

#include "spark/rows/row_kind.h"

enum {
    ROW_LENGTH_SIZE = 4
};

extern const struct row_kind sql_shuffle_kind;

/* Returns 1 if the block starts with no row, not even a cut one; else 0, or a peek's error. */
int sql_shuffle_is_ruled_out(struct row_reader *reader);
