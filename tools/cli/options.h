/*
 * A command and its table of options. Parsing, the messages about wrong usage, --help, completion
 * and the manual page all come from these. A process runs one command, so an option's value goes
 * straight to a static variable of that command, which holds the default until then.
 */
#pragma once

#include "tools/cli/cli.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Some of argv's strings, in their order. */
struct words {
    char **all;
    size_t count;
};

/* A word that an option's argument may hold, such as "keep=DURATION". */
struct option_choice {
    const char *word;
    const char *help;
};

struct command_option {
    const char *name;     /* without dashes; NULL if it has only a letter */
    const char *argument; /* its name in the help; NULL if it takes none */
    char letter;
    bool is_once;         /* giving it twice is wrong usage */
    const char *only_for; /* the subcommands that take it, such as "list dump"; NULL for all */

    /* The argument's kind, and where it goes. `flag` may accompany any of the others. */
    bool *flag; /* set if the option is given */
    const char **text;
    struct words *list; /* of every use; valid until the command returns */
    int64_t *number;    /* from `least` to `most` */
    int64_t least, most;
    int (*read)(const char *text, void *value); /* returns CLI_PROCEED or an exit status */
    void *value;

    const char *help;                    /* one paragraph, which is wrapped to fit */
    const struct option_choice *choices; /* for help and completion; ends in {0} */
};

struct command {
    const char *name;
    const char *summary; /* one line, without a newline */

    /* Lines for the help, each with its newline. A subcommand shares these and the options. */
    const char *usage;
    const char *description;
    const char *example;
    const struct command_option
        *options; /* ends in {0}; -h and --help are added if there is a usage */
    const struct command *subcommands; /* ends in {0}; then `execute` is theirs */

    /* With too few operands or too many, the message is "NAME needs " and `needs`. */
    const char *needs;
    size_t least_operands;
    size_t most_operands; /* zero for any number */

    int (*execute)(struct words operands); /* returns an exit status */
};

/* Reads the arguments after argv[0], and executes the command. Returns an exit status. */
int command_run(const struct command *command, int argc, char **argv);

/* Whether `subcommand`, which is a name or NULL for any, takes the option. */
static inline bool option_is_for(const struct command_option *option, const char *subcommand)
{
    if (!option->only_for || !subcommand)
        return true;
    for (const char *at = option->only_for; *at; at += strcspn(at, " "), at += *at == ' ')
        if (strcspn(at, " ") == strlen(subcommand) && strstr(at, subcommand) == at)
            return true;
    return false;
}

/* Prints as cli_fail() does, points to the running command's help, and returns STATUS_USAGE. */
int wrong_usage(const char *format, ...) __attribute__((format(printf, 1, 2)));

/*
 * help.c: prints what a command's table says, for people and for scripts. Both return an exit
 * status.
 */

int help_print(const struct command *command);

/*
 * For completion.bash and make-manuals: one line for each subcommand, option and choice, with that
 * kind, its label and its help between tabs. `subcommand` may be NULL, or narrows the options.
 */
int help_print_table(const struct command *command, const char *subcommand);
