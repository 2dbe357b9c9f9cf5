/* Which of a watched directory's files the mount shows, and how. */
#include "tests/support/watching.h"

#include <stdio.h>

#define TEMP "temp_shuffle_00000000-0000-0000-0000-000000000001"

EventsTest(watch_showing, a_request_sees_each_change_that_finished_before_it)
{
    const char *source = "spark/blockmgr-a/0c/rdd_0_0";
    const char *alias = "mnt/rdd/blockmgr-a/rdd_0_0";
    sh("mkdir -p spark/blockmgr-a/0c");
    watch_new("spark", events, "");
    for (int round = 0; round < 30; round++) {
        int fd = start_file(source, text("%d", round));
        assert_text(read_file(alias), text("%d", round));
        write_text(fd, " and more");
        assert_number(stat_of(alias).st_size, stat_of(source).st_size);
        assert_text(read_file(alias), text("%d and more", round));
        must(close(fd));
        must(unlink(source));
        must_fail(ENOENT, access(alias, F_OK));
    }
}

EventsTest(watch_showing, managers_to_16_levels_and_only_their_blocks)
{
    watch_new("spark", events, "");
    sh(WITH_PUT "deep=spark/1/2/3/4/5/6/7/8/9/10/11/12/13/14/15;"
                "put $deep/blockmgr-deep/0c/rdd_0_0 deep; put $deep/16/blockmgr-far/0c/rdd_0_0 no;"
                "cd spark; put blockmgr-a/rdd_0_1 direct; put blockmgr-a/0c/" TEMP " temp;"
                "put blockmgr-a/0c/notes no; put blockmgr-a/other/rdd_0_2 no; put 0c/rdd_0_3 no");
    assert_text(watch_shown(), "rdd/blockmgr-a/rdd_0_1=direct rdd/blockmgr-deep/rdd_0_0=deep "
                               "temp/blockmgr-a/" TEMP "=temp");
    sh("cd spark/blockmgr-a/0c; mv " TEMP " broadcast_1; rm -r ../../1");
    assert_text(watch_shown(),
                "broadcast/blockmgr-a/broadcast_1=temp rdd/blockmgr-a/rdd_0_1=direct");
}

/* So many events on temp blocks make the daemon list their directory, and forget their names. */
EventsTest(watch_showing, temp_blocks_that_come_and_go_in_a_flood)
{
    const char *with_temp =
        "cd spark/blockmgr-a/0c; t=temp_local_00000000-0000-0000-0000-000000000;";
    sh(WITH_PUT "put spark/blockmgr-a/0c/rdd_0_0 stays");
    struct mount *mount = watch_new("spark", events, "");
    sh("%s printf old | tee ${t}001 ${t}002 ${t}003", with_temp);
    assert_text(sh("ls mnt/temp/* | wc -l"), "3");
    mount_pause(mount);
    sh("%s touch $(seq -f $t%%g 100 400); rm $(seq -f $t%%g 100 399) ${t}001;"
       "printf er >> ${t}002; printf new > ${t}400",
       with_temp);
    mount_resume(mount);
    assert_text(sh("cat mnt/temp/*/* mnt/rdd/*/*; ls mnt/temp/* | wc -l"), "olderoldnewstays3");
    assert_text(watch_field("scans"), "1");
}

EventsTest(watch_showing, a_directory_that_is_replaced_or_whose_parent_is)
{
    sh(WITH_PUT "put data/spark/blockmgr-a/0c/rdd_0_0 old");
    watch_new("data/spark", events, "");
    sh("mv data/spark data/former");
    assert_text(watch_shown(), "");
    assert_contains(watch_field("problem"), "No such file");
    sh(WITH_PUT "put data/spark/blockmgr-b/0c/rdd_0_0 new");
    assert_text(watch_shown(), "rdd/blockmgr-b/rdd_0_0=new");
    assert_text(watch_field("problem"), "null");
    sh(WITH_PUT "mv data former; put data/spark/blockmgr-c/0c/rdd_0_0 newer");
    assert_text(watch_shown(), "rdd/blockmgr-c/rdd_0_0=newer");
}

/* The new directory is likely to get the inode number of the old. */
EventsTest(watch_showing, a_directory_that_is_made_again_at_once)
{
    sh("mkdir -p spark");
    struct mount *mount = watch_new("spark", events, "");
    mount_pause(mount);
    sh(WITH_PUT "rmdir spark; put spark/blockmgr-a/0c/rdd_0_0 first");
    mount_resume(mount);
    assert_text(watch_shown(), "rdd/blockmgr-a/rdd_0_0=first");
    mount_pause(mount);
    sh(WITH_PUT "rm -r spark/blockmgr-a/0c; put spark/blockmgr-a/0c/rdd_0_0 second");
    mount_resume(mount);
    assert_text(watch_shown(), "rdd/blockmgr-a/rdd_0_0=second");
}

