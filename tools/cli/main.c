/* The blockfs program: picks a command and runs it. */
#include "base/choices.h"
#include "tools/cli/mount.h"
#include "tools/cli/options.h"

#include <errno.h>
#include <string.h>

#define COMMAND(name) extern const struct command name##_command;
#include "tools/cli/commands.def"
#undef COMMAND

static const struct command *const commands[] = {
#define COMMAND(name) &name##_command,
#include "tools/cli/commands.def"
    NULL,
};

static int print_overview(void)
{
    puts("Usage: blockfs COMMAND [ARGUMENT...]\n"
         "\n"
         "A filesystem for Apache Spark's blocks: each block is a file, in a directory for its "
         "type.\n"
         "\n"
         "A store is the folder in which blockfs keeps a mount's files and its catalog of them.\n"
         "A manager is one set of blocks, such as a blockmgr-* folder that Spark has made.\n"
         "A manager's owner is the executor or driver process that writes it.\n"
         "\n"
         "Commands:");
    for (size_t i = 0; commands[i]; i++)
        printf("  %-8s %s\n", commands[i]->name, commands[i]->summary);
    puts("\n"
         "Example:\n"
         "  # Show the blocks that Spark writes in /data1/spark, and keep them for an hour.\n"
         "  $ blockfs mount /var/tmp/store /mnt/blocks -o watch=/data1/spark,keep=1h\n"
         "  $ ls /mnt/blocks/shuffle/*/\n"
         "\n"
         "'blockfs help COMMAND' shows a command's options and an example.\n"
         "'blockfs --version' shows the version.\n"
         "Exit status: 0 done, 1 a problem found or a failure, 2 wrong usage.");
    return STATUS_DONE;
}

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; commands[i]; i++)
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
    return NULL;
}

static int refuse_unknown(const char *word)
{
    if (word[0] == '-')
        return wrong_usage("unknown option '%s'; before a command, there are --help and --version",
                           word);
    struct choices names = {.count = 0};
    for (size_t i = 0; commands[i]; i++)
        choices_add(&names, "%s", commands[i]->name);
    return wrong_usage("unknown command '%s'; " CHOICES_FORMAT, word, CHOICES_ARGUMENTS(&names));
}

static int print_help(const char *topic)
{
    if (!topic)
        return print_overview();
    const struct command *command = find_command(topic);
    return command ? help_print(command) : refuse_unknown(topic);
}

/* `blockfs --table [COMMAND [SUBCOMMAND]]` serves completion.bash and make-manuals. */
static int print_table(char **names)
{
    for (size_t i = 0; !names[0] && commands[i]; i++)
        printf("command\t%s\t%s\n", commands[i]->name, commands[i]->summary);
    if (!names[0])
        return STATUS_DONE;
    const struct command *command = find_command(names[0]);
    return command ? help_print_table(command, names[1]) : refuse_unknown(names[0]);
}

static int dispatch(int argc, char **argv)
{
    const char *word = argv[0];
    if (strcmp(word, "help") == 0 || strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0)
        return print_help(argv[1]);
    if (strcmp(word, "--table") == 0)
        return print_table(argv + 1);
    if (strcmp(word, "--version") == 0) {
        puts("blockfs " BLOCKFS_VERSION);
        return STATUS_DONE;
    }
    const struct command *command = find_command(word);
    return command ? command_run(command, argc, argv) : refuse_unknown(word);
}

/* Output that was lost is a failure. A reader that has seen enough, like head, needs no message. */
static int finish_output(int status)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    if (errno == EPIPE)
        return STATUS_FAILED;
    return cli_fail("cannot write to standard output: %s", strerror(errno));
}

/* Where mount(8) finds no mount.fuse.blockfs, libfuse's helper runs `blockfs STORE MNT -o LIST`. */
static bool is_run_by_mount(int argc, char **argv)
{
    return strcmp(program_invocation_short_name, "mount.fuse.blockfs") == 0 ||
           (argc == 5 && strchr(argv[1], '/') && strcmp(argv[3], "-o") == 0);
}

/* Every user can read a process's arguments, so a URL's login is used from a copy. */
static void hide_logins(char **argv)
{
    for (; *argv; argv++) {
        char *scheme = strstr(*argv, "://");
        char *at = scheme ? strrchr(scheme, '@') : NULL;
        char *copy = at ? strdup(*argv) : NULL;
        if (!copy)
            continue;
        char *login = scheme + strlen("://");
        memset(login, '*', (size_t)(at - login));
        *argv = copy;
    }
}

int main(int argc, char **argv)
{
    setvbuf(stderr, NULL, _IOLBF, 0); /* one write for each message */
    hide_logins(argv);
    if (is_run_by_mount(argc, argv))
        return mount_as_helper(argc, argv);
    if (argc < 2)
        return wrong_usage("no command given");
    return finish_output(dispatch(argc - 1, argv + 1));
}
