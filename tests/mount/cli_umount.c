/* The ways in which a mount can end, other than a plain `blockfs umount`. */
#include "tests/support/mount.h"
#include "tests/support/process.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/wait.h>

static void assert_daemon_ends_well(struct mount *mount)
{
    assert_number(process_wait(mount->pid), 0);
    mount->pid = 0;
}

MountTest(cli_umount, says_that_a_dead_mount_was_not_closed)
{
    struct mount *mount = mount_new("mnt", "");
    mount_signal(mount, SIGKILL);
    assert_contains(sh_fails(1, "blockfs umount mnt/"), "did not finish cleanly");
    sh_fails(1, "findmnt mnt");
}

static void assert_umount_blames_us(const char *use, const char *path)
{
    const char *message = sh_fails(1, "blockfs umount mnt");
    assert_contains(message, text("process %d (", getpid()));
    assert_contains(message, text(") %s %s", use, scratch_path("%s", path)));
}

PathsTest(cli_umount, names_the_process_that_keeps_the_mount_busy, "")
{
    write_file("mnt/local/file", "bytes");
    int fd = must(open("mnt/local/file", O_RDONLY | O_CLOEXEC));
    assert_umount_blames_us("has open", "mnt/local/file");
    void *bytes = mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0);
    must(close(fd));
    assert_umount_blames_us("has mapped", "mnt/local/file");
    must(munmap(bytes, 1));
    assert_contains(sh_fails(1, "cd mnt/local; blockfs umount .."),
                    text("(blockfs) works in %s", scratch_path("mnt/local")));
}

MountTest(cli_umount, names_a_mount_inside_the_mount)
{
    require_root();
    mount_new("mnt", "");
    sh("mount -t tmpfs none mnt/local");
    assert_contains(sh_fails(1, "blockfs umount mnt"), "tmpfs is mounted inside it");
    sh("umount mnt/local");
}

MountTest(cli_umount, says_that_the_mount_is_another_users)
{
    require_root();
    mount_new("mnt", "");
    /* A build for coverage would add complaints if it had nowhere to write its counts. */
    sh("chmod 755 .; cp \"$(command -v blockfs)\" .; mkdir -m 777 counts");
    const char *message = sh_fails(1, "GCOV_PREFIX=$PWD/counts " AS_NOBODY "./blockfs umount mnt");
    assert_contains(message, "mounted by another user (uid 0)");
    cr_assert_null(strchr(message, '\n'), "%s", message);
}

MountTest(cli_umount, does_not_wait_for_a_store_that_a_bind_mount_keeps)
{
    require_root();
    struct mount *mount = mount_new("mnt", "");
    sh("mkdir bound; mount --bind mnt bound");
    assert_contains(sh_fails(1, "blockfs umount mnt"), "still mounted on");
    sh("blockfs umount bound");
    assert_daemon_ends_well(mount);
}

MountTest(cli_umount, a_detached_daemon_leaves_its_successors_mount_alone)
{
    require_root();
    struct mount *mount = mount_new("mnt", "");
    int fd = start_file("mnt/local/file", "keeps the daemon");
    sh("umount --lazy mnt; blockfs mount successor mnt");
    must(kill(mount->pid, SIGTERM));
    assert_daemon_ends_well(mount);
    close(fd);
    assert_contains(sh("blockfs status mnt"), "/successor");
    sh("blockfs umount mnt");
}

PathsTest(cli_umount, an_abort_does_not_pass_an_open_block_for_whole, "")
{
    require_root();
    const char *aborts[] = {"umount --force mnt", "umount --force --lazy mnt",
                            "mkdir b; mount --bind mnt b; umount --lazy mnt; umount -f --lazy b"};
    for (size_t i = 0; i < sizeof aborts / sizeof *aborts; i++) {
        write_file(text("mnt/test/test_whole%zu", i), "whole");
        int fd = start_file(text("mnt/test/test_half%zu", i), "half");
        sh_try("%s", aborts[i]);
        close(fd);
        assert_daemon_ends_well(mount);
        mount_start(mount);
        assert_text(read_file(text("mnt/test/test_whole%zu", i)), "whole");
        must_fail(ENOENT, access(text("mnt/test/test_half%zu", i), F_OK));
        assert_text(sh("find mnt/lost+found -name '*test_half%zu*' -exec cat {} +", i), "half");
    }
}

PathsTest(cli_umount, a_block_that_is_closed_after_a_lazy_unmount_is_whole, "")
{
    require_root();
    int fd = start_file("mnt/test/test_late", "whole");
    sh("umount --lazy mnt");
    must(close(fd));
    assert_daemon_ends_well(mount);
    mount_start(mount);
    assert_text(read_file("mnt/test/test_late"), "whole");
}

PathsTest(cli_umount, a_close_that_the_daemon_has_not_yet_seen_survives_an_unmount, "")
{
    require_root();
    int fd = start_file("mnt/test/test_last", "whole");
    must(kill(mount->pid, SIGSTOP));
    must(waitpid(mount->pid, NULL, WUNTRACED));
    must(close(fd));
    must(umount(mount->point));
    must(kill(mount->pid, SIGCONT));
    assert_daemon_ends_well(mount);
    mount_start(mount);
    assert_text(read_file("mnt/test/test_last"), "whole");
}
