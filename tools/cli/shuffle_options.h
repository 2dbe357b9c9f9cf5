/* The options that rows and skew share. Each function returns CLI_PROCEED or an exit status. */
#pragma once

#include "spark/rows/row_kind.h"
#include "tools/cli/options.h"

/* `value` points to a long. */
int read_shuffle(const char *text, void *value);

/* `text` is the schema, or @FILE. `format` points to a struct row_format. */
int read_schema(const char *text, void *format);
