#include "tools/cli/cli.h"

#include "base/progress.h"
#include "base/text.h"
#include "base/utf8.h"

#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

void cli_put_text(const char *text, FILE *stream)
{
    for (char escaped[UTF8_ESCAPED_SIZE]; *text;) {
        utf8_escape_next(&text, escaped);
        fputs(escaped, stream);
    }
}

void cli_say(const char *format, va_list arguments)
{
    char *message;
    if (vasprintf(&message, format, arguments) < 0)
        message = NULL;
    progress_clear();
    fputs("blockfs: ", stderr);
    cli_put_text(message ? message : "out of memory", stderr);
    fputc('\n', stderr);
    free(message);
}

void cli_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    cli_say(format, arguments);
    va_end(arguments);
}

int cli_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    cli_say(format, arguments);
    va_end(arguments);
    return STATUS_FAILED;
}

int cli_usage(const struct command *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    cli_say(format, arguments);
    va_end(arguments);
    if (command)
        fprintf(stderr, "Try 'blockfs %s --help'.\n", command->name);
    else
        fputs("Try 'blockfs --help'.\n", stderr);
    return STATUS_USAGE;
}

/*
 * Whether the bad option was a short one. Within a word such as -xy, getopt_long() leaves optind at
 * that word until its last letter, so argv[optind - 1] may be an earlier, good option.
 */
static bool short_option_failed(char **argv)
{
    const char *next = argv[optind];
    if (next && next[0] == '-' && next[1] != '-' && optopt != 0 && strchr(next, optopt))
        return true;
    return !starts_with(argv[optind - 1], "--");
}

int cli_bad_option(const struct command *command, char **argv)
{
    const char *word = argv[optind - 1];
    if (short_option_failed(argv))
        return cli_usage(command, "option '-%c' is unknown or lacks its value", optopt);
    if (optopt == 0)
        return cli_usage(command, "unknown option '%s'", word);
    if (strchr(word, '='))
        return cli_usage(command, "option '%.*s' takes no value", (int)strcspn(word, "="), word);
    return cli_usage(command, "option '%s' needs a value", word);
}

int cli_help(const struct command *command)
{
    fputs(command->help, stdout);
    return STATUS_DONE;
}

int cli_json_option(const struct command *command, int argc, char **argv, bool *json)
{
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    *json = false;
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option != 'j')
            return option == 'h' ? cli_help(command) : cli_bad_option(command, argv);
        *json = true;
    }
    return CLI_PROCEED;
}

int cli_find_mount(const char *path, struct mount_root *root)
{
    int error = mount_root_find(path, root);
    switch (error) {
    case 0:
        return STATUS_DONE;
    case -EMEDIUMTYPE:
        return cli_fail("%s is not on a blockfs mount", path);
    case -ENOTCONN:
        return cli_fail("%s: the mount's daemon is gone; run 'blockfs mount' again to recover",
                        path);
    case -EACCES:
        return cli_fail("%s: %s (another user's mount needs -o allow_other)", path,
                        strerror(EACCES));
    default:
        return cli_fail("%s: %s", path, strerror(-error));
    }
}
