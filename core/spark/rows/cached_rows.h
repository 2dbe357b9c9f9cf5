/* What the kinds share whose records are packed batches of a cached DataFrame; see cached_batch.h.
 */
#pragma once

#include "spark/rows/row_kind.h"

int cached_rows_fit(struct row_format *format, const struct row_sample *sample,
                    const struct row_survey *survey);
uint64_t cached_rows_guess_cost(const struct row_sample *sample);
int cached_rows_put(const struct row_format *format, struct builder *out, struct bytes packed);

/* For the initializer of a struct row_kind. */
#define CACHED_ROWS                                                                              \
    .content = "cached DataFrame", .fit = cached_rows_fit, .guess_cost = cached_rows_guess_cost, \
    .put = cached_rows_put
