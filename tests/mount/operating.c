/* What a service manager, a monitor and a log see of the daemon. */
#include "tests/support/mount.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>

static long long metric(const char *series)
{
    return sh_number("sed 's/mount=\"[^\"]*\",\\?//; s/{}//' mnt/.blockfs/metrics | grep -F '%s ' "
                     "| grep -v '^#' | cut -d ' ' -f 2",
                     series);
}

MountTest(operating, metrics_follow_what_happens)
{
    mount_new("mnt", "memory=1M,keep=1h,disk=8M,reserve=0");
    must(write_pattern("mnt/rdd/rdd_0_0", 0, 600 * KIB));
    must(write_pattern("mnt/rdd/rdd_0_1", 1, 700 * KIB));
    must_fail(EPERM, creat("mnt/rdd/broadcast_0", 0644));
    sh("mkdir -p mnt/local/blockmgr-a/00; cd $_; head -c 4M /dev/zero > rdd_1_0; rm rdd_1_0");
    sh_eventually("grep -q '^blockfs_kept_bytes.* 4194304$' mnt/.blockfs/metrics");
    must(write_pattern("mnt/test/test_a", 1, 4 * MIB));

    assert_number(metric("blockfs_blocks{type=\"rdd\",tier=\"memory\"}"), 1);
    assert_number(metric("blockfs_block_bytes{type=\"rdd\",tier=\"memory\"}"), 700 * KIB);
    assert_number(metric("blockfs_block_bytes{type=\"rdd\",tier=\"disk\"}"), 600 * KIB);
    assert_number(metric("blockfs_spills_total"), 1);
    assert_number(metric("blockfs_evictions_total"), 1);
    assert_number(metric("blockfs_request_errors_total{operation=\"create\"}"), 1);
    assert_number(metric("blockfs_request_errors_total{operation=\"lookup\"}"), 0);
    assert_number(metric("blockfs_request_duration_seconds_count{operation=\"create\"}"), 5);
    assert_number(
        metric("blockfs_request_duration_seconds_bucket{operation=\"create\",le=\"+Inf\"}"), 5);
}

MountTest(operating, a_mount_point_stays_text_in_the_metrics)
{
    mount_new("a\"b\\c\nd\xff", "");
    assert_contains(sh("grep ^blockfs_spills_total a*[^eg]/.blockfs/metrics"),
                    "/a\\\"b\\\\c\\nd\xef\xbf\xbd\"} 0");
}

MountTest(operating, status_names_the_largest_shuffles)
{
    struct mount *mount = mount_new("mnt", "keep=1h");
    const char *largest = "blockfs status --json mnt | jq -r '.shuffles[] | \"\\(.manager) "
                          "\\(.shuffle) \\(.blocks) \\(.bytes)\"'";
    sh("cd mnt/shuffle; printf 123 > shuffle_7_0_0.data; printf 1 > shuffle_7_0_0.index;"
       "printf 12345 > shuffleMerged_app_1_9_0_0.data; printf 1 > shuffle_8_0_0.data; rm "
       "shuffle_8_*;"
       "mkdir -p ../local/blockmgr-a/00; cd $_; printf 123456 > new; mv new shuffle_7_1_0.data;"
       "printf 1 > shuffle_7_2_0.data; rm shuffle_7_2_0.data");
    for (int i = 0; i < 2; i++) {
        mount_again(mount);
        assert_text(sh("%s", largest), "blockmgr-a 7 2 7\ndefault 9 1 5\ndefault 7 2 4");
    }
    sh("truncate -s 100 mnt/shuffle/shuffle_7_0_0.data; rm -r mnt/local/blockmgr-a; rm -rf "
       "mnt/shuffle/{blockmgr-a,*Merged*}");
    assert_text(sh("%s", largest), "default 7 2 101");
    sh("cd mnt/shuffle; touch shuffle_{10..40}_0_0.data");
    assert_number(sh_number("%s | wc -l", largest), 10);
    assert_contains(sh("blockfs status mnt | grep -A1 ^SHUFFLE | tr -s ' '"), "7 2 101B default");
}

MountTest(operating, the_log_leaves_out_repeats_and_counts_them)
{
    struct mount *mount = mount_new("mnt", "");
    for (int i = 0; i < 100; i++)
        must_fail(EPERM, mkdir("mnt/new", 0755));
    for (int i = 0; i < 500; i++)
        must_fail(EPERM, creat(text("mnt/rdd/broadcast_%d", i), 0644));
    mount_stop(mount);
    long long same = sh_number("grep -c '^blockfs: new: the root is fixed' mnt.log");
    long long similar =
        sh_number("grep -c '^blockfs: rdd/broadcast_.*belongs in broadcast/' mnt.log");
    assert_between(same, 5, 10);
    assert_between(similar, 100, 200);
    assert_number(sh_number("awk '/left out/ { n += $5 } END { print n }' mnt.log"),
                  600 - same - similar);
}

