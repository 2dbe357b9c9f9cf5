/* Each mount option is honoured, or refused with the reason. */
#include "tests/mount/state.h"

#include <signal.h>

MountTest(mount_options, auto_unmount_clears_the_mount_of_a_killed_daemon)
{
    struct mount *mount = mount_new("mnt", "auto_unmount");
    sh("echo bytes > mnt/local/file");
    mount_again(mount);
    assert_text(read_file("mnt/local/file"), "bytes\n");
    mount_signal(mount, SIGKILL);
    sh_eventually("! grep -F \" $PWD/mnt \" /proc/self/mountinfo");
}

MountTest(mount_options, auto_unmount_leaves_a_successor_alone)
{
    require_root();
    struct mount *mount = mount_new("mnt", "auto_unmount");
    long long watcher =
        sh_number("grep -ls '^PPid:.%d$' /proc/[1-9]*/status | cut -d / -f 3 || true", mount->pid);
    int fd = start_file("mnt/local/file", "keeps the daemon");
    sh("umount --lazy mnt; blockfs mount mnt.store2 mnt");
    mount_signal(mount, SIGKILL);
    close(fd);
    sh_eventually("! grep -s '^State:.[^Z]' /proc/%lld/status", watcher);
    sh("blockfs umount mnt");
}

MountTest(mount_options, a_state_mount_takes_the_same_options)
{
    require_mounts();
    state_begin();
    sh("mkdir state");
    assert_contains(sh_fails(2, "blockfs state mount " CANONICAL " state -o memory=1G"),
                    "for a store");
    assert_contains(sh_fails(2, "blockfs state mount " CANONICAL " state -o uid=1"), "chown");
    sh("blockfs state mount -f " CANONICAL
       " state -o nofail -o auto_unmount &> log & echo $! >pid");
    sh_eventually("[[ $(ls state) ]]");
    sh("kill -9 $(<pid)");
    sh_eventually("! grep -F \" $PWD/state \" /proc/self/mountinfo");
}

MountTest(mount_options, mkdir_makes_what_is_missing_and_clears_a_dead_mount)
{
    require_mounts();
    assert_contains(sh_fails(2, "blockfs mount a/b/store c/d/mnt"), "-o mkdir");
    assert_contains(sh_fails(2, "blockfs mount a/b/store ."), "-o mkdir");
    assert_contains(sh_fails(2, "blockfs mount a/b/store a/./b/ -o mkdir"), "inside");
    assert_contains(sh_fails(2, "touch file; blockfs mount a/store file/mnt -o mkdir"), "file/mnt");
    assert_text(sh("ls"), "file");

    const char *start = "blockfs mount a/b//store/ c/d/mnt/ -o mkdir";
    sh("%s; echo bytes > c/d/mnt/local/file; sync c/d/mnt/local/file", start);
    assert_text(sh("stat -c %%a a/b a/b/store c/d"), "755\n700\n755");
    sh("kill -9 $(blockfs status --json c/d/mnt | jq .pid); %s", start);
    assert_text(sh("cat c/d/mnt/local/file; blockfs umount c/d/mnt"), "bytes");
    assert_contains(sh_fails(2, "blockfs mount new a/b/store -o mkdir"), "swapped");
    sh("mkdir empty; blockfs mount empty new -o mkdir; blockfs umount new");
}

MountTest(mount_options, nr_inodes_limits_the_files)
{
    struct mount *mount = mount_new("mnt", "nr_inodes=100");
    assert_contains(sh_fails(1, "touch mnt/local/{1..101}"), "No space left");
    assert_between(sh_number("ls mnt/local | wc -l"), 80, 100);
    mount->options = "nr_inodes=1k";
    mount_again(mount);
    assert_number(sh_number("stat -f -c %%c mnt"), 1024);
    mount->options = "nr_inodes=0";
    mount_again(mount);
    sh("touch mnt/local/{1..101}");
}

static const char *flags(void)
{
    return sh("findmnt -no VFS-OPTIONS mnt");
}

