/* What the kinds share whose records are pickles, whichever serializer carries them. */
#pragma once

#include "spark/rows/row_kind.h"

/* Call it before a pickle is given. It is row_reader_guard() for a broadcast that holds a task. */
int pickle_rows_guard(struct row_reader *reader, struct bytes pickle);

/* Each is a kind's `put`: a line for each item of a batch, or one for a broadcast variable. */
int pickle_rows_put_batch(const struct row_format *format, struct builder *out,
                          struct bytes pickle);
int pickle_rows_put_variable(const struct row_format *format, struct builder *out,
                             struct bytes pickle);
