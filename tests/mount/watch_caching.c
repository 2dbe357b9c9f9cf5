/* What the kernel caches of watched blocks saves requests, and never gives a wrong answer for long.
 */
#include "tests/support/dice.h"
#include "tests/support/watching.h"

#include <signal.h>
#include <stdio.h>

#define SUBDIR "above/spark/blockmgr-a/00"
#define SHOWN "mnt/rdd/blockmgr-a"
#define END_WALK "sleep 0.1" /* so that the kernel no longer caches the directory itself */

enum {
    COUNT = 400,
    SLACK = 200, /* for listings, for the counting itself, and until a walk is recognised */
    WALK = 100
};

/* The blocks are old enough to count as finished, and the kernel has been told of them all. */
static struct mount *watch_blocks(const char *events, const char *options)
{
    sh("mkdir -p " SUBDIR " && cd " SUBDIR
       " && echo old | tee rdd_0_{1..%d} && touch -d '-1 hour' *",
       COUNT);
    struct mount *mount = watch_new("above/spark", events, options);
    sh("ls -l " SHOWN "; " END_WALK);
    return mount;
}

static struct mount *watch_for_others(const char *events, const char *options)
{
    require_root();
    must(chmod(".", 0755));
    sh("mkdir -m 0755 above");
    return watch_blocks(events, text("allow_other,%s", options));
}

static int64_t requests_of(const struct mount *mount, const char *command)
{
    int64_t before = mount_count(mount, "requests");
    sh("%s", command);
    return mount_count(mount, "requests") - before;
}

/* After this the kernel has cached the directory too, so a path through it brings no request. */
static void walk(void)
{
    for (int i = 0; i < WALK; i++)
        stat_of(SHOWN);
}

MountTest(watch_caching, a_listing_spares_each_file_its_requests)
{
    struct mount *mount = watch_blocks("inotify", "keep=1h");
    require_data_path(mount);
    for (int is_kept = 0; is_kept < 2; is_kept++) {
        assert_between(requests_of(mount, "ls -lR " SHOWN), 1, SLACK);
        assert_between(requests_of(mount, "grep -r old " SHOWN), COUNT, 2 * COUNT + SLACK);
        assert_between(requests_of(mount, "tar cf copy.tar " SHOWN), COUNT, 3 * COUNT + SLACK);
        sh("rm -rf " SUBDIR);
    }
}

EventsTest(watch_caching, a_path_shows_each_change_at_once)
{
    watch_blocks(events, "");
    sh("cd " SUBDIR " && rm rdd_0_1 && echo longer >> rdd_0_2 && echo replaced > new && "
       "mv new rdd_0_3 && chmod 0400 rdd_0_4 && mv rdd_0_5 rdd_1_5");
    must_fail(ENOENT, access(SHOWN "/rdd_0_1", F_OK));
    must_fail(ENOENT, access(SHOWN "/rdd_0_5", F_OK));
    assert_text(sh("stat -c '%%s %%a' " SHOWN "/rdd_0_{2,3,4} | xargs"), "11 644 9 644 4 400");
}

EventsTest(watch_caching, a_change_reaches_the_kernel_with_no_request)
{
    struct stat file;
    watch_blocks(events, "");
    int block = must(open(SHOWN "/rdd_0_1", O_PATH));
    sh("echo longer >> " SUBDIR "/rdd_0_1");
    for (int waited_ms = 0; must(fstat(block, &file)), file.st_size == 4; waited_ms++) {
        cr_assert(waited_ms < 10000);
        usleep(1000);
    }
    cr_assert_eq(file.st_size, 11);
    close(block);
}

EventsTest(watch_caching, an_open_block_loses_its_name_but_not_its_bytes)
{
    char bytes[8] = "";
    struct stat file;
    watch_blocks(events, "");
    int deleted = must(open(SHOWN "/rdd_0_1", O_RDONLY));
    int replaced = must(open(SHOWN "/rdd_0_2", O_RDONLY));
    sh("cd " SUBDIR " && rm rdd_0_1 && echo replaced > new && mv new rdd_0_2");
    must_fail(ENOENT, access(SHOWN "/rdd_0_1", F_OK));
    cr_assert_eq(stat_of(SHOWN "/rdd_0_2").st_size, 9);
    must(fstat(deleted, &file));
    cr_assert_eq(file.st_size, 4);
    must(read(replaced, bytes, sizeof bytes));
    assert_text(bytes, "old\n");
    close(deleted);
    close(replaced);
}

static void change_on_disk(const char *path, size_t how, const char *content)
{
    static const struct timespec long_ago[2] = {{.tv_sec = 1}, {.tv_sec = 1}};
    if (how == 0) {
        unlink(path);
        return;
    }
    write_file(how == 1 ? path : "new", content);
    if (how == 2)
        must(rename("new", path));
    must(utimensat(AT_FDCWD, path, long_ago, 0));
}