MountTest(mount_options, a_remount_changes_the_flags_that_it_names)
{
    require_root();
    mount_new("mnt", "noexec");
    int fd = start_file("mnt/local/file", "bytes");
    assert_contains(sh_fails(1, "blockfs mount mnt.store mnt -o remount,ro"),
                    text("process %d (", getpid()));
    must(close(fd));
    sh("blockfs mount mnt.store mnt -o ro,remount,dev");
    assert_text(flags(), "ro,nosuid,noexec,relatime");
    must_fail(EROFS, open("mnt/local/file", O_WRONLY));
    sh("blockfs mount mnt.store mnt -o remount,rw; echo more >> mnt/local/file");
    assert_contains(sh_fails(1, "blockfs mount other mnt -o remount"), "its store is");
    assert_contains(sh_fails(1, "blockfs mount mnt.store . -o remount"), "not a blockfs mount");
}

/* The lists are those that mount(8) makes from the mount table, and from a line of fstab. */
MountTest(mount_options, a_remount_may_repeat_the_daemons_options_but_not_change_them)
{
    require_root();
    mount_new("mnt", "memory=1G,keep=1h,reserve=2%,allow_other,noexec");
    sh("ln -s \"$(command -v blockfs)\" mount.fuse.blockfs");
    const char *helper = "./mount.fuse.blockfs mnt.store mnt -o";
    sh("%s ro,nosuid,relatime,remount,user_id=0,group_id=0,default_permissions,allow_other",
       helper);
    assert_text(flags(), "ro,nosuid,relatime");
    sh("%s rw,remount,memory=1024m,keep=60m,reserve=2%%,nofail", helper);
    assert_text(flags(), "rw,nosuid,relatime");
    const char *changes[] = {"memory=2G",    "disk=1G",     "keep=0",
                             "reserve=3%",   "nr_inodes=9", "nopassthrough",
                             "auto_unmount", "allow_root",  "event_log=/tmp"};
    for (size_t i = 0; i < sizeof changes / sizeof *changes; i++)
        assert_contains(sh_fails(32, "%s ro,remount,%s", helper, changes[i]),
                        text("cannot set '%s'", changes[i]));
    assert_text(flags(), "rw,nosuid,relatime");
}

MountTest(mount_options, what_cannot_be_honoured_is_refused_with_the_reason)
{
    must(mkdir("mnt", 0755));
    const char *cases[][2] = {
        {"sync", "fsync"},
        {"dirsync", "fsync"},
        {"strictatime", "access time"},
        {"uid=5", "chown"},
        {"umask=022", "chmod"},
        {"blksize=512", "block device"},
        {"fsname=a", "mount table"},
        {"max_read=1", "requests"},
        {"kernel_cache", "cache"},
        {"size=1G", "memory="},
        {"user_id=5", "belongs"},
        {"bind", "mount(8)"},
        {"reserve=101%", "100%"},
        {"reserve=%", "100%"},
        {"nr_inodes=many", "number"},
        {"memory=512", "a unit"},
        {"disk=4096", "a unit"},
        {"keep=7", "a unit"},
        {"reserve=20", "a unit: add %"},
        {"keep_max=2.5", "a unit: add %"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const char *message = sh_fails(2, "blockfs mount store mnt -o %s", cases[i][0]);
        assert_contains(message, cases[i][0]);
        assert_contains(message, cases[i][1]);
    }
}

MountTest(mount_options, the_status_lists_those_that_have_an_effect)
{
    mount_new("mnt", "defaults,,x-note=\"a,b\",reserve = 2.5 %,silent,noexec");
    assert_text(sh("blockfs status --json mnt | jq -r .options"), "reserve=2.5 %,noexec");
}

PathsTest(mount_options, overlayfs_can_have_the_mount_as_a_lower_layer, "")
{
    require_root();
    sh("echo old > mnt/local/file; mkdir top merged; mount -t tmpfs none top; mkdir top/{up,work}");
    if (sh_try("grep -qw overlay /proc/filesystems").status != 0)
        cr_skip_test("this kernel has no overlayfs");
    sh("mount -t overlay none merged -o lowerdir=mnt/local,upperdir=top/up,workdir=top/work");
    assert_text(sh("echo new >> merged/file; cat merged/file mnt/local/file"), "old\nnew\nold");
    sh("umount merged top");
}
