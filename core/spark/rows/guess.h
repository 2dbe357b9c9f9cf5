/* A schema from UnsafeRows alone. Their bytes show where the columns are, and hint at the types. */
#pragma once

#include "spark/rows/row_kind.h"

/* How many columns the block says that its rows have, or else most of them show. */
size_t guess_column_count(const struct row_sample *sample);

/*
 * Guesses a schema that fits the sample and all rows of the survey, which may be NULL, and may run
 * twice. The columns are _c0, _c1 and so on. Each is INT, BIGINT, DOUBLE, STRING, DECIMAL(38,0),
 * BINARY that is shown as hex, or VOID if it held only nulls. The result lives in the arena.
 * Raises -EBADMSG or -ENOMEM, or fails as the survey does.
 */
int guess_schema(const struct row_sample *sample, const struct row_survey *survey,
                 struct arena *arena, const struct sql_type **schema);

/*
 * The same for a format, with its known names, and each proved type that fits the sample. One that
 * does not is taken out of `known`. If all fit, the survey does not run. `is_tagged` makes the hex
 * columns sql_unknown_type.
 */
int guess_format(struct row_format *format, const struct row_sample *sample,
                 const struct row_survey *survey, bool is_tagged);

/* The most memory that either takes. */
uint64_t guess_cost(const struct row_sample *sample);

/* As sql_put_row(), but a null of any column may have reserved room. Raises -EBADMSG. */
int guess_put_loosely(struct builder *out, const struct sql_type *schema, struct bytes row);
