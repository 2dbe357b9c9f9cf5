/* The types as which a column could have been hashed. */
#ifndef BLOCKFS_SPARK_SKEW_READINGS_H
#define BLOCKFS_SPARK_SKEW_READINGS_H

#include "spark/skew/nested.h"

enum {
    MOST_READINGS = 1 + MOST_NESTED_READINGS
};

/* Returns their number. The likeliest comes first, and a schema that was given leaves just one. */
size_t readings_of_column(const struct key_question *question, size_t column,
                          const struct sql_type *types[MOST_READINGS]);

#endif
