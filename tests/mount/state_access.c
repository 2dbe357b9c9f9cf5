/* What other users can read through a state mount with allow_other. */
#include "tests/mount/state.h"

#define IN_GROUP "setpriv --reuid=65534 --regid=65534 --groups=4242 "
#define SPARK "\"$STATES\"/../spark-state"

static void mount_copy(const char *snapshot)
{
    require_root();
    sh("mkdir above; cp -r %s above/job; chmod -R a+rX above; chmod 755 .", snapshot);
    state_mount("-o allow_other above/job");
}

/* Root goes first, so that the kernel has cached whatever it can. */
static bool can(const char *user, const char *command, const char *path)
{
    sh("%s state/%s", command, path);
    struct outcome outcome = sh_try("%s %s state/%s", user, command, path);
    if (outcome.status != 0)
        assert_contains(outcome.err, "Permission denied");
    return outcome.status == 0;
}

static void assert_open(const char *user, const char *state, const char *key, bool is_open,
                        const char *when)
{
    const char *uses[][2] = {{"cat", "entries.jsonl"},
                             {"stat", "entries.jsonl"},
                             {"cat", "info.json"},
                             {"ls", "keys"},
                             {"cat", key},
                             {"stat", key}};
    for (size_t i = 0; i < sizeof uses / sizeof *uses; i++)
        cr_assert_eq(can(user, uses[i][0], text("latest/%s/%s", state, uses[i][1])), is_open,
                     "%s %s, after: %s", uses[i][0], uses[i][1], when);
}

/* Each change comes after the mount, and is undone before the next. */
static void assert_each_closes(const char *state, const char *key, const char *const changes[])
{
    assert_open(AS_NOBODY, state, key, true, "nothing");
    for (; *changes; changes++) {
        sh("cd above/job; shopt -s globstar; %s", *changes);
        assert_open(AS_NOBODY, state, key, false, *changes);
        sh("setfacl -Rb above; chown -R 0:0 above; chmod -R a+rX above");
    }
    assert_open(AS_NOBODY, state, key, true, "undoing all");
    state_unmount();
}

StateTest(state_access, follows_the_files_of_spark)
{
    mount_copy(SPARK "/aggregate");
    assert_each_closes(
        "stateStoreSave/default", "keys/alice",
        (const char *[]){"chmod 700 ..", "chmod 700 .", "chmod 600 offsets/3",
                         "chmod 600 **/schema", "chmod 600 **/3.delta", "chmod 600 **/2.snapshot",
                         "setfacl -m u:65534:- **/4.delta", "setfacl -m g:65534:- state",
                         "chgrp 65534 state/0; chmod 705 state/0", NULL});
}

StateTest(state_access, follows_the_files_of_flink)
{
    mount_copy(INCREMENTAL);
    assert_each_closes("customers/test", "keys/carol",
                       (const char *[]){"chmod 600 */chk-3/_metadata", "chmod 700 */chk-3",
                                        "chmod 700 */shared", "chmod 600 */shared/*", NULL});
}

StateTest(state_access, follows_the_tables_that_a_zip_lists)
{
    mount_copy(SPARK "/variables-ids");
    const char *all = "sh -c 'cat $0/*/*/entries.jsonl'";
    cr_assert(can(AS_NOBODY, all, "latest"));
    sh("find above -name '*.sst' -exec chmod 600 {} +");
    cr_assert_neq(sh_try(AS_NOBODY "%s state/latest", all).status, 0);
    cr_assert_neq(sh_try(AS_NOBODY "ls tmp/*").status, 0);
    state_unmount();
}

StateTest(state_access, lets_in_a_group_or_an_acl_and_nobody_else)
{
    const char *state = "stateStoreSave/default";
    mount_copy(SPARK "/aggregate");
    sh("chgrp -R 4242 above/job; chmod -R o= above/job");
    assert_open(IN_GROUP, state, "keys/alice", true, "chgrp");
    cr_assert_not(can(AS_NOBODY, "ls", ""));
    cr_assert_not(can(AS_NOBODY, "readlink -v", "latest"));
    sh("setfacl -Rm u:65534:rX above/job");
    assert_open(AS_NOBODY, state, "keys/alice", true, "setfacl");
    sh("setfacl -Rm m::x above/job");
    cr_assert_not(can(AS_NOBODY, "ls", "batch-3"));
    state_unmount();
}

StateTest(state_access, tells_batches_apart_and_follows_links)
{
    mount_copy(SPARK "/aggregate");
    sh("mkdir -m 700 hidden; mv above/job/offsets/3 hidden; ln -s $PWD/hidden/3 above/job/offsets");
    cr_assert(can(AS_NOBODY, "cat", "batch-2/stateStoreSave/default/entries.jsonl"));
    cr_assert_not(can(AS_NOBODY, "ls", "batch-3"));
    sh("chmod 711 hidden");
    cr_assert(can(AS_NOBODY, "ls", "batch-3"));
    state_unmount();
}

StateTest(state_access, follows_the_offsets_of_a_batch_without_a_commit)
{
    static const char *const removals[] = {"commits/[23]", "commits"};
    for (size_t i = 0; i < sizeof removals / sizeof *removals; i++) {
        mount_copy(SPARK "/aggregate");
        sh("rm -r above/job/%s", removals[i]);
        assert_text(sh(AS_NOBODY "ls state | tail -2"), "batch-2\nlatest");
        assert_each_closes("stateStoreSave/default", "keys/alice",
                           (const char *[]){"chmod 600 offsets/2", "chmod 600 offsets/3",
                                            "chmod 700 offsets", "chmod 600 **/3.delta", NULL});
        sh("rm -r above");
    }
}

StateTest(state_access, hides_whether_a_key_exists)
{
    mount_copy(SPARK "/aggregate");
    sh("chmod 600 above/job/state/0/*/4.delta");
    assert_contains(sh_fails(1, AS_NOBODY "stat state/latest/stateStoreSave/default/keys/nobody"),
                    "Permission denied");
    state_unmount();
}

StateTest(state_access, keeps_out_those_whom_a_mount_below_keeps_out)
{
    require_root();
    mount_new("below", "");
    sh("chmod 755 .; cp -r " SPARK "/aggregate below/test/job; chmod -R a+rX below/test/job");
    sh_fails(1, AS_NOBODY "cat below/test/job/metadata");
    state_mount("-o allow_other below/test/job");
    cr_assert_not(can(AS_NOBODY, "ls", "batch-3"));
    state_unmount();
}
