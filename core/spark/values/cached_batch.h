/*
 * A DefaultCachedBatch: some thousand rows of a cached DataFrame, column by column. Java's and
 * Kryo's readers both put it into one packed form, which can be copied and then spelled on any
 * core.
 */
#pragma once

#include "spark/sql/columns.h"

/* Packing. A lack of memory is left in `packed->has_failed`. */

/* Empties `packed`, and makes room for the description of that many columns. */
void cached_batch_begin(struct builder *packed, uint32_t column_count);

/* The caller appends each column's buffer to `packed`, in order, and calls this after each. */
void cached_batch_end_column(struct builder *packed, uint32_t column);

/* These two may be called at any time after cached_batch_begin(). */
void cached_batch_set_rows(struct builder *packed, uint32_t row_count);

/*
 * The stored type, from the class of the column's least value: SQL_BOOLEAN to SQL_DOUBLE,
 * SQL_DECIMAL or SQL_STRING. Only `kind`, `precision` and `scale` are read. Leave it out if that
 * value is null.
 */
void cached_batch_set_type(struct builder *packed, uint32_t column, const struct sql_type *stored);
