/* A schema from the rows alone. Their bytes show where the columns are, and hint at the types. */
#ifndef BLOCKFS_SPARK_ROWS_GUESS_H
#define BLOCKFS_SPARK_ROWS_GUESS_H

#include "spark/rows/sample.h"
#include "spark/sql/type.h"

enum {
    GUESS_MAX_COLUMNS = 32768,
    GUESS_BYTES_PER_COLUMN = 256, /* the most memory that guessing takes */
};

/* How many columns most of the rows have. */
size_t guess_column_count(const struct row_sample *sample);

/*
 * The columns are _c0, _c1 and so on. Each is INT, BIGINT, DOUBLE, STRING, DECIMAL(38,0), BINARY
 * that is shown as hex, or VOID if it held only nulls. The result lives in the arena. Fails with
 * -EBADMSG or -ENOMEM, and says why in `problem`.
 */
int guess_schema(const struct row_sample *sample, struct arena *arena,
                 const struct sql_type **schema, struct sql_problem *problem);

/* As sql_put_row(), but a value that belies the guess is shown as what it seems to be. */
int guess_put_row(struct builder *out, const struct sql_type *schema, struct bytes row,
                  struct sql_problem *problem);

/* Whether these are the bits of a double such as people use, which few integers resemble. */
bool looks_like_double(uint64_t word);

#endif
