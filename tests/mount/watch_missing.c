/* keep= in a watched directory: each finished block is kept or counted, and no other is kept. */
#include "store/disk/worker.h"
#include "tests/support/process.h"
#include "tests/support/watching.h"

#include <signal.h>

#define SUBDIR "spark/blockmgr-a/0c"

static struct mount *watch_empty_manager(const char *events, const char *options)
{
    sh("mkdir -p " SUBDIR);
    return watch_new("spark", events, options);
}

static int start_writing(const char *path, int flags)
{
    int fd = must(open(path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0644));
    assert_number(write(fd, "part", 4), 4);
    return fd;
}

/* The request makes the daemon act on all that has happened. */
static void assert_links(const char *path, long count)
{
    sh("ls mnt/rdd");
    assert_number(stat_of(path).st_nlink, count);
}

/* ---- Blocks that are not finished ---- */

EventsTest(watch_missing, a_block_has_a_link_only_while_nobody_writes_it)
{
    watch_empty_manager(events, "keep=1h");
    for (int round = 0; round < 2; round++) {
        int fd = start_writing(SUBDIR "/rdd_0_0", O_APPEND);
        assert_links(SUBDIR "/rdd_0_0", 1);
        must(close(fd));
        assert_links(SUBDIR "/rdd_0_0", 2);
    }
    sh("rm " SUBDIR "/rdd_0_0");
    assert_text(watch_shown(), "rdd/blockmgr-a/rdd_0_0=partpart");
    assert_text(watch_missed(), "");
}

EventsTest(watch_missing, so_has_one_that_was_open_before_the_mount)
{
    sh("mkdir -p " SUBDIR);
    int fd = start_writing(SUBDIR "/rdd_0_0", 0);
    watch_new("spark", events, "keep=1h");
    assert_links(SUBDIR "/rdd_0_0", 1);
    must(close(fd));
    watch_await_links("spark", 1);
}

EventsTest(watch_missing, a_block_that_is_linked_or_truncated_has_no_writer)
{
    watch_empty_manager(events, "keep=1h");
    sh("echo whole > file; ln file " SUBDIR "/rdd_0_0");
    watch_await_links("spark", 1);
    must(truncate(SUBDIR "/rdd_0_0", 2));
    assert_text(watch_shown(), "rdd/blockmgr-a/rdd_0_0=wh");
    watch_await_links("spark", 1);
}

/* Without CAP_LEASE, the kernel does not tell whether another user's file has a writer. */
MountTest(watch_missing, a_daemon_without_leases_links_no_file_that_was_just_written)
{
    require_root();
    sh("mkdir -p mnt " SUBDIR);
    assert_text(sh("exec 3> " SUBDIR "/rdd_0_0; chown 1 " SUBDIR "/*; touch -d +1sec " SUBDIR "/*;"
                   "setpriv --bounding-set=-lease blockfs mount store mnt"
                   " -o watch=spark,keep=1h,reserve=0 3>&-; trap 'blockfs umount mnt' EXIT;"
                   "stat -c %%h " SUBDIR "/*; exec 3>&-; ls mnt/rdd; stat -c %%h " SUBDIR "/*"),
                "1\nblockmgr-a\n2");
}

MountTest(watch_missing, and_so_it_is_on_a_timer)
{
    watch_empty_manager("none", "keep=1h");
    int fd = start_writing(SUBDIR "/rdd_0_0", 0);
    sh_eventually("test -e mnt/rdd/blockmgr-a/rdd_0_0");
    assert_links(SUBDIR "/rdd_0_0", 1);
    must(close(fd));
    watch_await_links("spark", 1);
}

/*
 * As Spark does when a task fails while it caches a partition. A busy machine can hold the test up
 * between the two calls, and such a round proves nothing.
 */
static bool fail_task(const char *path)
{
    int fd = start_writing(path, 0);
    assert_links(path, 1);
    int64_t start_ms = monotonic_ms();
    must(close(fd));
    usleep(2000);
    must(unlink(path));
    return monotonic_ms() - start_ms < 8;
}

EventsTest(watch_missing, a_block_that_is_closed_and_deleted_at_once_is_not_kept_under_requests)
{
    watch_empty_manager(events, "keep=1h");
    pid_t asker = must(fork());
    while (asker == 0 && access("mnt/rdd", F_OK) == 0)
        (void)!access("mnt/rdd/blockmgr-none", F_OK);
    if (asker == 0)
        _exit(0);
    for (int round = 0, shown = 0; shown < 10; round++) {
        if (!fail_task(text(SUBDIR "/rdd_0_%d", round)))
            continue;
        must_fail(ENOENT, access(text("mnt/rdd/blockmgr-a/rdd_0_%d", round), F_OK));
        shown++;
    }
    must(kill(asker, SIGKILL));
    process_wait(asker);
    assert_contains(watch_missed(), "unfinished=1");
}

