/* Prints what a command's table says, for people and for scripts. Both return an exit status. */
#ifndef BLOCKFS_TOOLS_CLI_HELP_H
#define BLOCKFS_TOOLS_CLI_HELP_H

#include "tools/cli/options.h"

int help_print(const struct command *command);

/*
 * For completion.bash and make-manuals: one line for each subcommand, option and choice, with that
 * kind, its label and its help between tabs. `subcommand` may be NULL, or narrows the options.
 */
int help_print_table(const struct command *command, const char *subcommand);

#endif
