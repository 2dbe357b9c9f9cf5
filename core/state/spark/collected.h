/* The values in the buffers of collect_list() and collect_set(), which a schema calls binary. */
#pragma once

#include "spark/sql/type.h"

/* Whether a value of this schema, which may be NULL, can have such a buffer. */
bool schema_may_collect(const struct sql_type *schema);

/*
 * Appends {FIELD:{"guessed_type":…,"values":[…]},…} for the fields of the row that are laid out as
 * such a buffer, or nothing if none is. A lack of memory is left in `out->has_failed`.
 */
void put_collected(struct builder *out, const struct sql_type *schema, struct bytes row);
