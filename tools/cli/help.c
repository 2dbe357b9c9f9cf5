#include "tools/cli/options.h"

#include <string.h>

enum {
    LINE_WIDTH = 80,
    TEXT_COLUMN = 24
};

static const struct command_option help_option = {"help", .letter = 'h', .help = "show this help"};

typedef void row_printer(const char *kind, const char *label, const char *help);

static void print_wrapped(const char *kind, const char *label, const char *help)
{
    int column = printf("%*s%s ", strcmp(kind, "choice") == 0 ? 6 : 2, "", label);
    for (bool is_first = true; *help; is_first = false) {
        int length = (int)strcspn(help, " ");
        if (!is_first && column + 1 + length > LINE_WIDTH) {
            putchar('\n');
            column = 0;
        }
        column +=
            printf("%*s%.*s", column < TEXT_COLUMN ? TEXT_COLUMN - column : 1, "", length, help);
        help += length + (help[length] == ' ');
    }
    putchar('\n');
}

static void print_with_tabs(const char *kind, const char *label, const char *help)
{
    printf("%s\t%s\t%s\n", kind, label, help);
}

static void print_option(const struct command_option *option, row_printer *print)
{
    char label[LINE_WIDTH];
    int used = option->letter ? sprintf(label, "-%c, ", option->letter) : 0;
    snprintf(label + used, sizeof label - (size_t)used, "--%s%s%s", option->name,
             option->argument ? " " : "", option->argument ? option->argument : "");
    print("option", label, option->help);
    for (const struct option_choice *choice = option->choices; choice && choice->word; choice++)
        print("choice", choice->word, choice->help);
}

static void print_options(const struct command *command, const char *subcommand, row_printer *print)
{
    for (const struct command_option *option = command->options; option && option->help; option++)
        if (option_is_for(option, subcommand))
            print_option(option, print);
    print_option(&help_option, print);
}

static void print_lines(const char *lines, const char *first_prefix)
{
    for (const char *line = lines; *line; line = strchr(line, '\n') + 1)
        printf("%*s%.*s\n", (int)strlen(first_prefix), line == lines ? first_prefix : "",
               (int)strcspn(line, "\n"), line);
}

int help_print(const struct command *command)
{
    print_lines(command->usage, "Usage: ");
    putchar('\n');
    for (const struct command *sub = command->subcommands; sub && sub->name; sub++)
        printf("  %-6s %s\n%s", sub->name, sub->summary, sub[1].name ? "" : "\n");
    printf("%s\nOptions:\n", command->description);
    print_options(command, NULL, print_wrapped);
    puts("\nExample:");
    print_lines(command->example, "  ");
    return STATUS_DONE;
}

int help_print_table(const struct command *command, const char *subcommand)
{
    for (const struct command *sub = command->subcommands; sub && sub->name; sub++)
        print_with_tabs("command", sub->name, sub->summary);
    print_options(command, subcommand, print_with_tabs);
    return STATUS_DONE;
}
