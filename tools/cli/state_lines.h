/* Output in bulk: lines are gathered in a builder, and written many at a time. */
#ifndef BLOCKFS_TOOLS_CLI_STATE_LINES_H
#define BLOCKFS_TOOLS_CLI_STATE_LINES_H

#include "base/builder.h"

/* How much to gather before a flush. */
#define FLUSH_SIZE ((size_t)64 * 1024)

/*
 * Writes the lines to stdout and empties the builder. False if the command should stop and fail.
 * One thread calls it at a time.
 */
bool flush_lines(struct builder *lines);

#endif
