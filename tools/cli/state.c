/* blockfs state: picks a subcommand, and removes the scratch folder after it. */
#include "base/interrupt.h"
#include "io/scratch.h"
#include "tools/cli/state_subcommands.h"

#include <string.h>

extern const struct command state_command;

static const struct subcommand {
    const char *name;
    const char *options; /* the letters that query_read() is to accept */
    int (*run)(const struct query *query);
} subcommands[] = {
    {"list", "josnbl", state_list},
    {"dump", "josktab", state_dump},
    {"diff", "josabl", state_diff},
    {"check", "jfb", state_check},
    {0},
};

static int run_subcommand(const struct subcommand *subcommand, int argc, char **argv)
{
    struct query query;
    int status = query_read(&query, &state_command, subcommand->options, argc, argv);
    int error = status == CLI_PROCEED ? interrupt_at_once(scratch_abandon) : 0;
    if (error)
        status = cli_fail("cannot start: %s", strerror(-error));
    if (status == CLI_PROCEED) {
        status = subcommand->run(&query);
        scratch_end();
        interrupt_deliver();
    }
    query_free(&query);
    return status;
}

static int run(int argc, char **argv)
{
    if (argc < 2)
        return cli_usage(&state_command, "state needs one of list, dump, diff, check and mount");
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)
        return cli_help(&state_command);
    if (strcmp(argv[1], "mount") == 0)
        return state_mount(&state_command, argc - 1, argv + 1);
    for (const struct subcommand *subcommand = subcommands; subcommand->name; subcommand++)
        if (strcmp(argv[1], subcommand->name) == 0)
            return run_subcommand(subcommand, argc - 1, argv + 1);
    return cli_usage(&state_command, "'%s' is none of list, dump, diff, check and mount", argv[1]);
}

const struct command state_command = {
    .name = "state",
    .summary = "list, dump, compare, check or mount a streaming job's state",
    .help =
        "Usage: blockfs state list [--json] [--top N] SNAPSHOT [LATER]\n"
        "       blockfs state dump [--all] [--key KEY] [--ttl STATE=DURATION]... SNAPSHOT\n"
        "       blockfs state diff [--all] SNAPSHOT LATER\n"
        "       blockfs state check [--json] SNAPSHOT [--for LATER]\n"
        "       blockfs state mount SNAPSHOT MNT [-f] [-o OPTIONS]\n"
        "\n"
        "  list   operators, states, types and sizes; with LATER, their growth\n"
        "  dump   one JSON object for each entry\n"
        "  diff   one JSON object for each entry that was added, removed or changed\n"
        "  check  whether all files are there and readable; exits with 1 if a restore would fail\n"
        "  mount  read-only, as MNT/OPERATOR/STATE/keys/KEY; 'blockfs umount' ends it\n"
        "\n"
        "SNAPSHOT is the checkpoint folder of a Spark streaming query; or Flink's savepoint,\n"
        "chk-N, its _metadata, or a job's checkpoint folder; or the folder above one of those.\n"
        "list and dump also take a running Flink job's local directory, or any RocksDB\n"
        "database. check and mount read everything, so they take no --operator or --state.\n"
        "\n"
        "Options:\n"
        "  --operator UID        read only the operator with this uid, id or name\n"
        "  --state NAME          read only the states of this name\n"
        "  --all                 also the state that has no keys, such as a source's offsets\n"
        "  --batch N             the batch or checkpoint of this number, and not the last\n"
        "  --later-batch M       the same for LATER, which is SNAPSHOT's job if left out\n"
        "  --for LATER           a snapshot of the new Flink job: say what it could not restore\n"
        "  --key KEY             only this key. Give a string or a key of one column\n"
        "                        bare, and any other key as JSON\n"
        "  --ttl STATE=DURATION  say of each entry of STATE whether it has expired by now\n"
        "  --top N               list the N largest keys instead\n"
        "  --json                one object per line\n"
        "  -f, --foreground      stay in the foreground, and log to standard error\n"
        "  -o, --options LIST    FUSE's mount options, such as allow_other\n"
        "  -h, --help            show this help\n"
        "\n"
        "Example:\n"
        "  blockfs state dump /data/checkpoints --operator customers --key carol\n",
    .run = run,
};
