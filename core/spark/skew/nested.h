/* The types that a column of structs or arrays may have, where no schema says. */
#ifndef BLOCKFS_SPARK_SKEW_NESTED_H
#define BLOCKFS_SPARK_SKEW_NESTED_H

#include "spark/skew/search.h"

enum {
    MOST_NESTED_READINGS = 11 /* three arrays and eight structs */
};

/*
 * Gives the arrays and structs of plain values that fit each of the column's values in the sample,
 * and returns their number. They are constants, or live in the question's arena, which is also
 * where a lack of memory is left.
 */
size_t nested_readings(const struct key_question *question, size_t column,
                       const struct sql_type *types[MOST_NESTED_READINGS]);

#endif