static void assert_ready_is_sent(const char *variable, const struct sockaddr_un *address,
                                 size_t size)
{
    int listener = must(socket(AF_UNIX, SOCK_DGRAM, 0));
    must(bind(listener, (const struct sockaddr *)address, (socklen_t)size));
    must(setenv("NOTIFY_SOCKET", variable, 1));
    require_mounts();
    sh("mkdir mnt; blockfs mount -f store mnt &> log &");
    char message[32] = "";
    must(recv(listener, message, sizeof message - 1, 0));
    assert_text(message, "READY=1");
    sh("findmnt mnt; ls mnt/local; blockfs umount mnt");
}

MountTest(operating, systemd_hears_of_the_mount_once_it_serves)
{
    struct sockaddr_un address = {AF_UNIX, "notify"};
    assert_ready_is_sent(scratch_path("notify"), &address, sizeof address);
}

MountTest(operating, systemd_hears_on_an_abstract_socket_too)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const char *variable = text("@blockfs-test-%d", getpid());
    memcpy(address.sun_path + 1, variable + 1, strlen(variable) - 1);
    assert_ready_is_sent(variable, &address,
                         offsetof(struct sockaddr_un, sun_path) + strlen(variable));
}

MountTest(operating, a_mount_serves_although_nobody_hears_that_it_is_ready)
{
    require_mounts();
    must(setenv("NOTIFY_SOCKET", scratch_path("missing"), 1));
    sh("mkdir mnt; : > log; blockfs mount -f store mnt &> log &");
    sh("timeout 10 sh -c 'until grep -q \"that the mount is ready\" log; do sleep 0.05; done'");
    sh("ls mnt/local; blockfs umount mnt");
}

MountTest(operating, takes_the_arguments_that_mount_gives_its_helpers)
{
    require_mounts();
    const char *options =
        "rw,defaults,noauto,nofail,_netdev,x-systemd.requires=a.mount,comment=c,relatime,memory=1M";
    sh("mkdir mnt; ln -s \"$(command -v blockfs)\" mount.fuse.blockfs; ./mount.fuse.blockfs store "
       "mnt -f -o rw; test ! -e store");
    for (const char *const *helper = (const char *[]){"./mount.fuse.blockfs -n", "blockfs", NULL};
         *helper; helper++) {
        sh("%s \"$PWD/store\" mnt -o %s", *helper, options);
        assert_number(sh_number("blockfs status --json mnt | jq .memory_limit"), MIB);
        sh("blockfs umount mnt");
    }
    assert_contains(sh_fails(1, "./mount.fuse.blockfs store mnt -o nonsense"), "nonsense");
    assert_contains(sh_fails(32, "./mount.fuse.blockfs store absent"), "does not exist");
    sh("./mount.fuse.blockfs store mnt -s -o nonsense; blockfs umount mnt");
}

/* The lock stands for a daemon that umount(8) has left to write its blocks out. */
MountTest(operating, a_mount_waits_for_a_daemon_that_is_closing)
{
    struct mount *mount = mount_new("mnt", "");
    mount_stop(mount);
    sh(": > mnt.store/mounted; exec 9< mnt.store; flock 9; sleep 2 &> /dev/null &");
    mount_start(mount);
}

/* The two binds are what a container runtime makes for a volume with HostToContainer. */
MountTest(operating, only_a_bind_of_the_folder_above_sees_the_next_daemon)
{
    require_root();
    require_mounts();
    sh("mkdir host above below; mount -t tmpfs --make-shared none host; mkdir host/mnt;"
       "blockfs mount store host/mnt; echo bytes > host/mnt/local/file; sync host/mnt/local/file;"
       "mount --rbind --make-rslave host above; mount --rbind --make-rslave host/mnt/local below");
    sh("kill -9 $(blockfs status --json host/mnt | jq .pid)");
    sh_eventually("! stat -f host/mnt");
    sh("blockfs mount store host/mnt");
    assert_text(read_file("above/mnt/local/file"), "bytes\n");
    must_fail(ENOTCONN, open("below/file", O_RDONLY));
    sh("blockfs umount host/mnt; umount below above host");
}
