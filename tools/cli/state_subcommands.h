/* The subcommands of `blockfs state`, each in the file of its name. All return an exit status. */
#ifndef BLOCKFS_TOOLS_CLI_STATE_SUBCOMMANDS_H
#define BLOCKFS_TOOLS_CLI_STATE_SUBCOMMANDS_H

#include "tools/cli/state_query.h"

int state_list(const struct query *query);
int state_dump(const struct query *query);
int state_diff(const struct query *query);
int state_check(const struct query *query);
int state_mount(const struct command *command, int argc, char **argv);

/* `list --top`, on a snapshot that query_open() has opened. */
int state_top(const struct query *query, struct snapshot *snapshot);

/* `list` and `dump` for a PLACE_DATABASES. */
int databases_list(const struct query *query, const struct state_place *place);
int databases_dump(const struct query *query, const struct state_place *place);

#endif
