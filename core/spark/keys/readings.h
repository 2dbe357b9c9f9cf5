/* The types as which a column could have been hashed. */
#ifndef BLOCKFS_SPARK_KEYS_READINGS_H
#define BLOCKFS_SPARK_KEYS_READINGS_H

#include "spark/keys/search.h"

enum {
    MOST_READINGS = 4
};

/* Returns their number. The likeliest comes first, and a schema that was given leaves just one. */
size_t readings_of_column(const struct key_question *question, size_t column,
                          const struct sql_type *types[MOST_READINGS]);

#endif
