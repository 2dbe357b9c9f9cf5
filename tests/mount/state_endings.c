/* How a state command ends when it cannot go on: at a signal, or for want of something. */
#include "tests/mount/state.h"
#include "tests/support/process.h"

#include <fcntl.h>
#include <signal.h>

/* A pipe that takes no more. */
static void make_full_pipe(int ends[2])
{
    static const char page[4096];
    must(pipe2(ends, O_CLOEXEC));
    cr_assert_eq(fcntl(ends[1], F_SETPIPE_SZ, sizeof page), sizeof page);
    cr_assert_eq(write(ends[1], page, sizeof page), sizeof page);
}

/* Returns once it is stuck in a write, with its scratch folder made. */
static pid_t start_stuck(const char *arguments, int out, int err)
{
    const char *command =
        text("ulimit -c 0; exec env --default-signal blockfs state %s", arguments);
    pid_t pid = process_start((const char *[]){"bash", "-c", command, NULL},
                              (struct process_options){STDIN_FILENO, out, err, SIGKILL});
    sh_eventually("grep -q pipe /proc/%d/task/*/wchan; ls tmp/*", pid);
    return pid;
}

static void assert_dies_of(pid_t pid, int number)
{
    sh_eventually("grep -q '^State:.Z' /proc/%d/status", pid);
    cr_assert_eq(process_wait(pid), 128 + number);
    assert_text(sh("ls -A tmp"), "");
}

StateTest(state_endings, a_signal_ends_a_command_at_a_full_pipe)
{
    const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    const char *commands[] = {"dump " INCREMENTAL, "diff " INCREMENTAL " " FORST,
                              "list --json --top 1000 " INCREMENTAL, "dump " FORST};
    int out[2];
    make_full_pipe(out);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        pid_t pid = start_stuck(commands[i], out[1], STDERR_FILENO);
        must(kill(pid, numbers[i]));
        assert_dies_of(pid, numbers[i]);
    }
}

/* It stops in its own time, to leave no half-copied block, but must not wait for a reader. */
StateTest(state_endings, a_signal_ends_an_import_at_a_full_pipe_too)
{
    int out[2];
    make_full_pipe(out);
    mount_new("mnt", "");
    sh("mkdir blocks");
    pid_t pid = process_start(
        (const char *[]){"env", "--default-signal", "blockfs", "import", "blocks", "mnt", NULL},
        (struct process_options){STDIN_FILENO, out[1], STDERR_FILENO, SIGKILL});
    sh_eventually("grep -q pipe /proc/%d/wchan", pid);
    must(kill(pid, SIGTERM));
    assert_dies_of(pid, SIGTERM);
}

/* The full standard error stands for a long search, which writes nothing either. */
StateTest(state_endings, a_closed_pipe_ends_a_command_that_writes_nothing)
{
    int out[2];
    int err[2];
    must(pipe2(out, O_CLOEXEC));
    make_full_pipe(err);
    pid_t pid = start_stuck("dump --key nobody " INCREMENTAL, out[1], err[1]);
    close(out[0]);
    assert_dies_of(pid, SIGPIPE);
}

static void assert_not_checked(const char *prefix, const char *snapshot, const char *cause)
{
    assert_contains(sh_fails(1, "%s blockfs state check --json %s >found", prefix, snapshot),
                    "could not check");
    assert_text(sh("jq -r .problem found | sort -u"), "not_checked");
    assert_contains(sh("jq -r .message found"), cause);
}

StateTest(state_endings, check_does_not_blame_the_snapshot_for_tmpdir)
{
    assert_not_checked("TMPDIR=nowhere", INCREMENTAL, "nowhere: No such file");
    assert_not_checked("TMPDIR=nowhere", "\"$STATES\"/../spark-state/variables-ids", "$TMPDIR");
}

StateTest(state_endings, check_does_not_blame_the_snapshot_for_a_lack_of_rights)
{
    require_root();
    sh("cp -r " INCREMENTAL " job; chown -R 1 job; cp -r job/*/chk-3 $(echo job/*/)chk-2");
    const char *parts[] = {"job/*/shared/*", "job/*/chk-3", "job/*/", "job"};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        sh("chmod -R a+rX job; chmod go= %s", parts[i]);
        assert_not_checked("setpriv --bounding-set -dac_override,-dac_read_search", "job",
                           "Permission denied");
    }
}

StateTest(state_endings, a_key_of_another_type_is_not_called_absent)
{
    assert_contains(sh("blockfs state dump --operator orders --key 987654 " CANONICAL " 2>&1"),
                    "no entry has the key");
    assert_contains(sh_fails(2, "blockfs state dump --operator orders --key order-7 " CANONICAL),
                    "'order-7' is not understood");
}

StateTest(state_endings, the_split_of_an_unknown_source_is_hex_in_its_value)
{
    const char *dump = "blockfs state dump --state SourceReaderState";
    const char *types = "jq -c '[.value, .value_hex] | map(type)' | sort -u";
    assert_text(sh("%s \"$STATES\"/sequence-2.2 | %s", dump, types), "[\"string\",\"null\"]");
    assert_contains(sh("%s " UNKEYED " | %s", dump, types), "[\"object\",\"string\"]");
}

StateTest(state_endings, a_refused_key_is_explained_by_a_state_of_the_user)
{
    const char *why = sh_fails(2, "blockfs state dump --operator orders --key '(a,1)' " CANONICAL);
    cr_assert(!strstr(why, "_timer_state"), "%s", why);
    assert_contains(sh_fails(2, "blockfs state dump --key '(a,1)' \"$STATES\"/kryo-keys-2.2"),
                    "give it as the JSON that dump prints");
}
