/* What all commands share: help, wrong usage, and output that cannot be written. */
#include "tests/support/mount.h"

#include <stdlib.h>

MountTest(cli, every_listed_command_has_help_with_an_example)
{
    char *names = until_test_ends(strdup(sh("blockfs --help | awk '/^  [a-z]/ { print $1 }'")));
    assert_contains(names, "import");
    for (const char *name; (name = strsep(&names, "\n"));) {
        const char *help = sh("blockfs %s --help", name);
        assert_contains(help, text("Usage: blockfs %s", name));
        assert_contains(help, "Example");
        assert_text(sh("blockfs help %s", name), help);
    }
}

MountTest(cli, prints_its_version)
{
    assert_text(sh("blockfs --version"), "blockfs " BLOCKFS_VERSION);
}

MountTest(cli, wrong_usage_names_the_cause)
{
    static const struct {
        const char *arguments, *message;
    } cases[] = {
        {"", "no command"},
        {"frobnicate", "unknown command 'frobnicate'; there are mount, umount, "},
        {"help frobnicate", "unknown command 'frobnicate'"},
        {"--frob", "unknown option '--frob'"},
        {"id --frob=1", "unknown option '--frob'; there are --help and --json"},
        {"rows --r 1 .", "option '--r' is the start of --"},
        {"mount a b -o", "option '-o' needs a value"},
        {"mount a b -o kep=1h", "'kep=1h'; there are memory=, disk=, keep=, "},
        {"id --json -xy", "unknown option '-x'; there are --help and --json"},
        {"id --json=1", "'--json' takes no value"},
        {"import a b --manager", "'--manager' needs a value"},
        {"import a", "a directory and a mount point"},
        {"info", "path"},
        {"status", "one mount point"},
        {"status a b", "one mount point"},
        {"bench", "directory"},
        {"bench ''", "empty"},
        {"bench --size lots .", "'lots'"},
        {"bench --size 0 .", "above zero"},
        {"bench --rounds 1001 .", "from 1 to 1000"},
        {"state", "one of list, dump, diff, check and mount"},
        {"state lists", "'lists' is none of list, "},
        {"state list --key=a .", "state list has no option --key"},
        {"state dump --key a --key b .", "--key can be given only once"},
        {"state mount a", "state mount needs a snapshot and a mount point"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const char *message = sh_fails(2, "blockfs %s", cases[i].arguments);
        assert_contains(message, cases[i].message);
        assert_contains(message, "--help");
    }
}

MountTest(cli, a_mistyped_name_is_answered_with_those_that_exist)
{
    static const struct {
        const char *arguments, *fixture, *message;
    } cases[] = {
        {"state dump --state totl", "spark-state/variables-ids", "'never', 'payments', 'total', "},
        {"state list --operator 7", "spark-state/aggregate", "there are 'stateStoreSave' and"},
        {"state dump --operator x", "flink/incremental-2.2", "there are 'customers', 'orders', "},
        {"rows --shuffle 77", "spark-sql/blockmgr", "no shuffle 77; there are 0 to 4"},
        {"rows --rdd 77", "spark-queries/4.1/blockmgr", "in memory; there is only 22"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_contains(
            sh_fails(1, "blockfs %s '%s/%s'", cases[i].arguments, FIXTURES_DIR, cases[i].fixture),
            cases[i].message);
}

MountTest(cli, lost_output_is_a_failure)
{
    assert_contains(sh_fails(1, "blockfs --help > /dev/full"), "No space left");
    assert_contains(sh_fails(1, "blockfs id rdd_0_0 > /dev/full"), "No space left");
    assert_contains(sh_fails(1, "yes rdd_0_0 | blockfs id --json > /dev/full"), "No space left");
}

MountTest(cli, a_closed_pipe_ends_quietly)
{
    const char *pipeline = "yes rdd_0_0 2> /dev/null | blockfs id --json | head -1";
    const char *dispositions[] = {"-", "''"};
    for (size_t i = 0; i < 2; i++) {
        struct outcome outcome = sh_try("trap %s PIPE; %s", dispositions[i], pipeline);
        assert_contains(outcome.out, "RDDBlockId");
        assert_text(outcome.err, "");
    }
}

MountTest(cli, names_cannot_drive_the_terminal)
{
    assert_contains(sh_fails(1, "blockfs status $'a\\e[2J\\nb'"), "a\\x1b[2J\\x0ab");
    assert_contains(sh("blockfs id $'test_\\e[2J'"), "test_\\x1b[2J");
}