EventsTest(watch_missing, a_block_whose_executor_is_killed_while_writing_it_is_not_kept)
{
    struct mount *mount = watch_new("spark", events, "keep=1h");
    pid_t executor =
        executor_start("mkdir -p " SUBDIR "; ls mnt/rdd; printf whole > " SUBDIR "/rdd_0_0;"
                       "exec 4> " SUBDIR "/rdd_0_1; printf part >&4");
    sh_eventually("test -s mnt/rdd/blockmgr-a/rdd_0_1 && grep '\"alive\":true' mnt/.blockfs/*json");
    mount_pause(mount);
    must(kill(executor, SIGKILL));
    process_wait(executor);
    mount_resume(mount);
    assert_links(SUBDIR "/rdd_0_1", 1);
    mount_again(mount);
    sh("rm -r spark/blockmgr-a");
    assert_text(watch_shown(), "rdd/blockmgr-a/rdd_0_0=whole");
    assert_text(watch_missed(), "writer_died=1");
}

/* ---- Finished blocks ---- */

static void write_in_a_child(int fd)
{
    pid_t child = must(fork());
    if (child == 0)
        _exit(write(fd, "more", 4) != 4);
    process_wait(child);
}

/* Some shells open and close the file of a redirection themselves, while the command writes it. */
EventsTest(watch_missing, a_block_that_one_process_closes_and_another_writes_is_kept_once_closed)
{
    struct mount *mount = watch_empty_manager(events, "keep=1h");
    mount_pause(mount);
    int finished = start_writing(SUBDIR "/rdd_0_0", 0);
    write_in_a_child(finished);
    must(close(finished));
    must(close(start_writing(SUBDIR "/rdd_0_1", 0)));
    int reopened = must(open(SUBDIR "/rdd_0_1", O_WRONLY | O_APPEND | O_CLOEXEC));
    write_in_a_child(reopened);
    mount_resume(mount);
    watch_await_links("spark", 1);
    sh("ls mnt/rdd; rm -r spark/blockmgr-a");
    assert_text(watch_shown(), "rdd/blockmgr-a/rdd_0_0=partmore");
    assert_text(watch_missed(), "unfinished=1");
    must(close(reopened));
}

/* These two make no request, since one would make the daemon hurry. */
EventsTest(watch_missing, a_block_that_is_found_with_its_new_folder_gets_its_link)
{
    struct mount *mount = watch_new("spark", events, "keep=1h");
    mount_pause(mount);
    sh(WITH_PUT "put " SUBDIR "/rdd_0_0 zero");
    mount_resume(mount);
    watch_await_links("spark", 1);
}

EventsTest(watch_missing, blocks_get_their_links_during_a_flood_of_temp_blocks)
{
    watch_empty_manager(events, "keep=1h");
    for (int block = 0; block < 10; block++) {
        const char *path = text(SUBDIR "/rdd_0_%d", block);
        must(close(start_writing(path, 0)));
        for (int floods = 0; stat_of(path).st_nlink < 2; floods++) {
            cr_assert(floods < 10000, "%s gets no link", path);
            flood_with_temps(SUBDIR, 100);
        }
        must(unlink(path));
    }
    assert_text(watch_field("kept_blocks"), "10");
}

EventsTest(watch_missing, blocks_that_went_before_they_could_be_linked_are_counted)
{
    sh("mkdir -p spark/blockmgr-b/0c");
    struct mount *mount = watch_empty_manager(events, "keep=1h");
    mount_pause(mount);
    sh("cd spark; touch rdd_0_0 blockmgr-{a,b}/0c/{rdd_0_0,notes}; rm -r rdd_0_0 blockmgr-a/0c/* "
       "blockmgr-b; cd blockmgr-a/0c; touch x; mv x shuffle_0_0_0.data; rm shuffle_0_0_0.data");
    mount_resume(mount);
    assert_text(watch_missed(), "too_soon=3");
    assert_text(watch_field("missed"), "3");
    assert_text(watch_field("gaps"), "0");
    assert_contains(sh("blockfs status mnt"), "0 kept (0B), 3 missed (3 too_soon)\n");
}

