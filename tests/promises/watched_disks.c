/* Watched directories on disks that fill, stop answering, go away and lose power. */
#include "tests/promises/trial.h"
#include "tests/support/watching.h"

#include <signal.h>
#include <sys/mount.h>

#define BLOCKS "disk/spark/blockmgr-a/0c"

static struct mount *watch_disk(const char *events, const char *options)
{
    disk_new("ext4", 64);
    sh("mkdir -p other " BLOCKS);
    return watch_new("disk/spark", events, text("watch=other,keep=1h,%s", options));
}

static void assert_the_rest_works(void)
{
    sh(WITH_PUT "put other/blockmgr-b/0c/broadcast_0 watched; put mnt/local/file stored");
    sh("ls mnt/broadcast/blockmgr-b; rm -r other/blockmgr-b");
    assert_text(sh("cat mnt/broadcast/blockmgr-b/broadcast_0 mnt/local/file"), "watchedstored");
    sh("rm mnt/broadcast/blockmgr-b/broadcast_0");
}

/* ---- Disks that do not answer, or are full ---- */

MountTest(watched_disks, a_full_one_harms_nothing_else)
{
    watch_disk("fanotify", "");
    sh("echo bytes > " BLOCKS "/rdd_0_0; cat /dev/zero > disk/filler || true");
    assert_the_rest_works();
    assert_text(read_file("mnt/rdd/blockmgr-a/rdd_0_0"), "bytes\n");
}

/* The daemon finds the block only once the disk is frozen, and so waits to link it. */
MountTest(watched_disks, a_frozen_one_harms_nothing_else)
{
    struct mount *mount = watch_disk("fanotify", "");
    mount_pause(mount);
    assert_text(sh(WITH_PUT "put " BLOCKS "/rdd_0_0 frozen; put other/blockmgr-b/0c/rdd_0_0 other;"
                            "trap 'fsfreeze -u disk' EXIT; fsfreeze -f disk; kill -CONT %d;"
                            "put mnt/local/file stored; cat mnt/rdd/*/rdd_0_0 mnt/local/file;"
                            "jq -c '[.watched[].stalled]' mnt/.blockfs/status.json",
                   mount->pid),
                "frozenotherstored[true,false]");
    sh_eventually("jq -e '.watched[0].stalled | not' mnt/.blockfs/status.json");
    watch_await_links("disk", 1);
}

/* The disk is another blockfs, whose daemon is stopped. More readers come than there are threads.
 */
MountTest(watched_disks, a_hung_one_harms_nothing_else)
{
    struct mount *disk = mount_new("disk", "");
    sh("mkdir -p other disk/local/blockmgr-a/0c; cd disk/local/*/0c; touch rdd_0_{1..300}");
    watch_new("disk/local", "inotify", "watch=other,keep=1h");
    mount_pause(disk);
    sh_eventually("jq -e '.watched[0].stalled' mnt/.blockfs/status.json");
    sh("for f in mnt/rdd/blockmgr-a/*; do { { : < $f; } 2> /dev/null || true; echo >> ended; } & "
       "done");
    sh_eventually("(($(wc -l < ended) >= 290))");
    assert_the_rest_works();
    mount_resume(disk);
    sh_eventually("(($(wc -l < ended) == 300)) && cat mnt/rdd/blockmgr-a/rdd_0_{1..300}");
}

/* ---- Disks that go away ---- */

EventsTest(watched_disks, one_can_be_unmounted_and_come_back)
{
    watch_disk(events, "");
    sh("printf bytes > " BLOCKS "/rdd_0_0");
    assert_text(watch_shown(), "rdd/blockmgr-a/rdd_0_0=bytes");
    sh_eventually("umount disk");
    assert_text(watch_shown(), "");
    assert_contains(watch_field("problem"), "cannot be opened");
    assert_the_rest_works();
    sh("mount -o loop memory/image disk; cat mnt/rdd/blockmgr-a/rdd_0_0");
    sh("printf new > " BLOCKS "/rdd_0_1; ls mnt/rdd/*; rm " BLOCKS "/rdd_0_0");
    assert_text(watch_shown(), "rdd/blockmgr-a/rdd_0_0=bytes rdd/blockmgr-a/rdd_0_1=new");
    watch_await_links("disk", 2);
}

