/* What the kinds share whose records are single UnsafeRows, whichever way they were carried. */
#pragma once

#include "spark/rows/guess.h"
#include "spark/rows/row_kind.h"

int unsafe_rows_fit(struct row_format *format, const struct row_sample *sample,
                    const struct row_survey *survey);
int unsafe_rows_put(const struct row_format *format, struct builder *out, struct bytes row);

/* In a SQL shuffle, a value of an unknown type is a bare string of hex, and not {"@hex": "..."}. */
int unsafe_rows_fit_shuffled(struct row_format *format, const struct row_sample *sample,
                             const struct row_survey *survey);

/* For the initializer of a struct row_kind. */
#define UNSAFE_ROWS .fit = unsafe_rows_fit, .guess_cost = guess_cost, .put = unsafe_rows_put
