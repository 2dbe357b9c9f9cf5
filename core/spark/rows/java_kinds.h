/* The kinds of block that Spark's default serializer writes. The last one fits any Java stream. */
#pragma once

#include "spark/rows/row_kind.h"

extern const struct row_kind java_batches_kind;
extern const struct row_kind java_rows_kind;
extern const struct row_kind java_row_array_kind;
extern const struct row_kind java_relation_kind;
extern const struct row_kind java_pickles_kind;
extern const struct row_kind java_python_broadcast_kind;
extern const struct row_kind java_empty_kind;
extern const struct row_kind java_objects_kind;
