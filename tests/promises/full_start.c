/* A daemon that starts while the one disk of its store and its watched directory is full. */
#include "tests/promises/trial.h"
#include "tests/support/watching.h"

#define BLOCKS "disk/spark/blockmgr-a/0c"
#define USE_UP_BYTES "! cat /dev/zero 2>/dev/null > disk/filler"
#define USE_UP_INODES "! touch disk/filler{1..200} 2>/dev/null"

static void make_disk(void)
{
    require_root();
    require_mounts();
    sh("mkdir disk; mount -t tmpfs -o size=64m,nr_inodes=200 none disk; mkdir -p " BLOCKS);
}

/* A store with a file of its own, and 20 kept blocks of 1 MiB. */
static struct mount *keep_blocks(const char *reserve)
{
    make_disk();
    sh("mkdir disk/store; ln -s disk/store mnt.store");
    struct mount *mount =
        watch_new("disk/spark", "fanotify", text("keep=1h,keep_max=50%%,reserve=%s", reserve));
    sh("echo mine > mnt/local/file; for i in {10..29}; do"
       " head -c 1M /dev/zero > " BLOCKS "/rdd_${i}_0; ls mnt/rdd/* > /dev/null; done");
    watch_await_links("disk/spark", 20);
    sh("rm " BLOCKS "/*");
    assert_text(watch_field("kept_blocks"), "20");
    return mount;
}

static void assert_carries_on(struct mount *mount)
{
    sh("echo more >> mnt/local/file; sync mnt/local/file");
    mount_stop(mount);
    assert_clean(mount);
    mount_start(mount);
    assert_text(read_file("mnt/local/file"), "mine\nmore\n");
}

MountTest(full_start, the_reserve_is_restored_at_92_percent)
{
    struct mount *mount = keep_blocks("20%");
    mount_again(mount);
    mount_crash(mount);
    sh("fallocate -l $(($(stat -f -c '(%%a - %%b * 8 / 100) * %%S' disk))) disk/filler");
    mount_start(mount);
    sh_eventually("(($(stat -f -c '%%a * 100 / %%b' disk) >= 20))");
    assert_between(sh_number("ls mnt/rdd/* | wc -l"), 10, 13);
    assert_carries_on(mount);
}

/* The store has spent its own reserve already, as it does the first time that the disk is full. */
static void start_without(const char *filling)
{
    struct mount *mount = keep_blocks("0");
    mount_stop(mount);
    sh("rm disk/store/reserve; %s", filling);
    mount_start(mount);
    assert_text(sh("cd mnt/rdd/*; echo *"), sh("echo rdd_{18..29}_0"));
    assert_text(watch_field("evictions"), "8");
    assert_contains(sh("grep 'the catalog' mnt.log"), " is full");
    assert_carries_on(mount);
}

MountTest(full_start, the_oldest_kept_blocks_make_room_for_the_catalogs_log)
{
    start_without(USE_UP_BYTES);
}

MountTest(full_start, the_oldest_kept_blocks_give_up_their_inodes)
{
    start_without(USE_UP_INODES);
}

MountTest(full_start, a_store_that_finds_no_room_says_so_and_starts_once_there_is_some)
{
    make_disk();
    const char *start = "blockfs mount disk/store mnt -o mkdir";
    const char *fillings[] = {USE_UP_BYTES, USE_UP_INODES};
    for (size_t i = 0; i < 2; i++) {
        assert_contains(sh_fails(1, "rm -rf disk/store; %s; %s", fillings[i], start),
                        "its disk has no space or no inodes left");
        sh("rm disk/filler*; %s; echo mine > mnt/local/file; blockfs umount mnt", start);
        assert_contains(sh_fails(1, "rm disk/store/reserve; %s; %s", fillings[i], start),
                        "no kept block to give up");
        assert_text(sh("rm disk/filler*; %s; cat mnt/local/file; blockfs umount mnt", start),
                    "mine");
    }
}
