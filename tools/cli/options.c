#include "tools/cli/options.h"

#include "base/choices.h"
#include "base/text.h"

#include <assert.h>
#include <bsd/stdlib.h>
#include <getopt.h>
#include <inttypes.h>
#include <string.h>

enum {
    MAX_OPTIONS = 32,
    FIRST_CODE = 256 /* plus its row, what getopt_long() returns for an option without a letter */
};

static const struct command *running;

int wrong_usage(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    cli_say(format, arguments);
    va_end(arguments);
    fprintf(stderr, "Try 'blockfs %s%s--help'.\n", running ? running->name : "",
            running ? " " : "");
    return STATUS_USAGE;
}

/* The running command's table, in the forms that getopt_long() takes. */
struct parser {
    const char *subcommand; /* or NULL */
    size_t row_count;
    char letters[MAX_OPTIONS * sizeof "x:"];
    struct option names[MAX_OPTIONS + 2];
    bool was_given[MAX_OPTIONS];
};

static int code_of(size_t row)
{
    return running->options[row].letter ? running->options[row].letter : FIRST_CODE + (int)row;
}

static void prepare(struct parser *parser)
{
    char *letter = stpcpy(parser->letters, running->usage ? ":h" : ":");
    struct option *name = parser->names;
    if (running->usage)
        *name++ = (struct option){"help", no_argument, NULL, 'h'};
    for (size_t row = 0; running->options && running->options[row].help; row++) {
        const struct command_option *option = &running->options[row];
        assert(row < MAX_OPTIONS);
        parser->row_count++;
        if (!option_is_for(option, parser->subcommand))
            continue;
        if (option->name)
            *name++ = (struct option){option->name, option->argument != NULL, NULL, code_of(row)};
        if (option->letter)
            letter += sprintf(letter, "%c%s", option->letter, option->argument ? ":" : "");
    }
}

/*
 * Whether the bad option was a short one. Within a word such as -xy, getopt_long() leaves optind at
 * that word until its last letter, so argv[optind - 1] may be an earlier, good option.
 */
static bool short_option_failed(char **argv)
{
    const char *next = argv[optind];
    if (next && next[0] == '-' && next[1] != '-' && optopt != 0 && optopt < FIRST_CODE &&
        strchr(next, optopt))
        return true;
    return !starts_with(argv[optind - 1], "--");
}

/* getopt_long() takes any start of a name that only one option has. */
static int refuse_name(const struct parser *parser, const char *word, size_t length)
{
    struct choices all = {.count = 0};
    struct choices meant = {.count = 0};
    for (const struct option *option = parser->names; option->name; option++) {
        choices_add(&all, "--%s", option->name);
        if (length > 2 && strncmp(option->name, word + 2, length - 2) == 0)
            choices_add(&meant, "--%s", option->name);
    }
    if (meant.count > 1)
        return wrong_usage("option '%.*s' is the start of %s", (int)length, word,
                           choices_text(&meant));
    return wrong_usage("unknown option '%.*s'; " CHOICES_FORMAT, (int)length, word,
                       CHOICES_ARGUMENTS(&all));
}

static int refuse_letter(const struct parser *parser)
{
    if (optopt != ':' && strchr(parser->letters, optopt))
        return wrong_usage("option '-%c' needs a value", optopt);
    return refuse_name(parser, (const char[]){'-', (char)optopt, '\0'}, 2);
}

static int refuse_option(const struct parser *parser, char **argv)
{
    const char *word = argv[optind - 1];
    size_t length = strcspn(word, "=");
    if (short_option_failed(argv))
        return refuse_letter(parser);
    if (optopt != 0)
        return word[length] ? wrong_usage("option '%.*s' takes no value", (int)length, word)
                            : wrong_usage("option '%s' needs a value", word);
    for (size_t row = 0; parser->subcommand && row < parser->row_count; row++) {
        const char *name = running->options[row].name;
        if (name && strlen(name) + 2 == length && starts_with(word + 2, name))
            return wrong_usage("%s %s has no option --%s", running->name, parser->subcommand, name);
    }
    return refuse_name(parser, word, length);
}

static int take_number(const struct command_option *option, const char *text)
{
    const char *problem;
    *option->number = strtonum(text, option->least, option->most, &problem);
    if (!problem)
        return CLI_PROCEED;
    if (option->most == INT64_MAX)
        return wrong_usage("--%s takes a number from %" PRId64 " up, not '%s'", option->name,
                           option->least, text);
    return wrong_usage("--%s takes a number from %" PRId64 " to %" PRId64 ", not '%s'",
                       option->name, option->least, option->most, text);
}

static int append(struct words *list, char *word)
{
    char **all = reallocarray(list->all, list->count + 1, sizeof *all);
    if (!all)
        return cli_fail("out of memory");
    all[list->count++] = word;
    list->all = all;
    return CLI_PROCEED;
}

static int take(const struct command_option *option, bool *was_given, char *text)
{
    if (option->is_once && *was_given)
        return wrong_usage("--%s can be given only once", option->name);
    *was_given = true;
    if (option->flag)
        *option->flag = true;
    if (option->text)
        *option->text = text;
    if (option->list)
        return append(option->list, text);
    if (option->number)
        return take_number(option, text);
    return option->read ? option->read(text, option->value) : CLI_PROCEED;
}

static int parse(struct parser *parser, int argc, char **argv)
{
    int status = CLI_PROCEED;
    for (int code; status == CLI_PROCEED &&
                   (code = getopt_long(argc, argv, parser->letters, parser->names, NULL)) != -1;) {
        size_t row = 0;
        while (row < parser->row_count &&
               (code_of(row) != code || !option_is_for(&running->options[row], parser->subcommand)))
            row++;
        if (row < parser->row_count)
            status = take(&running->options[row], &parser->was_given[row], optarg);
        else
            status = code == 'h' ? help_print(running) : refuse_option(parser, argv);
    }
    return status;
}

/* `command` is the running one, or a subcommand of it. */
static int execute(const struct command *command, int argc, char **argv)
{
    struct parser parser = {.subcommand = command == running ? NULL : command->name};
    prepare(&parser);
    int status = parse(&parser, argc, argv);
    struct words operands = {argv + optind, (size_t)(argc - optind)};
    bool has_too_many = command->most_operands && operands.count > command->most_operands;
    if (status == CLI_PROCEED && (operands.count < command->least_operands || has_too_many))
        status = wrong_usage("%s%s%s needs %s", running->name, parser.subcommand ? " " : "",
                             parser.subcommand ? parser.subcommand : "", command->needs);
    if (status == CLI_PROCEED)
        status = command->execute(operands);
    for (size_t row = 0; row < parser.row_count; row++)
        if (running->options[row].list)
            free(running->options[row].list->all);
    return status;
}

static int refuse_subcommand(const char *word)
{
    struct choices names = {.count = 0};
    for (const struct command *sub = running->subcommands; sub->name; sub++)
        choices_add(&names, "%s", sub->name);
    return word ? wrong_usage("'%s' is none of %s", word, choices_text(&names))
                : wrong_usage("%s needs one of %s", running->name, choices_text(&names));
}

int command_run(const struct command *command, int argc, char **argv)
{
    running = command;
    if (!command->subcommands)
        return execute(command, argc, argv);
    if (argc < 2)
        return refuse_subcommand(NULL);
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)
        return help_print(command);
    for (const struct command *sub = command->subcommands; sub->name; sub++)
        if (strcmp(argv[1], sub->name) == 0)
            return execute(sub, argc - 1, argv + 1);
    return refuse_subcommand(argv[1]);
}
