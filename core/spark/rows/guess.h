/* A schema from UnsafeRows alone. Their bytes show where the columns are, and hint at the types. */
#pragma once

#include "spark/rows/sample.h"
#include "spark/sql/type.h"

/* How many columns most of the rows have. */
size_t guess_column_count(const struct row_sample *sample);

/*
 * Guesses a schema that fits the sample and all rows of the survey, which may be NULL, and may run
 * twice. The columns are _c0, _c1 and so on. Each is INT, BIGINT, DOUBLE, STRING, DECIMAL(38,0),
 * BINARY that is shown as hex, or VOID if it held only nulls. The result lives in the arena.
 * Raises -EBADMSG or -ENOMEM, or fails as the survey does.
 */
int guess_schema(const struct row_sample *sample, const struct row_survey *survey,
                 struct arena *arena, const struct sql_type **schema);

/* The most memory that guess_schema() takes. */
uint64_t guess_cost(const struct row_sample *sample);

/* As sql_put_row(), but a null of any column may have reserved room. Raises -EBADMSG. */
int guess_put_loosely(struct builder *out, const struct sql_type *schema, struct bytes row);

/* Whether the bytes of a value are text, and not binary, an array, a map or a struct. */
bool looks_like_text(struct bytes bytes);

/* Whether these are the bits of a double such as people use, which few integers resemble. */
bool looks_like_double(uint64_t word);