MountTest(watched_disks, a_mount_point_that_is_watched_has_its_kept_blocks_when_its_disk_is_back)
{
    disk_new("ext4", 64);
    sh(WITH_PUT "put " BLOCKS "/rdd_0_0 kept");
    struct mount *mount = watch_new("disk", "fanotify", "keep=1h");
    sh("rm " BLOCKS "/rdd_0_0");
    mount_again(mount);
    sh_eventually("umount disk");
    assert_contains(watch_field("problem"), "is not mounted");
    mount_again(mount);
    assert_text(sh("ls -A disk"), "");
    sh("mount -o loop memory/image disk");
    assert_text(watch_shown(), "rdd/blockmgr-a/rdd_0_0=kept");
    assert_text(watch_field("problem"), "null");
}

EventsTest(watched_disks, a_request_sees_a_mount_that_finished_before_it)
{
    require_root();
    sh(WITH_PUT "put spark/blockmgr-a/0c/rdd_0_0 below");
    watch_new("spark", events, "");
    for (int round = 0; round < 5; round++) {
        must(mount("none", "spark", "tmpfs", 0, NULL));
        must_fail(ENOENT, access("mnt/rdd/blockmgr-a/rdd_0_0", F_OK));
        must(umount2("spark", MNT_DETACH));
        must(access("mnt/rdd/blockmgr-a/rdd_0_0", F_OK));
    }
}

/* An unmount syncs the first block. The names and links of the others reach the disk, but no bytes.
 */
MountTest(watched_disks, after_a_power_cut_a_kept_block_is_whole_or_absent)
{
    struct mount *mount = watch_disk("fanotify", "");
    must(write_pattern(BLOCKS "/rdd_0_0", 1, MIB));
    sh("ls mnt/rdd/*; rm " BLOCKS "/rdd_0_0");
    mount_again(mount);
    must(write_pattern(BLOCKS "/rdd_0_1", 2, MIB));
    must(write_pattern(BLOCKS "/rdd_0_2", 3, MIB));
    sh("ls mnt/rdd/*");
    sh("rm " BLOCKS "/rdd_0_1; ls mnt/rdd/*; sync mnt/local");
    mount_pause(mount);
    sh("rm " BLOCKS "/rdd_0_2; sync " BLOCKS " disk/spark/.blockfs-kept/*");
    disk_cut_power();
    must(kill(mount->pid, SIGKILL));
    mount_await(mount);
    sh("umount --lazy mnt");
    disk_mount_again();
    watch_await_links("disk", 3);
    mount_start(mount);
    assert_text(sh("ls mnt/rdd/blockmgr-a"), "rdd_0_0");
    assert_pattern("mnt/rdd/blockmgr-a/rdd_0_0", 1, MIB);
    watch_await_links("disk", 1);
}

/* Each daemon has a mount namespace of its own, and so its own mount of the disk, as in a pod. */
MountTest(watched_disks, a_restarted_container_is_no_power_cut)
{
    require_root();
    require_mounts();
    if (sh_try("{ echo 6.8; uname -r; } | sort -CV").status != 0)
        cr_skip_test("mount ids are reused before Linux 6.8");
    sh(WITH_PUT "put spark/blockmgr-a/0c/rdd_0_0 kept; mkdir mnt");
    const char *mount = "blockfs mount store mnt -o watch=spark,keep=1h,reserve=0";
    assert_text(
        sh("export first='%s; rm -r spark/*; ls mnt/rdd/*;"
           " sync mnt/local; kill -KILL $(jq .pid mnt/.blockfs/status.json)';"
           "export second='%s; cat mnt/rdd/*/*; blockfs umount mnt';"
           "unshare --pid --fork --mount-proc bash -ec '"
           " unshare --mount bash -ec \"$first\"; unshare --mount bash -ec \"$second\"; exit'",
           mount, mount),
        "rdd_0_0\nkept");
}

