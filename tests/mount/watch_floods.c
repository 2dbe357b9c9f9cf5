/* Directories that are muted for a flood of temp blocks. Only fanotify can do that. */
#include "tests/support/watching.h"

#include <signal.h>

#define SUBDIR "spark/blockmgr-a/0c"
#define IN_SUBDIR "cd " SUBDIR ";"
#define TEMP "temp_local_00000000-0000-0000-0000-000000000001"

static void flood(void)
{
    flood_with_temps(SUBDIR, 100);
}

static struct mount *watch_two_blocks(const char *options)
{
    sh(WITH_PUT "put " SUBDIR "/rdd_0_0 zero; put " SUBDIR "/rdd_0_1 one");
    return watch_new("spark", "fanotify", options);
}

static void assert_unreported_changes_show(const struct mount *mount)
{
    mount_pause_muted(mount, flood);
    sh(IN_SUBDIR "rm rdd_0_0; printf ' more' >> rdd_0_1; printf two > rdd_0_2; printf t > " TEMP);
    mount_resume(mount);
    assert_text(watch_shown(), "rdd/blockmgr-a/rdd_0_1=one more rdd/blockmgr-a/rdd_0_2=two "
                               "temp/blockmgr-a/" TEMP "=t");
    assert_text(watch_field("scans"), "1");
    assert_number(mount_count_muted(mount), 0);
}

MountTest(watch_floods, what_happens_unreported_is_found_without_a_scan)
{
    assert_unreported_changes_show(watch_two_blocks(""));
}

/* FAN_EVENT_ON_CHILD is 0x8000000, and writes are 0xa. */
static void assert_some_muted_mark_has(const struct mount *mount, void (*make_temps)(void),
                                       const char *masks)
{
    mount_pause_muted(mount, make_temps);
    sh("grep -E ' %s ' /proc/%d/fdinfo/*", masks, mount->pid);
    mount_resume(mount);
}

MountTest(watch_floods, and_so_it_is_where_the_kernel_has_cached_many_absent_names)
{
    char path[64];
    sh("mkdir -p " SUBDIR);
    for (int i = 0; i < 200000; i++) {
        snprintf(path, sizeof path, SUBDIR "/%d", i);
        if (access(path, F_OK) == 0)
            cr_assert_fail("%s exists", path);
    }
    struct mount *mount = watch_two_blocks("");
    assert_unreported_changes_show(mount);
    assert_some_muted_mark_has(mount, flood, "mask:480003ce ignored_mask:[0-9a-f]*30a");
}

/* One folder alone could be slow to mark by chance. */
static void flood_three(void)
{
    flood_with_temps("spark/blockmgr-a/0a", 100);
    flood_with_temps("spark/blockmgr-a/0b", 100);
    flood();
}

MountTest(watch_floods, a_new_folder_is_muted_by_not_asking_for_its_files_events)
{
    sh("mkdir -p spark/blockmgr-a/0{a,b}");
    assert_some_muted_mark_has(watch_two_blocks(""), flood_three, "mask:400003ce ignored_mask:300");
}

MountTest(watch_floods, rights_that_change_unreported_hold_for_live_and_kept_blocks)
{
    struct mount *mount = watch_two_blocks("keep=1h");
    mount_pause_muted(mount, flood);
    sh(IN_SUBDIR "chmod 600 rdd_0_0 rdd_0_1; rm rdd_0_1");
    mount_resume(mount);
    assert_text(sh("stat --printf %%A mnt/rdd/blockmgr-a/*"), "-rw--------rw-------");
    sh(IN_SUBDIR "chmod 640 rdd_0_0");
    assert_text(sh("stat --printf %%A mnt/rdd/blockmgr-a/rdd_0_0"), "-rw-r-----");
}

