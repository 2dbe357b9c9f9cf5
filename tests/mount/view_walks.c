/* What the kernel caches of the views while a tool walks them, and what stays exact meanwhile. */
#include "tests/support/watching.h"

#include <stdio.h>

#define APP "application_1700000000000_0001"
#define MANAGER "spark/" APP "/blockmgr-a"
#define REDUCER "mnt/views/reducers/blockmgr-a/0/1"
#define SEGMENT REDUCER "/shuffle_0_0_1"
#define IN_SPARK_VIEW "mnt/views/spark/blockmgr-a/0c/shuffle_0_0_0.data"

enum {
    STEPS = 1000
};

static struct mount *watch_a_map(const char *options)
{
    sh(WITH_PUT "map " MANAGER "/0c; touch -d yesterday " MANAGER "/0c/*");
    return watch_new("spark", "inotify", options);
}

static void walk(const char *path)
{
    for (int i = 0; i < STEPS; i++)
        stat_of(path);
}

/* A pause of the test ends the walk for a while, so the count is rounded down. */
static int64_t requests_for_each_step(const struct mount *mount, const char *path)
{
    int64_t before = mount_count(mount, "requests");
    walk(path);
    return (mount_count(mount, "requests") - before) / STEPS;
}

MountTest(view_walks, a_path_costs_only_the_lookup_of_its_file)
{
    struct mount *mount = watch_a_map("");
    assert_number(requests_for_each_step(mount, "mnt/views/decoded"), 0);
    assert_between(requests_for_each_step(mount, SEGMENT), 1, 3);
    assert_between(requests_for_each_step(mount, IN_SPARK_VIEW), 0, 2);
    assert_between(
        requests_for_each_step(mount, "mnt/views/decoded/shuffle/blockmgr-a/shuffle_0_0_1"), 1, 3);
    assert_between(
        requests_for_each_step(mount, "mnt/views/apps/" APP "/reducers/0/1/shuffle_0_0_1"), 1, 3);
}

MountTest(view_walks, an_open_gets_what_is_there_now)
{
    watch_a_map("");
    sh("printf FIRSTSECOND > spark/next");
    walk(SEGMENT);
    walk(IN_SPARK_VIEW);
    must(rename("spark/next", MANAGER "/0c/shuffle_0_0_0.data"));
    assert_text(read_file(IN_SPARK_VIEW), "FIRSTSECOND");
    assert_text(read_file(SEGMENT), "SECOND");

    walk(SEGMENT);
    must(unlink(MANAGER "/0c/shuffle_0_0_0.index"));
    must_fail(ENOENT, open(SEGMENT, O_RDONLY));
    sh_eventually("test ! -e " REDUCER);
}

MountTest(view_walks, another_user_finds_no_name_that_the_walk_has_used)
{
    require_root();
    watch_a_map("allow_other");
    sh("chmod 755 .; chmod 700 spark/" APP);
    assert_text(sh(AS_NOBODY "ls -d mnt/views/reducers"), "mnt/views/reducers");
    walk(SEGMENT);
    must(seteuid(65534));
    struct stat folder;
    int found = stat(REDUCER, &folder);
    must(seteuid(0));
    assert_number(found, -1);
}
