/* keep= in a watched directory: the hard links by which blocks outlast their deletion. */
#include "tests/support/watching.h"

#define TWO_BLOCKS \
    WITH_PUT "put spark/blockmgr-a/0c/rdd_0_0 zero; put spark/blockmgr-a/0c/rdd_0_1 one;"
#define BOTH_SHOWN "rdd/blockmgr-a/rdd_0_0=zero rdd/blockmgr-a/rdd_0_1=one"

/* rdd_0_0 is kept, and rdd_0_1 is live. */
static struct mount *keep_one_of_two(const char *events, const char *options)
{
    sh(TWO_BLOCKS);
    struct mount *mount = watch_new("spark", events, options);
    sh("rm spark/blockmgr-a/0c/rdd_0_0");
    assert_text(watch_field("kept_blocks"), "1");
    return mount;
}

EventsTest(watch_keeping, only_the_links_of_kept_blocks_outlast_the_mount)
{
    struct mount *mount = keep_one_of_two(events, "keep=1h");
    sh("echo > spark/blockmgr-a/0c/temp_local_00000000-0000-0000-0000-000000000001; ls mnt/temp/*");
    assert_text(sh("stat -c %%h spark/blockmgr-a/0c/*; rm spark/*/0c/temp_*"), "2\n1");
    assert_number(stat_of("spark/.blockfs-kept").st_mode, S_IFDIR | 0700);
    mount_stop(mount);
    assert_text(sh("cat spark/.blockfs-kept/*/*"), "zero");
    mount_start(mount);
    assert_text(watch_shown(), BOTH_SHOWN);
    sh("rm mnt/rdd/blockmgr-a/rdd_0_0");
    watch_await_links("spark", 1);
    mount_stop(mount);
    assert_text(sh("ls -A spark"), "blockmgr-a");
}

EventsTest(watch_keeping, after_a_kill_the_links_are_sorted_out)
{
    struct mount *mount = keep_one_of_two(events, "keep=1h");
    sh("sync mnt/local");
    mount_crash(mount);
    sh("cd spark; printf ' more' >> blockmgr-a/0c/rdd_0_1; rm -r blockmgr-a;"
       "cd .blockfs-kept/*; echo stray > $(printf %%032d 99999)");
    mount_start(mount);
    assert_text(watch_shown(), BOTH_SHOWN " more");
    assert_text(watch_field("kept_blocks"), "2");
    watch_await_links("spark", 2);
}

MountTest(watch_keeping, a_block_deleted_between_two_mounts_is_gone)
{
    struct mount *mount = keep_one_of_two("inotify", "keep=1h");
    mount_stop(mount);
    sh("rm -r spark/blockmgr-a");
    mount_start(mount);
    assert_text(watch_shown(), "rdd/blockmgr-a/rdd_0_0=zero");
}

EventsTest(watch_keeping, a_moved_block_is_not_kept_even_if_its_folder_is_then_deleted)
{
    sh(TWO_BLOCKS "put spark/blockmgr-b/0c/rdd_0_2 two");
    struct mount *mount = watch_new("spark", events, "keep=1h");
    mount_pause(mount);
    sh("mv spark/blockmgr-a/0c/rdd_0_0 spark/blockmgr-b .; rm -r spark/blockmgr-a");
    mount_resume(mount);
    assert_text(watch_shown(), "rdd/blockmgr-a/rdd_0_1=one");
    watch_await_links("spark", 1);
}

EventsTest(watch_keeping, a_deleted_block_is_kept_though_it_has_another_link)
{
    sh(TWO_BLOCKS "ln spark/blockmgr-a/0c/rdd_0_0 .");
    struct mount *mount = watch_new("spark", events, "keep=1h");
    mount_pause(mount);
    sh("rm -r spark/blockmgr-a");
    mount_resume(mount);
    assert_text(watch_shown(), BOTH_SHOWN);
}

MountTest(watch_keeping, an_expired_block_loses_its_link)
{
    sh(TWO_BLOCKS);
    watch_new("spark", "inotify", "keep=1s");
    sh("rm spark/blockmgr-a/0c/rdd_0_0");
    watch_await_links("spark", 1);
    assert_text(watch_shown(), "rdd/blockmgr-a/rdd_0_1=one");
}

EventsTest(watch_keeping, links_that_someone_takes_drop_kept_blocks_and_are_made_again_for_live)
{
    struct mount *mount = keep_one_of_two(events, "keep=1h");
    mount_pause(mount);
    sh("rm spark/.blockfs-kept/*/*");
    mount_resume(mount);
    assert_text(watch_shown(), "rdd/blockmgr-a/rdd_0_1=one");
    mount_pause(mount);
    sh("rm -r spark/.blockfs-kept");
    mount_resume(mount);
    assert_text(watch_field("kept_blocks"), "0");
    sh("rm -r spark/blockmgr-a");
    assert_text(watch_shown(), "rdd/blockmgr-a/rdd_0_1=one");
    watch_await_links("spark", 1);
}

EventsTest(watch_keeping, an_overflow_loses_no_kept_block)
{
    struct mount *mount = keep_one_of_two(events, "keep=1h");
    mount_pause(mount);
    overflow_events("spark");
    sh("rm -r spark/blockmgr-a");
    mount_resume(mount);
    assert_text(watch_shown(), BOTH_SHOWN);
    watch_await_links("spark", 2);
}

MountTest(watch_keeping, a_later_mount_without_watch_shows_only_the_kept)
{
    struct mount *mount = keep_one_of_two("inotify", "keep=1h");
    sh("sync mnt/local");
    mount_crash(mount);
    mount->options = "keep=1h,reserve=0";
    mount_start(mount);
    assert_text(watch_shown(), "rdd/blockmgr-a/rdd_0_0=zero");
    assert_text(watch_field("watching"), "false");
    watch_await_links("spark", 1);
    sh("rm mnt/rdd/blockmgr-a/rdd_0_0");
    mount_again(mount);
    assert_text(watch_field("path"), "null");
    assert_text(sh("ls -A spark"), "blockmgr-a");
}

MountTest(watch_keeping, a_folder_of_links_that_is_not_private_turns_only_keeping_off)
{
    static const char *const makers[] = {"ln -s ../elsewhere", "mkdir -m 755", "touch", "mkfifo",
                                         "install -d -m 700 -o 65534"};
    require_root();
    sh("mkdir -m 700 elsewhere");
    struct mount *mount = watch_new("spark", "fanotify", "keep=1h");
    for (size_t i = 0; i < sizeof makers / sizeof *makers; i++) {
        mount_stop(mount);
        sh(TWO_BLOCKS "rm -df spark/.blockfs-kept; %s spark/.blockfs-kept", makers[i]);
        mount_start(mount);
        assert_contains(watch_field("keep_problem"), "not a directory of mode 0700");
        sh("rm spark/blockmgr-a/0c/rdd_0_0");
        assert_text(watch_shown(), "rdd/blockmgr-a/rdd_0_1=one");
        assert_text(sh("find elsewhere spark/.blockfs-kept -mindepth 1"), "");
    }
    sh("rmdir spark/.blockfs-kept");
    assert_text(watch_field("keep_problem"), "null");
    watch_await_links("spark", 1);
}