/* ---- What the daemon does ---- */

/* ext4 gives a new file no place on the disk until something writes it out. */
MountTest(watched_disks, watching_syncs_none_of_them)
{
    struct mount *mount = watch_disk("fanotify", "");
    must(write_pattern(BLOCKS "/rdd_0_0", 1, MIB));
    sh("cat mnt/rdd/*/rdd_0_0 > /dev/null; sync mnt/rdd/*/rdd_0_0 mnt/local");
    mount_stop(mount);
    assert_contains(sh("filefrag -v " BLOCKS "/rdd_0_0"), "delalloc");
}

/* In a user namespace the daemon may mount, but has no right over fanotify or others' files. */
MountTest(watched_disks, a_daemon_without_privileges_uses_inotify)
{
    require_root();
    require_mounts();
    if (sh_try("unshare -Urm true").status != 0)
        cr_skip_test("user namespaces are off here");
    sh(WITH_PUT
       "put spark/blockmgr-a/0c/rdd_0_0 mine; mkdir mnt; install -dm 700 -o 1 spark/closed");
    assert_text(
        sh("unshare -Urm bash -ec 'blockfs mount store mnt -o watch=spark,keep=1h,reserve=0;"
           " trap \"blockfs umount mnt\" EXIT; ls mnt/rdd; rm -r spark/blockmgr-a;"
           " jq -r \".watched[0] | .events, .problem\" mnt/.blockfs/status.json; cat mnt/rdd/*/*'"),
        "blockmgr-a\ninotify\n"
        "some folders are not shown: the daemon's user may not read them\nmine");
}

/* Returns whether the run got as far as that allocation. */
static bool survive_failed_allocation(struct mount *mount, unsigned call)
{
    const char *expected = "rdd/blockmgr-b/rdd_0_1=one";
    sh(WITH_PUT "rm -rf mnt.store/* spark/{*,.blockfs-kept}; put spark/blockmgr-a/0c/rdd_0_0 zero");
    mount->fault = text("fail allocation %u", call);
    if (mount_try_start(mount)) {
        sh_try(WITH_PUT "set +e; cat mnt/rdd/*/*; put spark/blockmgr-b/0c/rdd_0_1 one;"
                        "rm -r spark/blockmgr-a; cat mnt/rdd/*/*");
        must(umount2(mount->point, 0));
        cr_assert(mount_await(mount) <= 1, "'%s' ended the daemon", mount->fault);
    } else {
        cr_assert(mount->status == 1, "'%s' ended the daemon", mount->fault);
        sh(WITH_PUT "rm -r spark/blockmgr-a; put spark/blockmgr-b/0c/rdd_0_1 one");
    }
    const char *log = mount_log(mount);
    cr_assert(!strstr(log, "leaked"), "after '%s': %s", mount->fault, log);
    mount->fault = NULL;
    mount_start(mount);
    const char *shown = watch_shown();
    bool is_kept = strcmp(shown, expected) != 0;
    if (is_kept)
        assert_text(shown, text("rdd/blockmgr-a/rdd_0_0=zero %s", expected));
    mount_stop(mount);
    watch_await_links("spark", is_kept);
    return strstr(log, "fault: struck");
}

MountTest(watched_disks, a_failed_allocation_leaves_no_wrong_block_and_no_link)
{
    memory_new();
    sh("mkdir memory/store; ln -s memory/store mnt.store");
    struct mount *mount = watch_new("spark", "fanotify", "keep=1h");
    mount_stop(mount);
    unsigned stride = rounds(17, 1);
    unsigned call = (unsigned)dice_between(1, stride);
    while (survive_failed_allocation(mount, call))
        call += stride;
    cr_assert(call > stride, "no allocation was made");
}
