/*
 * The types and the rows of a packed batch; see cached_batch.h. A batch stores a date as an INT and
 * a timestamp as a BIGINT. It tells no type for a column that Spark cannot order, such as an array,
 * nor for strings and decimals that are all null in it. Thread-safe.
 */
#pragma once

#include "spark/sql/type.h"

enum {
    BATCH_MOST_ROWS = 1 << 24 /* Spark ends a batch at 4 MiB of values, whatever its settings */
};

/*
 * What the batch alone shows of a column: its stored type; else VOID if it has only nulls or is
 * damaged, INTERVAL if nothing else has that layout, or sql_unknown_type.
 */
struct sql_type batch_column_type(struct bytes packed, uint32_t index);

/* The column and the cause. The column's name is not escaped. */
struct batch_misfit {
    char text[320];
};

/*
 * Whether the schema has the batch's columns, in types that are stored as those are. Where no type
 * is stored, the first values must fit. Damage is left for batch_put_rows() to find.
 */
bool batch_fits(struct bytes packed, const struct sql_type *schema, struct batch_misfit *misfit);

/*
 * Appends a line for each row, as sql_put_row() spells it. If the schema is a guess, its VOID and
 * unknown columns get the types that this batch shows. Raises -EBADMSG, after which the caller
 * takes back the text. A lack of memory is left in `out->has_failed`.
 */
int batch_put_rows(struct builder *out, struct bytes packed, const struct sql_type *schema,
                   bool is_guessed);
