/*
 * UnsafeRows as JSON text, spelled as Spark's to_json spells them in UTC with nulls kept.
 *
 * Each call appends to `out`. If the bytes do not fit the type, it appends nothing, names the field
 * and the cause in `problem`, and returns -EBADMSG. A lack of memory is left in `out->has_failed`.
 */
#ifndef BLOCKFS_SPARK_SQL_ROW_JSON_H
#define BLOCKFS_SPARK_SQL_ROW_JSON_H

#include "spark/sql/unsafe.h"

/* One object, with no newline. `schema` is a struct type. */
int sql_put_row(struct builder *out, const struct sql_type *schema, struct bytes row,
                struct sql_problem *problem);

/* Only the value of the row's field at `index`. The other fields are not checked. */
int sql_put_field(struct builder *out, const struct sql_type *schema, struct bytes row,
                  size_t index, struct sql_problem *problem);

int sql_put_value(struct builder *out, const struct sql_type *type, const struct sql_value *value,
                  struct sql_problem *problem);

#endif
