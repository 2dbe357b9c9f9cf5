/* The options that rows and skew share. Each function returns CLI_PROCEED or an exit status. */
#ifndef BLOCKFS_TOOLS_CLI_SHUFFLE_OPTIONS_H
#define BLOCKFS_TOOLS_CLI_SHUFFLE_OPTIONS_H

#include "spark/rows/row_format.h"
#include "tools/cli/cli.h"

int take_shuffle_option(const struct command *command, const char *text, long *shuffle);

/* `text` is the schema, or @FILE. */
int take_schema_option(const struct command *command, const char *text, struct row_format *format);

#endif
