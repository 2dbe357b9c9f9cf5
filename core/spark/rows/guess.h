/* A schema from the rows alone. Their bytes show where the columns are, and hint at the types. */
#ifndef BLOCKFS_SPARK_ROWS_GUESS_H
#define BLOCKFS_SPARK_ROWS_GUESS_H

#include "spark/rows/sample.h"
#include "spark/sql/type.h"

enum {
    GUESS_MAX_COLUMNS = 32768,
    GUESS_BYTES_PER_COLUMN = 384, /* the most memory that guessing takes */
};

/* What the rows so far show of their columns. Only guess.c writes it. */
struct guess {
    size_t count; /* of the columns */
    struct guessed_column *columns;
    uint64_t rows;
    uint64_t misfits;    /* rows that are not laid out in `count` columns */
    size_t misfit_count; /* of the first one's columns */
};

/* How many columns most of the rows have. */
size_t guess_column_count(const struct row_sample *sample);

/*
 * The calls that take `problem` fail with -EBADMSG or -ENOMEM, and say why there.
 *
 * To guess, call guess_start(), then guess_observe() for every row that will be shown, then
 * guess_finish(), and whatever the results guess_free(). The sample counts as observed.
 */
int guess_start(struct guess *guess, const struct row_sample *sample, size_t count,
                struct sql_problem *problem);
void guess_observe(struct guess *guess, struct bytes row);

/*
 * The columns are _c0, _c1 and so on. Each is INT, BIGINT, DOUBLE, STRING, DECIMAL(38,0), BINARY
 * that is shown as hex, or VOID if it held only nulls. The result lives in the arena.
 */
int guess_finish(const struct guess *guess, struct arena *arena, const struct sql_type **schema,
                 struct sql_problem *problem);
void guess_free(struct guess *guess);

/* All of that, for a sample alone. */
int guess_schema(const struct row_sample *sample, struct arena *arena,
                 const struct sql_type **schema, struct sql_problem *problem);

/* As sql_put_row(), but a null of any column may have reserved room. */
int guess_put_row(struct builder *out, const struct sql_type *schema, struct bytes row,
                  struct sql_problem *problem);

/* Whether the bytes of a value are text, and not binary, an array, a map or a struct. */
bool looks_like_text(struct bytes bytes);

/* Whether these are the bits of a double such as people use, which few integers resemble. */
bool looks_like_double(uint64_t word);

#endif