MountTest(watch_floods, a_file_that_was_opened_unreported_reports_its_later_writes)
{
    struct mount *mount = watch_two_blocks("");
    mount_pause_muted(mount, flood);
    int fd = must(open(SUBDIR "/rdd_0_2", O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
    mount_resume(mount);
    for (off_t size = 1; size <= 3; size++) {
        assert_number(write(fd, "x", 1), 1);
        assert_number(stat_of("mnt/rdd/blockmgr-a/rdd_0_2").st_size, size);
    }
    must(close(fd));
}

/* No shell is started, so that the request comes before the muting would end by itself. */
MountTest(watch_floods, a_request_does_not_get_the_state_from_before_the_flood)
{
    struct mount *mount = watch_two_blocks("");
    for (off_t size = 1; size <= 3; size++) {
        mount_pause_muted(mount, flood);
        mount_resume(mount);
        usleep(20000);
        must(truncate(SUBDIR "/rdd_0_0", size));
        assert_number(stat_of("mnt/rdd/blockmgr-a/rdd_0_0").st_size, size);
    }
}

MountTest(watch_floods, muting_ends_by_itself_and_new_blocks_get_their_links)
{
    struct mount *mount = watch_two_blocks("keep=1h");
    mount_pause_muted(mount, flood);
    sh(IN_SUBDIR "printf two > rdd_0_2");
    mount_resume(mount);
    watch_await_links("spark", 3);
    assert_number(mount_count_muted(mount), 0);
}

/* Each block has a further link, as from another store, so its count of links tells nothing. */
MountTest(watch_floods, a_deleted_block_is_kept_and_a_moved_one_is_not)
{
    struct mount *mount = watch_two_blocks("keep=1h");
    sh("mkdir other; ln " SUBDIR "/* other");
    mount_pause_muted(mount, flood);
    sh("rm " SUBDIR "/rdd_0_0; mv " SUBDIR "/rdd_0_1 .");
    mount_resume(mount);
    assert_text(watch_shown(), "rdd/blockmgr-a/rdd_0_0=zero");
}

MountTest(watch_floods, and_so_it_is_when_their_manager_is_deleted)
{
    struct mount *mount = watch_two_blocks("keep=1h");
    sh("mkdir other; ln " SUBDIR "/* other");
    mount_pause_muted(mount, flood);
    sh("mv " SUBDIR "/rdd_0_1 .; rm -r spark/blockmgr-a");
    mount_resume(mount);
    assert_text(watch_shown(), "rdd/blockmgr-a/rdd_0_0=zero");
}

MountTest(watch_floods, a_map_that_is_committed_and_deleted_before_its_link_is_counted)
{
    struct mount *mount = watch_two_blocks("keep=1h");
    mount_pause_muted(mount, flood);
    sh(IN_SUBDIR "touch " TEMP "; mv " TEMP " shuffle_0_0_0.data; rm shuffle_0_0_0.data");
    mount_resume(mount);
    assert_text(watch_field("missed"), "1");
}

MountTest(watch_floods, a_block_that_is_deleted_just_before_the_daemon_ends_is_kept)
{
    struct mount *mount = watch_two_blocks("keep=1h");
    mount_pause_muted(mount, flood);
    must(unlink(SUBDIR "/rdd_0_0"));
    must(kill(mount->pid, SIGTERM));
    mount_resume(mount);
    assert_number(mount_await(mount), 0);
    mount_start(mount);
    assert_text(watch_field("kept_blocks"), "1");
}

MountTest(watch_floods, a_folder_that_is_made_in_a_muted_one_is_found)
{
    struct mount *mount = watch_two_blocks("");
    mount_pause_muted(mount, flood);
    sh(WITH_PUT "put " SUBDIR "/blockmgr-b/0c/rdd_1_0 inner");
    mount_resume(mount);
    assert_text(sh("cat mnt/rdd/blockmgr-b/*"), "inner");
}

MountTest(watch_floods, a_folder_that_moves_while_muted_gives_events_again)
{
    struct mount *mount = watch_two_blocks("");
    mount_pause_muted(mount, flood);
    sh("mv spark/blockmgr-a away");
    mount_resume(mount);
    assert_text(watch_shown(), "");
    sh("mv away spark/blockmgr-b; ls mnt/rdd; rm spark/blockmgr-b/0c/rdd_0_0");
    assert_text(watch_shown(), "rdd/blockmgr-b/rdd_0_1=one");
}
