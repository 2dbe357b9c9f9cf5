/* A second user gets from the mount what the kernel gives that user on the source's path. */
#include "tests/support/process.h"
#include "tests/support/watching.h"

#include <glob.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#define AS_MEMBER "setpriv --reuid=65534 --regid=65534 --groups=4242 "
#define MANAGER "above/spark/blockmgr-a"
#define SOURCES MANAGER "/0c/shuffle_0_0_0.*"

/* Each is a command that takes paths. All files begin with the modes 0755 and 0644. */
static const char *const rights[] = {
    "chmod o=",
    "chmod g=",
    "chgrp 4242 \"$@\"; chmod o=",
    "chgrp 4242 \"$@\"; chmod g=",
    "chown 65534 \"$@\"; chmod go=",
    "chown 65534 \"$@\"; chmod u=",
    "setfacl -m u:65534:-",
    "setfacl -m g:4242:-",
    "setfacl -m o::-,u:65534:rX",
    "setfacl -m o::-,g:4242:rX",
    "setfacl -m g:65534:-,g:4242:rX",
    "setfacl -m u:65534:rX,m::w",
    "setfacl -m u:65534:-,m::-",
};
static const char *const places[] = {"above", "above/spark", MANAGER, MANAGER "/0c", SOURCES};

enum {
    RIGHTS = sizeof rights / sizeof *rights,
    PLACES = sizeof places / sizeof *places
};

/* Prints y or n for each path, by whether the second user can open it. */
#define OPENS(paths)                     \
    AS_MEMBER "bash -c 'for f in " paths \
              "; do { : < $f && printf y; } 2> /dev/null || printf n; done'"

/* Returns whether the kernel then lets the second user open the data file. */
static const char *give_rights(const char *command, const char *paths)
{
    return sh("set -- %s; %s \"$@\"; " OPENS(MANAGER "/0c/shuffle_0_0_0.data"), paths, command);
}

static void assert_routes(const char *manager, const char *expected, const char *when)
{
    const char *found =
        sh(OPENS("mnt/{shuffle/%s/shuffle_0_0_{0.data,1},views/{reducers/%s/0/1/"
                 "shuffle_0_0_1,{spark/%s/0c,decoded/shuffle/%s}/shuffle_0_0_0.data}}"),
           manager, manager, manager, manager);
    cr_assert(strspn(found, expected) == 5, "%s: the kernel says %s, and the mount %s", when,
              expected, found);
}

static struct mount *watch_for_others(const char *events)
{
    require_root();
    must(chmod(".", 0755));
    return watch_new("above/spark", events, "allow_other,keep=1h");
}

static void restore_rights(const char *paths)
{
    glob_t found;
    must(glob(paths, GLOB_NOCHECK, NULL, &found));
    for (char **path = found.gl_pathv; *path; path++) {
        removexattr(*path, "system.posix_acl_access");
        if (chown(*path, 0, 0) == 0)
            must(chmod(*path, S_ISDIR(stat_of(*path).st_mode) ? 0755 : 0644));
    }
    globfree(&found);
}

/* From now on, getxattrat() fails for this process and its children as it does on an older Linux.
 */
static void take_getxattrat_away(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat2 + 27, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    require_root();
    must(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
               &(struct sock_fprog){sizeof rules / sizeof *rules, rules}));
}

MountTest(watch_rights, acls_count_before_linux_6_13_too)
{
    take_getxattrat_away();
    watch_for_others("inotify");
    sh(WITH_PUT "map " MANAGER "/0c");
    assert_routes("blockmgr-a", "y", "with no ACL");
    sh("setfacl -m u:65534:- " SOURCES);
    assert_routes("blockmgr-a", "n", "with an ACL");
}

/* Takes every other case. */
static void assert_like_the_kernel(const char *events, size_t first)
{
    size_t allowed = 0;
    sh(WITH_PUT "map " MANAGER "/0c");
    watch_for_others(events);
    for (size_t i = first; i < (size_t)RIGHTS * PLACES; i += 2) {
        const char *place = places[i % PLACES];
        const char *expected = give_rights(rights[i / PLACES], place);
        assert_routes("blockmgr-a", expected, text("%s on %s", rights[i / PLACES], place));
        allowed += expected[0] == 'y';
        restore_rights(place);
    }
    assert_between(allowed, 7 * (PLACES / 2), 7 * (PLACES / 2 + 1));
}

EventsTest(watch_rights, the_mount_allows_what_the_kernel_does)
{
    assert_like_the_kernel(events, strcmp(events, "inotify") == 0);
}

