/* What the kernel may cache of a state mount: the requests that this saves, and what stays exact.
 */
#include "tests/mount/state.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/param.h>

#define SPARK "\"$STATES\"/../spark-state/aggregate"
#define STATE "stateStoreSave/default"

enum {
    STATS_IN_A_WALK = 150,
    WALKS = 4
};

static void mount_copy(const char *snapshot, const char *options)
{
    require_mounts();
    sh("cp -r %s job; chmod -R u+w job; mkdir state;"
       "blockfs state mount -f %s job state &>log & echo $! >pid",
       snapshot, options);
    sh_eventually("[[ $(ls state) ]]");
}

/* Each reply is one write. */
static long long count_replies(void)
{
    return sh_number("awk '/^syscw/ { print $2 }' /proc/$(<pid)/io");
}

/* Uses a path often enough for the kernel to cache what it may of it. */
static void walk(const char *path)
{
    for (int i = 0; i < STATS_IN_A_WALK; i++)
        stat_of(path);
}

/* The least of several walks, since a pause on a busy machine lets the kernel's cache expire. */
static long long requests_for_a_stat(const char *path)
{
    long long least = LLONG_MAX;
    for (int i = 0; i < WALKS; i++) {
        long long before = count_replies();
        walk(path);
        long long each = (count_replies() - before) / STATS_IN_A_WALK;
        least = MIN(least, each);
    }
    return least;
}

StateTest(state_requests, a_key_of_a_snapshot_takes_one)
{
    mount_copy(CANONICAL, "");
    assert_number(requests_for_a_stat("state/customers/test/keys/carol"), 1);
    state_unmount();
}

/* Each name in the root takes a GETATTR of the root, and a LOOKUP. */
StateTest(state_requests, a_job_adds_two_for_each_name_in_its_root)
{
    mount_copy(SPARK, "");
    assert_number(requests_for_a_stat("state/batch-3/" STATE "/keys/alice"), 3);
    assert_number(requests_for_a_stat("state/latest/" STATE "/keys/alice"), 5);
    state_unmount();
}

StateTest(state_requests, a_shared_mount_takes_one_for_each_name)
{
    require_root();
    mount_copy(CANONICAL, "-o allow_other");
    assert_number(requests_for_a_stat("state/customers/test/keys/carol"), 4);
    state_unmount();
}

StateTest(state_requests, another_user_sees_no_cached_folder)
{
    static const char *const options[] = {"-o allow_other", "-o allow_root"};
    require_root();
    for (size_t i = 0; i < sizeof options / sizeof *options; i++) {
        mount_copy(CANONICAL, options[i]);
        sh("chmod 755 .; find job -name _metadata -exec chmod 600 {} +");
        walk("state/customers/test");
        assert_contains(sh_fails(1, AS_NOBODY "stat state/customers"), "Permission denied");
        state_unmount();
        sh("rm -r job");
    }
}

StateTest(state_requests, a_removed_batch_is_gone_at_once)
{
    static const char *const names[] = {STATE, STATE "/keys", STATE "/keys/alice",
                                        STATE "/entries.jsonl", STATE "/info.json"};
    mount_copy(SPARK, "");
    int batch = must(open("state/batch-0", O_PATH));
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        walk(text("state/batch-0/%s", names[i]));
        must(rename("job/commits/0", "commit"));
        cr_assert(openat(batch, names[i], O_RDONLY) < 0 && errno == ESTALE, "%s", names[i]);
        must(rename("commit", "job/commits/0"));
    }
    must(close(batch));
    walk("state/batch-0/" STATE);
    must(unlink("job/commits/0"));
    cr_assert(access("state/batch-0", F_OK) < 0 && errno == ENOENT);
    state_unmount();
}

StateTest(state_requests, latest_moves_at_once)
{
    mount_copy(SPARK, "");
    walk("state/latest/" STATE);
    assert_text(sh("mv job/commits/3 commit; mv job/offsets/3 offset;"
                   "readlink state/latest; mv offset job/offsets/3;"
                   "mv commit job/commits/3; readlink state/latest"),
                "batch-2\nbatch-3");
    state_unmount();
}
