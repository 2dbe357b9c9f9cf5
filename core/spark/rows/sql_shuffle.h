/* The rows of a SQL shuffle. Each is a big-endian int32 length, and an UnsafeRow of that size. */
#pragma once

#include "spark/rows/row_kind.h"

enum {
    ROW_LENGTH_SIZE = 4
};

extern const struct row_kind sql_shuffle_kind;
