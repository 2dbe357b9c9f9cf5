/* The schema by which rows are shown, which the user gave or which was guessed. */
#ifndef BLOCKFS_SPARK_ROWS_ROW_FORMAT_H
#define BLOCKFS_SPARK_ROWS_ROW_FORMAT_H

#include "spark/sql/type.h"

/* All zeros has no schema yet. Once it has one, threads may share it. To end it, free the arena. */
struct row_format {
    struct arena arena;
    const struct sql_type *schema;
    bool is_guessed;
};

/* Takes DDL, or the JSON of `df.schema.json`. Raises -EINVAL or -ENOMEM. */
int row_format_parse(struct row_format *format, struct bytes text);

#endif
