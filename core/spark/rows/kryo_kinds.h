/* The kinds of blocks in Spark's Kryo. The first object in a block tells its kind. */
#pragma once

#include "spark/rows/row_kind.h"

extern const struct row_kind kryo_batches_kind;
extern const struct row_kind kryo_rows_kind;
extern const struct row_kind kryo_relation_kind;
extern const struct row_kind kryo_pickles_kind;
extern const struct row_kind kryo_shuffled_pickles_kind;
extern const struct row_kind kryo_python_broadcast_kind;

/* Kryo has no magic number, so these come after every kind that has one. */
extern const struct row_kind kryo_objects_kind;
extern const struct row_kind kryo_pairs_kind;

/* For any other block of an RDD or a broadcast. Reading it says what is wrong. */
extern const struct row_kind kryo_doubtful_kind;
