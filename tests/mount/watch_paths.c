/* The paths that users give to watch=. */
#include "tests/support/watching.h"

static void assert_refused(const char *options, const char *reason)
{
    assert_contains(sh_fails(2, "blockfs mount store mnt -o '%s'", options), reason);
}

MountTest(watch_paths, a_bad_one_is_refused_with_its_reason)
{
    require_mounts();
    sh("mkdir -p mnt/below spark/inner spark/.blockfs-kept; touch file; ln -s spark/inner link");
    assert_refused("watch=missing", "missing: No such file");
    assert_refused(text("watch=%s", scratch_path("missing")), "missing: No such file");
    assert_refused("watch=file", "file: Not a directory");
    assert_refused("watch=", "needs a directory");
    assert_refused("watch=mnt", "watched directory");
    assert_refused("watch=mnt/below", "watched directory");
    assert_refused("watch=spark/.blockfs-kept", "inside a .blockfs-kept");
    assert_refused("watch=spark,watch=spark/inner", "give only one");
    assert_refused("watch=link,watch=spark", "give only one");
    assert_refused("watch=spark,/data2", "a watch= of its own");
    must_fail(ENOENT, access("store", F_OK));
    sh("blockfs mount store mnt; blockfs umount mnt");
    assert_refused("watch=store", "inside the store");
    assert_refused("watch=store/payloads", "inside the store");
}

MountTest(watch_paths, a_wrong_setting_costs_no_kept_block)
{
    sh(WITH_PUT "put spark/blockmgr-a/0c/rdd_0_0 kept; put spark/blockmgr-a/0c/rdd_0_1 live");
    struct mount *mount = watch_new("spark", "inotify", "keep=1h");
    sh("rm spark/blockmgr-a/0c/rdd_0_0; mkdir -p kubelet/pods");
    mount_again(mount);
    mount_crash(mount);
    const char *state = "find spark/.blockfs-kept; cat mnt.store/catalog.db* | cksum";
    const char *before = sh("%s", state);
    const char *mistakes[] = {"watch=$PWD/sprak", "watch=spark/blockmgr-a", "watch=kubelet/pods",
                              "event_log=$PWD/lost", "kep=1h"};
    for (size_t i = 0; i < sizeof mistakes / sizeof *mistakes; i++) {
        sh_fails(2, "blockfs mount mnt.store mnt -o watch=spark,keep=1h,%s", mistakes[i]);
        assert_text(sh("%s", state), before);
    }
    sh_fails(2, "blockfs mount mnt.store mnt -o app=ftp://127.0.0.1");
    sh("rm spark/blockmgr-a/0c/rdd_0_1");
    mount_start(mount);
    assert_text(watch_shown(), "rdd/blockmgr-a/rdd_0_0=kept rdd/blockmgr-a/rdd_0_1=live");
}

/* Its daemon was killed with links to two blocks, and Spark has deleted the first since. */
static struct mount *crash_and_delete_one(void)
{
    sh(WITH_PUT "put spark/blockmgr-a/0c/rdd_0_0 first; put spark/blockmgr-a/0c/rdd_0_1 second");
    struct mount *mount = watch_new("spark", "inotify", "keep=1h");
    mount_again(mount);
    mount_crash(mount);
    sh("rm spark/blockmgr-a/0c/rdd_0_0");
    return mount;
}

MountTest(watch_paths, a_mount_that_the_kernel_refuses_costs_no_link)
{
    struct mount *mount = crash_and_delete_one();
    for (int i = 0; i < 2; i++)
        assert_contains(
            sh_fails(1, "blockfs mount mnt.store mnt -o watch=spark,keep=1h,reserve=0,context=x"),
            "cannot mount");
    sh("rm spark/blockmgr-a/0c/rdd_0_1");
    mount_start(mount);
    assert_text(watch_shown(), "rdd/blockmgr-a/rdd_0_0=first rdd/blockmgr-a/rdd_0_1=second");
}

MountTest(watch_paths, a_mount_that_watches_the_wrong_one_costs_no_deleted_block)
{
    struct mount *mount = crash_and_delete_one();
    sh("mkdir sprak; blockfs mount mnt.store mnt -o watch=sprak,keep=1h,reserve=0");
    watch_await_links("spark", 1);
    sh("blockfs umount mnt");
    mount_start(mount);
    assert_text(watch_shown(), "rdd/blockmgr-a/rdd_0_0=first rdd/blockmgr-a/rdd_0_1=second");
}

MountTest(watch_paths, each_spelling_of_one_means_the_same)
{
    sh(WITH_PUT "put 'a b,c/blockmgr-a/0c/rdd_0_0' first; ln -s 'a b,c' link;"
                "put .blockfs-kept-not/blockmgr-b/0c/rdd_0_0 second");
    struct mount *mount =
        mount_new("mnt", text("watch=a b\\,c,watch=./link/,watch=\"%s//\",watch=.blockfs-kept-not",
                              scratch_path("a b,c")));
    assert_text(watch_shown(), "rdd/blockmgr-a/rdd_0_0=first rdd/blockmgr-b/rdd_0_0=second");
    assert_text(watch_field("path"), scratch_path("a b,c"));
    assert_number(json_array_size(json_object_get(mount_status(mount), "watched")), 2);
}

EventsTest(watch_paths, the_store_and_the_mount_may_lie_inside_it)
{
    sh(WITH_PUT "put blockmgr-a/0c/rdd_0_0 watched");
    struct mount *mount = watch_new(".", events, "keep=1h");
    sh(WITH_PUT "put mnt/local/blockmgr-b/0c/rdd_0_0 stored; sync mnt/local/*/*/*");
    for (int round = 0; round < 2; round++) {
        assert_text(watch_shown(), "rdd/blockmgr-a/rdd_0_0=watched rdd/blockmgr-b/rdd_0_0=stored");
        assert_text(watch_field("problem"), "null");
        mount_again(mount);
    }
}

MountTest(watch_paths, one_that_an_earlier_mount_watched_may_be_missing)
{
    struct mount *mount = watch_new("spark", "inotify", "");
    mount_stop(mount);
    sh("rmdir spark");
    mount_start(mount);
    assert_contains(watch_field("problem"), "cannot be opened");
    sh(WITH_PUT "put spark/blockmgr-a/0c/rdd_0_0 back");
    assert_text(watch_shown(), "rdd/blockmgr-a/rdd_0_0=back");
}

MountTest(watch_paths, it_may_be_the_folder_of_a_manager)
{
    sh(WITH_PUT "put blockmgr-a/0c/rdd_0_0 bytes");
    struct mount *mount = watch_new("blockmgr-a", "inotify", "");
    assert_text(watch_shown(), "rdd/blockmgr-a/rdd_0_0=bytes");
    mount->options = "";
    mount_again(mount);
    assert_text(watch_shown(), "");
    assert_text(sh("jq -c '[.managers[].source // empty]' mnt/.blockfs/status.json"), "[]");
}
