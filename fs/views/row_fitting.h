/* Finds the format in which a view shows a block's rows: the same that `blockfs rows` finds. */
#pragma once

#include "fs/views/record_cursor.h"

/* It starts as all zeros, but for the charge's user and the format's `known`. */
struct fitted_format {
    struct row_format format;
    struct charge charge;
};

/*
 * Takes a cursor at the start, and leaves it anywhere. Without `schema`, it may read all rows for a
 * guess. Fails as the cursor does. Free the format whatever the result.
 */
int row_fitting_run(struct record_cursor *cursor, const char *schema, struct fitted_format *fitted);
void fitted_format_free(struct fitted_format *fitted);