MountTest(watch_rights, so_it_does_between_two_scans_on_a_timer)
{
    assert_like_the_kernel("none", 0);
}

MountTest(watch_rights, on_a_timer_a_folder_closes_at_once_in_the_status_and_the_listings)
{
    sh(WITH_PUT "map " MANAGER "/0c; setfattr -n user.blockfs.app -v job " MANAGER);
    watch_for_others("none");
    static const char *const looks[][3] = {
        {"above", "cat mnt/.blockfs/metrics", "above/spark"},
        {MANAGER, "cat mnt/.blockfs/status.json", "job"},
        {MANAGER, "ls mnt/views/apps", "job"},
        {"above/spark", "ls mnt/shuffle", "blockmgr-a"},
        {MANAGER "/0c", "ls mnt/shuffle/blockmgr-a", "shuffle_0"},
        {MANAGER "/0c", "ls mnt/views/apps/job/reducers", "0"},
    };
    for (size_t i = 0; i < sizeof looks / sizeof *looks; i++) {
        assert_contains(sh(AS_MEMBER "%s", looks[i][1]), looks[i][2]);
        const char *seen = sh("chmod o= %s; " AS_MEMBER "%s", looks[i][0], looks[i][1]);
        cr_assert(!strstr(seen, looks[i][2]), "%s: %s", looks[i][1], seen);
        restore_rights(looks[i][0]);
    }
}

MountTest(watch_rights, on_a_timer_a_deleted_block_stays_open_but_a_hidden_one_does_not)
{
    sh(WITH_PUT "for i in 0 1; do put " MANAGER "/0c/rdd_0_$i bytes; done; mkdir -m 700 closed");
    watch_for_others("none");
    sh("rm " MANAGER "/0c/rdd_0_0; mv " MANAGER "/0c/rdd_0_1 closed");
    assert_text(sh(OPENS("mnt/rdd/blockmgr-a/rdd_0_{0,1}")), "yn");
}

/* The hung disk is another blockfs, whose daemon is stopped. */
MountTest(watch_rights, on_a_timer_a_hung_disk_holds_up_no_other)
{
    require_root();
    must(chmod(".", 0755));
    struct mount *disk = mount_new("disk", "allow_other");
    sh(WITH_PUT "put disk/local/blockmgr-h/0c/rdd_0_0 hung; put spark/blockmgr-a/0c/rdd_0_0 fine");
    watch_new("spark", "none", "allow_other,watch=disk/local");
    mount_pause(disk);
    struct outcome seen = sh_try(AS_MEMBER "bash -c 'cat mnt/rdd/*/rdd_0_0; ls mnt/rdd'");
    mount_resume(disk);
    assert_text(seen.out, "fineblockmgr-a\nblockmgr-h");
    sh_eventually(AS_MEMBER "grep hung mnt/rdd/blockmgr-h/rdd_0_0");
}

/* The daemon learns of the rights together with the deletion of the block, at one place each time.
 */
EventsTest(watch_rights, a_kept_block_has_the_rights_that_it_last_had)
{
    struct mount *mount = watch_for_others(events);
    for (size_t i = 0; i < RIGHTS; i++) {
        const char *place = places[i % 2 ? PLACES - 1 : i / 2 % (PLACES - 1)];
        sh(WITH_PUT "map " MANAGER "/0c; ls mnt/shuffle/*");
        mount_pause(mount);
        const char *expected = give_rights(rights[i], place);
        sh("rm " SOURCES);
        mount_resume(mount);
        sh("ls mnt/shuffle/*; rm -r " MANAGER);
        if (i % 6 == 0)
            mount_again(mount);
        assert_routes("blockmgr-a", expected, text("%s on %s", rights[i], place));
        sh("rm mnt/shuffle/*/*");
        restore_rights(place);
    }
}

EventsTest(watch_rights, a_folder_that_was_closed_and_then_deleted_or_replaced_stays_closed)
{
    sh(WITH_PUT "for m in a b c; do map above/spark/blockmgr-$m/0c; done;"
                "chmod 700 above/spark/blockmgr-b");
    struct mount *mount = watch_for_others(events);
    mount_pause(mount);
    sh("cd above/spark; chmod 700 blockmgr-a; rm -r blockmgr-b; mkdir -p blockmgr-b/0c; rm -r "
       "blockmgr-{a,c}");
    mount_resume(mount);
    assert_text(watch_field("kept_blocks"), "6");
    assert_routes("blockmgr-a", "n", "closed");
    assert_routes("blockmgr-b", "n", "replaced");
    assert_routes("blockmgr-c", "y", "open");
}