EventsTest(watch_caching, an_open_is_exact_in_the_middle_of_a_walk)
{
    watch_blocks(events, "");
    for (int step = 0; step < 200; step++) {
        const char *name = text("rdd_0_%zu", dice_between(1, 5));
        const char *content = text("%*d", (int)dice_between(0, 5000), step);
        size_t how = dice_between(0, 2);
        walk();
        change_on_disk(text(SUBDIR "/%s", name), how, content);
        if (how == 0)
            must_fail(ENOENT, open(text(SHOWN "/%s", name), O_RDONLY));
        else
            assert_text(read_file(text(SHOWN "/%s", name)), content);
    }
}

EventsTest(watch_caching, the_size_of_a_file_that_is_being_written_is_never_cached)
{
    static const struct timespec long_ago[2] = {{.tv_sec = 1}, {.tv_sec = 1}};
    watch_blocks(events, "");
    int writer = must(open(SUBDIR "/rdd_1_0", O_WRONLY | O_CREAT, 0644));
    for (off_t size = 0; size < 20; size++) {
        must(futimens(writer, long_ago));
        cr_assert_eq(stat_of(SHOWN "/rdd_1_0").st_size, size);
        walk();
        must(write(writer, "x", 1));
        cr_assert_eq(stat_of(SHOWN "/rdd_1_0").st_size, size + 1);
    }
    close(writer);
}

/* The second user is in the directory already, so only the names in it can stop them. */
static bool may_stranger(const char *command)
{
    return sh_try("cd " SHOWN " && ls -l && cat rdd_0_1 && " AS_NOBODY "%s rdd_0_1", command)
               .status == 0;
}

EventsTest(watch_caching, a_name_that_is_closed_to_a_user_is_not_served_from_the_cache)
{
    static const char *const closings[] = {
        "chmod 0700 above",
        "chmod 0700 " SUBDIR,
        "setfacl -m u:65534:- above/spark",
        "setfacl -m u:65534:- " SUBDIR "/rdd_0_1",
    };
    watch_for_others(events, "");
    for (size_t i = 0; i < sizeof closings / sizeof *closings; i++) {
        cr_assert(may_stranger("stat") && may_stranger("cat"));
        sh("%s; " END_WALK, closings[i]);
        cr_assert_not(may_stranger("stat") || may_stranger("cat"), "after %s", closings[i]);
        sh("setfacl -R -b above && chmod -R go+rX above");
    }
}

/* Once it is kept, a block is closed to those who could not list its folder. */
EventsTest(watch_caching, a_name_is_withdrawn_when_keeping_closes_it)
{
    watch_for_others(events, "keep=1h");
    sh("chmod 0711 " SUBDIR " && ls -l " SHOWN);
    cr_assert(may_stranger("stat"));
    sh("rm " SUBDIR "/rdd_0_2 && ls -l " SHOWN " && rm " SUBDIR "/rdd_0_1; " END_WALK);
    cr_assert_not(may_stranger("stat") || may_stranger("cat"));
}

EventsTest(watch_caching, an_open_is_refused_as_soon_as_the_mode_forbids_it)
{
    watch_for_others(events, "");
    for (int block = 1; block <= 20; block++) {
        walk();
        must(chmod(text(SUBDIR "/rdd_0_%d", block), 0600));
        must(seteuid(65534));
        int fd = open(text(SHOWN "/rdd_0_%d", block), O_RDONLY);
        int error = errno;
        must(seteuid(0));
        cr_assert(fd < 0 && error == EACCES);
    }
}

MountTest(watch_caching, a_listing_of_a_removed_manager_fails_in_the_middle_of_a_walk)
{
    static const char *const folders[] = {SHOWN, "mnt/views/decoded/rdd/blockmgr-a"};
    watch_blocks("inotify", "");
    for (int round = 0; round < 4; round++) {
        const char *folder = folders[round % 2];
        for (int i = 0; i < WALK; i++)
            stat_of(folder);
        must(rename("above/spark/blockmgr-a", "away"));
        must_fail(ENOENT, open(folder, O_RDONLY | O_DIRECTORY));
        must(rename("away", "above/spark/blockmgr-a"));
        sh(END_WALK "; ls %s", folder);
    }
}

MountTest(watch_caching, a_block_that_another_of_its_name_hides_is_not_served_from_the_cache)
{
    watch_blocks("inotify", "");
    sh("cd " SUBDIR "/.. && mkdir 01 && echo hidden > 01/rdd_1_0 && touch -d '-1 hour' 01/*");
    assert_text(read_file(SHOWN "/rdd_1_0"), "hidden\n");
    write_file(SUBDIR "/rdd_1_0", "in the older folder");
    assert_text(read_file(SHOWN "/rdd_1_0"), "in the older folder");
}

/* Dropping a name waits for the listings of its directory, which only a running daemon answers. */
MountTest(watch_caching, a_signal_ends_the_daemon_while_it_drops_names)
{
    struct mount *mount = watch_blocks("inotify", "");
    sh("for i in 1 2 3; do (cd " SHOWN
       " && timeout 20 python3 -c 'import os\nwhile True: os.listdir()') &> /dev/null & done; "
       "sleep 0.3; chmod 0750 " SUBDIR);
    usleep(30 * 1000);
    cr_assert_eq(mount_signal(mount, SIGTERM), 0);
}
