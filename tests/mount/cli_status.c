#include "tests/mount/cli_rows.h"
#include "tests/support/mount.h"

#include <signal.h>

MountTest(cli_status, prints_one_object_from_any_path_on_the_mount)
{
    struct mount *mount = mount_new("a, b é", "memory=1M");
    write_file("a, b é/rdd/rdd_0_0", "abc");
    const char *expected = text("%d 1048576 1", mount->pid);
    const char *fields = "pid memory_limit blocks";
    assert_text(fields_of(sh("blockfs status --json 'a, b é/'"), fields), expected);
    assert_text(fields_of(sh("cd a,*é/rdd; blockfs status --json ."), fields), expected);
    assert_text(fields_of(sh("ln -s a,*é link; blockfs status --json link"), fields), expected);
}

MountTest(cli_status, says_which_data_path_is_in_use_and_why)
{
    mount_new("mnt", "nopassthrough,memory=64M,disk=1G");
    const char *screen = sh("blockfs status mnt");
    const char *reason = fields_of(sh("blockfs status --json mnt"), "data_path_reason");
    assert_contains(reason, "nopassthrough");
    assert_contains(screen, text("plain I/O: %s", reason));
    assert_contains(screen, "0B of 64M used");
    assert_contains(screen, "of 1.0G used");
}

MountTest(cli_status, fits_one_screen_with_the_largest_managers_first)
{
    mount_new("mnt", "");
    sh("cd mnt; touch rdd/rdd_0_0 shuffle/shuffle_0_0_0.data broadcast/broadcast_0 "
       "taskresult/taskresult_0 stream/input-0-0 other/cache_a_b "
       "temp/temp_local_9b48c03e-abf7-48d3-a354-a366f17079e5");
    sh("for i in {1..30}; do mkdir mnt/test/m$i; "
       "head -c $((i * 8192)) /dev/zero > mnt/test/m$i/test_x; done");
    sh_eventually("blockfs status mnt | grep -A1 ^MANAGER | grep '^m30 '");
    assert_number(sh_number("blockfs status mnt | wc -l"), 22);
    sh("rm mnt/{rdd,broadcast,taskresult,stream}/*");
    assert_text(sh("blockfs status mnt | grep -o '^m[0-9]* ' | xargs"), "m30 m29 m28 m27 m26");
    assert_contains(sh("blockfs status mnt"), "and 26 more");
    assert_number(sh_number("blockfs status mnt | wc -l"), 22);
}

MountTest(cli_status, shows_three_applications_on_a_crowded_screen)
{
    sh("mkdir w{1..6}");
    mount_new("mnt", "watch=w1,watch=w2,watch=w3,watch=w4,watch=w5,watch=w6");
    sh("cd mnt; for a in a b c; do mkdir rdd/$a; setfattr -n user.blockfs.app -v app-$a rdd/$a;"
       "touch rdd/$a/rdd_0_0; done; touch broadcast/broadcast_0 test/test_a");
    assert_text(sh("blockfs status mnt | grep -o '^app-.' | sort | xargs"), "app-a app-b app-c");
}

MountTest(cli_status, is_not_fooled_by_a_copy_of_the_status_file)
{
    sh("mkdir -p copy/.blockfs; echo '{}' > copy/.blockfs/status.json");
    assert_contains(sh_fails(1, "blockfs status copy"), "copy is not on a blockfs mount");
    assert_contains(sh_fails(1, "blockfs status missing"), "missing: No such file");
}

MountTest(cli_status, recognizes_a_dead_mount)
{
    struct mount *mount = mount_new("mnt", "");
    mount_signal(mount, SIGKILL);
    assert_contains(sh_fails(1, "blockfs status mnt"), "daemon is gone");
    assert_contains(sh_fails(1, "blockfs import \"$SAMPLES/lz4\" mnt/"), "daemon is gone");
    mount_start(mount);
    assert_contains(sh("blockfs status mnt"), text("pid %d", mount->pid));
}
