/*
 * UnsafeRows as JSON text, spelled as Spark's to_json spells them in UTC with nulls kept.
 *
 * Each call appends to `out`. If the bytes do not fit the type, it appends nothing and returns
 * -EBADMSG. It raises no error, since most callers only try a type. A lack of memory is left in
 * `out->has_failed`.
 */
#pragma once

#include "spark/sql/unsafe.h"

/* One object, with no newline. `schema` is a struct type. */
int sql_put_row(struct builder *out, const struct sql_type *schema, struct bytes row);

/* Only the value of the row's field at `index`. The other fields are not checked. */
int sql_put_field(struct builder *out, const struct sql_type *schema, struct bytes row,
                  size_t index);

int sql_put_value(struct builder *out, const struct sql_type *type, const struct sql_value *value);

/* Why the value does not fit the type, as a constant; NULL if it does. */
const char *sql_flaw_of(const struct sql_type *type, const struct sql_value *value);

/* The field and the cause, for a row that does not fit. The field's name is not escaped. */
struct sql_misfit {
    char text[320];
};

struct sql_misfit sql_misfit_of(const struct sql_type *schema, struct bytes row);
