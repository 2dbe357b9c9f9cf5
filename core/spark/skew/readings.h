/* The types as which a column could have been hashed. */
#ifndef BLOCKFS_SPARK_SKEW_READINGS_H
#define BLOCKFS_SPARK_SKEW_READINGS_H

#include "spark/skew/search.h"

enum {
    MOST_READINGS = 12 /* binary, three arrays and eight structs */
};

/*
 * Returns their number. The likeliest comes first, and a schema that was given leaves just one.
 * New types live in the question's arena, which is also where a lack of memory is left.
 */
size_t readings_of_column(const struct key_question *question, size_t column,
                          const struct sql_type *types[MOST_READINGS]);

/* Several types are stored as an INT or a BIGINT is. Gives one that the number suggests, or
 * `stored`. */
enum sql_kind reading_of_number(enum sql_kind stored, int64_t number);

#endif