EventsTest(watch_missing, they_are_counted_up_to_an_overflow_which_counts_as_a_gap)
{
    struct mount *mount = watch_empty_manager(events, "keep=1h");
    mount_pause(mount);
    sh("touch " SUBDIR "/rdd_0_{0,1}; rm " SUBDIR "/rdd_0_0");
    overflow_events("spark");
    mount_resume(mount);
    assert_text(watch_missed(), "too_soon=1");
    assert_text(watch_field("gaps"), "1");
}

EventsTest(watch_missing, a_manager_that_came_and_went_unseen_counts_as_a_gap)
{
    struct mount *mount = watch_new("spark", events, "keep=1h");
    mount_pause(mount);
    sh(WITH_PUT "put " SUBDIR "/rdd_0_0 brief; put spark/other/file x; rm -r spark/{b,o}*");
    mount_resume(mount);
    assert_text(watch_field("gaps"), "1");
}

EventsTest(watch_missing, so_does_a_new_folder_that_a_stopped_daemon_did_not_mark)
{
    struct mount *mount = watch_empty_manager(events, "keep=1h");
    mount_pause(mount);
    sh(WITH_PUT "put spark/blockmgr-a/0d/rdd_0_0 brief; rm spark/*/0d/*; sleep 0.6");
    mount_resume(mount);
    assert_text(watch_field("gaps"), "1");
}

MountTest(watch_missing, and_a_folder_that_has_changed_between_two_scans_on_a_timer)
{
    struct mount *mount = watch_empty_manager("none", "keep=1h");
    assert_text(watch_field("gaps"), "0");
    mount_pause(mount);
    sh("touch " SUBDIR "/rdd_0_0; rm " SUBDIR "/rdd_0_0");
    mount_resume(mount);
    sh_eventually("jq -e '.watched[0].gaps == 1' mnt/.blockfs/status.json");
}

EventsTest(watch_missing, a_block_without_a_link_that_moves_is_not_missed)
{
    watch_empty_manager(events, "keep=1h");
    int fd = start_writing(SUBDIR "/rdd_0_0", 0);
    sh("ls mnt/rdd; mv " SUBDIR "/rdd_0_0 .");
    assert_text(watch_missed(), "");
    must(close(fd));
}

MountTest(watch_missing, the_counts_outlast_the_mount_and_include_what_went_meanwhile)
{
    struct mount *mount = watch_empty_manager("inotify", "keep=1h");
    mount_pause(mount);
    sh("touch " SUBDIR "/rdd_0_{0,1}; rm " SUBDIR "/rdd_0_0");
    mount_resume(mount);
    mount_stop(mount);
    sh("rm " SUBDIR "/rdd_0_1");
    mount_start(mount);
    assert_text(watch_missed(), "no_daemon=1 too_soon=1");
    assert_text(watch_field("gaps"), "0");
    sh("sync mnt/local");
    mount_crash(mount);
    mount_start(mount);
    assert_text(watch_missed(), "no_daemon=1 too_soon=1");
    assert_text(watch_field("gaps"), "1");
}

EventsTest(watch_missing, a_block_that_is_deleted_just_before_the_daemon_ends_is_kept)
{
    struct mount *mount = watch_empty_manager(events, "keep=1h");
    sh("touch " SUBDIR "/rdd_0_0; ls mnt/rdd");
    mount_pause(mount);
    must(unlink(SUBDIR "/rdd_0_0"));
    must(kill(mount->pid, SIGTERM));
    mount_resume(mount);
    assert_number(mount_await(mount), 0);
    mount_start(mount);
    assert_text(watch_field("kept_blocks"), "1");
}

/* ---- The daemon's own limits ---- */

MountTest(watch_missing, kept_blocks_give_way_to_live_ones_under_nr_inodes)
{
    watch_empty_manager("inotify", "keep=1h,nr_inodes=100");
    for (int rdd = 0; rdd < 3; rdd++) {
        sh("touch " SUBDIR "/rdd_%d_{1..40}", rdd);
        assert_number(sh_number("ls mnt/rdd/blockmgr-a/rdd_%d_* | wc -l", rdd), 40);
        sh("rm " SUBDIR "/*");
    }
    assert_text(sh("ls mnt/rdd/blockmgr-a | cut -d_ -f2 | uniq -c | xargs"), "40 1 40 2");
    assert_text(watch_field("evictions"), "40");
    assert_text(watch_field("problem"), "null");
}