/* The second user's folder is given the inode of the first's, as ext4 would be likely to do. */
MountTest(watch_rights, nor_does_it_open_to_one_who_takes_its_place_while_no_daemon_runs)
{
    sh(WITH_PUT "map " MANAGER "/0c; chmod 700 " MANAGER);
    struct mount *mount = watch_for_others("fanotify");
    sh("sync mnt/local");
    mount_crash(mount);
    sh("rm " SOURCES "; chown -R 65534 " MANAGER);
    mount_start(mount);
    assert_text(watch_field("kept_blocks"), "2");
    assert_routes("blockmgr-a", "n", "taken over");
}

MountTest(watch_rights, the_status_and_the_listings_name_nothing_behind_a_closed_folder)
{
    sh(WITH_PUT "for m in live gone; do map above/spark/secret/blockmgr-secret-$m/0c; done;"
                "chmod 700 above/spark/secret; map " MANAGER "/0c");
    watch_for_others("fanotify");
    sh("rm -r above/spark/secret/*gone");
    const char *look = "bash -c 'find mnt mnt/views; cat mnt/.blockfs/*; true' 2> /dev/null";
    assert_contains(sh("%s", look), "secret-gone");
    const char *seen = sh(AS_MEMBER "%s", look);
    assert_contains(seen, "blockmgr-a");
    cr_assert(!strstr(seen, "secret"), "%s", seen);
}

/* With no events the daemon is as far behind as it can be, and goes by what it last saw. */
static void assert_swaps_gain_nothing(const char *events)
{
    sh(WITH_PUT "put private/0c/rdd_0_0 secret; put private/other secret; chmod 700 private;"
                "chmod 600 private/other; for i in 0 1 2; do put " MANAGER
                "/0c/rdd_0_$i mine; done;"
                "put above/spark/blockmgr-b/0c/rdd_0_0 mine; chown -R 65534 above");
    watch_for_others(events);
    sh("top=$PWD; cd " MANAGER "/0c; rm rdd_*; mv ../../blockmgr-b/0c $top/former;"
       "ln -s $top/private/0c/rdd_0_0 rdd_0_0; mkfifo rdd_0_1; cp -p $top/private/other rdd_0_2;"
       "ln -s $top/private/0c ../../blockmgr-b/0c; ln -s $top/private ../../blockmgr-c");
    const char *seen = sh(AS_MEMBER "bash -c 'cat mnt/rdd/blockmgr-{a,b,c}/rdd_0_{0,1,2}; true'");
    assert_contains(seen, "mine");
    cr_assert(!strstr(seen, "secret"), "%s", seen);
    assert_number(stat_of("private/0c/rdd_0_0").st_nlink, 1);
    assert_text(watch_field("stalled"), "false");
}

EventsTest(watch_rights, a_link_a_fifo_or_another_users_file_gains_nothing)
{
    assert_swaps_gain_nothing(events);
}

MountTest(watch_rights, nor_before_the_daemon_has_noticed)
{
    assert_swaps_gain_nothing("none");
}

/* The names are exchanged all the time, and so also between the daemon's look and its open. */
EventsTest(watch_rights, nor_at_any_moment)
{
    sh(WITH_PUT "put private/0c/rdd_0_0 secret; chmod 700 private; put " MANAGER "/0c/rdd_0_0 mine;"
                "ln -s $PWD/private/0c " MANAGER "/link; mkfifo " MANAGER "/0c/fifo;"
                "ln -s $PWD/private/0c/rdd_0_0 " MANAGER "/0c/link");
    watch_for_others(events);
    int folder = must(open(MANAGER "/0c", O_PATH));
    pid_t swapper = must(fork());
    if (swapper == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (unsigned i = 0;; i++, usleep(50)) {
            if (i / 2 % 3 == 0)
                renameat2(AT_FDCWD, MANAGER "/0c", AT_FDCWD, MANAGER "/link", RENAME_EXCHANGE);
            else
                renameat2(folder, "rdd_0_0", folder, i / 2 % 3 == 1 ? "link" : "fifo",
                          RENAME_EXCHANGE);
        }
    }
    const char *seen =
        sh(AS_MEMBER "bash -c 'for ((n = 0; n < 40;)); do text=;"
                     " read -r text < mnt/rdd/blockmgr-a/rdd_0_0; [[ $text ]] && ((++n)) &&"
                     " echo $text; done 2> /dev/null | sort -u'");
    must(kill(swapper, SIGKILL));
    process_wait(swapper);
    must(close(folder));
    assert_text(seen, "mine");
    assert_number(stat_of("private/0c/rdd_0_0").st_nlink, 1);
}