MountTest(watch_showing, without_events_it_says_so_and_scans_on_a_timer)
{
    watch_new("spark", "none", "");
    assert_text(watch_field("scanned_on_timer"), "true");
    assert_contains(watch_field("problem"), "as events=none asks");
    sh(WITH_PUT "put spark/blockmgr-a/0c/rdd_0_0 late");
    sh_eventually("grep late mnt/rdd/blockmgr-a/rdd_0_0");
}

PathsTest(watch_showing, ranges_and_views_follow_the_source, "")
{
    sh(WITH_PUT "map spark/blockmgr-a/0c");
    mount->options = text("watch=spark,%s", mount->options);
    mount_again(mount);
    assert_text(sh("cd mnt; cat shuffle/blockmgr-a/shuffle_0_0_1"
                   " views/reducers/blockmgr-a/0/0/shuffle_0_0_0"
                   " views/spark/blockmgr-a/0c/shuffle_0_0_0.data"),
                "secondfirstfirstsecond");
    sh("printf FIRSTSECOND > spark/blockmgr-a/0c/shuffle_0_0_0.data");
    assert_text(read_file("mnt/shuffle/blockmgr-a/shuffle_0_0_1"), "SECOND");
    assert_text(read_file("mnt/shuffle/blockmgr-a/shuffle_0_0_0.data"), "FIRSTSECOND");
    sh("rm spark/blockmgr-a/0c/shuffle_0_0_0.index");
    must_fail(ENOENT, access("mnt/shuffle/blockmgr-a/shuffle_0_0_1", F_OK));
}

PathsTest(watch_showing, an_open_file_outlives_its_deletion, "")
{
    sh(WITH_PUT "map spark/blockmgr-a/0c");
    mount->options = text("watch=spark,%s", mount->options);
    mount_again(mount);
    int whole = must(open("mnt/shuffle/blockmgr-a/shuffle_0_0_0.data", O_RDONLY));
    int range = must(open("mnt/shuffle/blockmgr-a/shuffle_0_0_1", O_RDONLY));
    sh("rm -r spark/blockmgr-a");
    assert_text(watch_shown(), "");
    assert_text(read_from_start(whole), "firstsecond");
    assert_text(read_from_start(range), "second");
    must(close(whole));
    must(close(range));
    sh_eventually("held=$(find /proc/%d/fd -lname '*/spark/*'); [[ -z $held ]]", mount->pid);
}

EventsTest(watch_showing, nothing_in_the_directory_can_be_changed_or_is)
{
    static const char *const attempts[] = {"tee -a",
                                           "truncate -s 0",
                                           "rm -f",
                                           "chmod 666",
                                           "chown 1",
                                           "touch",
                                           "setfattr -n user.note -v x",
                                           "ln -t mnt/local",
                                           "setfattr -n user.blockfs.level -v MEMORY_ONLY"};
    const char *describe = "cd spark; stat -c '%n %a %h %s %y %z' . blockmgr-a{,/0c,/0c/rdd_0_0}";
    sh(WITH_PUT "put spark/blockmgr-a/0c/rdd_0_0 bytes");
    const char *before = sh("%s", describe);
    struct mount *mount = watch_new("spark", events, "");
    for (size_t i = 0; i < sizeof attempts / sizeof *attempts; i++)
        cr_assert(sh_try("%s mnt/rdd/blockmgr-a/rdd_0_0", attempts[i]).status != 0, "allowed: %s",
                  attempts[i]);
    sh_fails(1, "touch mnt/rdd/blockmgr-a/rdd_0_1");
    cr_assert(rename("mnt/rdd/blockmgr-a/rdd_0_0", "mnt/rdd/rdd_0_0") < 0);
    assert_text(watch_shown(), "rdd/blockmgr-a/rdd_0_0=bytes");
    mount_stop(mount);
    assert_text(sh("%s", describe), before);
}

/* Each thread that wakes adds to its count of switches. */
static void await_sleep(const struct mount *mount, const char *seconds, int most_awake)
{
    sh_eventually("counts() { grep ^voluntary_ctxt /proc/%d/task/*/status; }; before=$(counts);"
                  "sleep %s; (($(counts | grep -cvxF \"$before\") <= %d))",
                  mount->pid, seconds, most_awake);
}

/* The watcher wakes for each mount on the machine, so only the others can be still for long. */
EventsTest(watch_showing, an_idle_daemon_sleeps)
{
    sh(WITH_PUT "put spark/blockmgr-a/0c/rdd_0_0 bytes");
    struct mount *mount = watch_new("spark", events, "keep=1h");
    assert_text(watch_field("scanned_on_timer"), "false");
    await_sleep(mount, ".7", 1);
    await_sleep(mount, ".08", 0);
}
