/* The schema by which a shuffle's rows are read, which the user gave or which was guessed. */
#ifndef BLOCKFS_SPARK_ROWS_ROW_FORMAT_H
#define BLOCKFS_SPARK_ROWS_ROW_FORMAT_H

#include "spark/rows/guess.h"

/* All zeros has no schema yet. Once it has one, threads may share it. To end it, free the arena. */
struct row_format {
    struct arena arena;
    const struct sql_type *schema;
    bool is_guessed;
};

/* Each call fails with -ENOMEM or as it says, and gives the cause in `problem`. */

/* Takes DDL, or the JSON of `df.schema.json`. -EINVAL. */
int row_format_parse(struct row_format *format, struct bytes text, struct sql_problem *problem);

/* Checks the schema against the rows, or guesses one for them alone if there is none. -EBADMSG. */
int row_format_fit(struct row_format *format, const struct row_sample *sample,
                   struct sql_problem *problem);

/* Calls guess_observe() for every row that will be shown, up to any that it cannot read. */
typedef int row_survey(void *context, struct guess *guess);

/*
 * Guesses a schema that fits the sample and all rows of the survey, which may be called twice.
 * -EBADMSG, or an error of the survey, which is not described.
 */
int row_format_guess(struct row_format *format, const struct row_sample *sample, row_survey *survey,
                     void *context, struct sql_problem *problem);

/* Appends the row as a line of JSON, or nothing. -EBADMSG. */
int row_format_put(const struct row_format *format, struct builder *out, struct bytes row,
                   struct sql_problem *problem);

#endif
