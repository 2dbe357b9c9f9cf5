/* keep= on a small disk: its links stay within keep_max= and reserve=, whatever befalls the daemon.
 */
#include "tests/promises/trial.h"
#include "tests/support/watching.h"

#include <ftw.h>
#include <sys/statvfs.h>

#define BLOCKS "disk/spark/blockmgr-a/0c"

/* `write NAME SIZE` makes a block, and `shuffle ID SIZE` two maps. The daemon then sees them. */
#define WITH_JOB                                                                 \
    "write() { head -c $2 /dev/zero > " BLOCKS "/$1; ls mnt/rdd > /dev/null; };" \
    "shuffle() { for m in 0 1; do write shuffle_$1_${m}_0.data $2;"              \
    " write shuffle_$1_${m}_0.index 24; done; };"

static void make_disk(void)
{
    disk_new("ext4", 64);
    sh("umount disk; mkfs.ext4 -qF -b 4096 -m 0 -N 512 memory/image;"
       "mount -o loop memory/image disk; mkdir -p " BLOCKS);
}

static struct mount *watch_disk(const char *options)
{
    make_disk();
    return watch_new("disk/spark", "fanotify", text("keep=1h,%s", options));
}

static void await_shown(const char *names)
{
    sh_eventually("shown=$(find mnt/{rdd,shuffle} -type f -printf '%%f\\n' | sed 's/^shuffle_//' |"
                  " LC_ALL=C sort | xargs); echo $shown; [[ $shown == '%s' ]]",
                  names);
}

static void fill_disk_but(int mebibytes)
{
    sh("fallocate -l $(($(stat -f -c '%%a * %%S' disk) - (%d << 20))) disk/filler", mebibytes);
}

/* ---- keep_max= ---- */

MountTest(watched_space, the_oldest_whole_shuffle_makes_room_and_leaves_its_indexes)
{
    watch_disk("keep_max=5M");
    sh(WITH_JOB "shuffle 0 1M; shuffle 1 1M; rm " BLOCKS "/*; write rdd_0_0 1M");
    await_shown("0_0_0.index 0_1_0.index 1_0_0.data 1_0_0.index 1_1_0.data 1_1_0.index rdd_0_0");
    watch_await_links("disk", 7);
    assert_text(watch_field("evictions"), "2");
    assert_text(watch_missed(), "");
}

MountTest(watched_space, a_live_block_that_loses_its_link_is_counted_once_it_is_deleted)
{
    watch_disk("keep_max=5M");
    sh(WITH_JOB "write rdd_0_0 1M; write rdd_0_1 1M; write rdd_1_0 2M; write rdd_2_0 2M");
    watch_await_links("disk", 2);
    assert_text(watch_missed(), "");
    sh("rm " BLOCKS "/*");
    await_shown("rdd_1_0 rdd_2_0");
    assert_text(watch_missed(), "keep_max=2");
}

MountTest(watched_space, an_rdd_that_is_too_large_keeps_its_newest_blocks)
{
    watch_disk("keep_max=5M");
    sh(WITH_JOB "for i in {1..5}; do write rdd_0_$i 2M; done; rm " BLOCKS "/*");
    await_shown("rdd_0_4 rdd_0_5");
}

MountTest(watched_space, and_so_does_a_shuffle_whose_index_is_what_does_not_fit)
{
    watch_disk("keep_max=2M");
    sh(WITH_JOB "write shuffle_0_0_0.data 1M; write shuffle_0_1_0.data 1M;"
                "write shuffle_0_1_0.index 24; rm " BLOCKS "/*");
    await_shown("0_1_0.data 0_1_0.index");
}

MountTest(watched_space, a_block_that_could_never_fit_pushes_out_no_other)
{
    watch_disk("keep_max=5M");
    sh(WITH_JOB "write rdd_0_0 1M; write rdd_1_0 6M; rm " BLOCKS "/*");
    await_shown("rdd_0_0");
    assert_text(watch_missed(), "keep_max=1");
}

MountTest(watched_space, old_indexes_leave_inodes_for_new_shuffles)
{
    watch_disk("keep_max=2%"); /* ten inodes */
    sh(WITH_JOB "for s in {0..8}; do shuffle $s 1; rm " BLOCKS "/*; done");
    await_shown("6_0_0.index 6_1_0.index 7_0_0.data 7_0_0.index 7_1_0.data 7_1_0.index "
                "8_0_0.data 8_0_0.index 8_1_0.data 8_1_0.index");
}

MountTest(watched_space, a_mount_links_the_newest_of_what_is_there)
{
    make_disk();
    sh("cd " BLOCKS "; for i in {1..9}; do head -c 1M /dev/zero > rdd_${i}_0;"
       " touch -d \"$i hours ago\" rdd_${i}_0; done");
    struct mount *mount = watch_new("disk/spark", "fanotify", "keep=1h,keep_max=3M");
    sh("rm " BLOCKS "/*");
    await_shown("rdd_1_0 rdd_2_0 rdd_3_0");
    mount_stop(mount);
    mount->options = text("%s,keep_max=2M", mount->options);
    mount_start(mount);
    await_shown("rdd_1_0 rdd_2_0");
    watch_await_links("disk", 2);
}

MountTest(watched_space, directories_on_one_disk_share_the_limit)
{
    make_disk();
    sh("mkdir -p disk/more/blockmgr-b/0c");
    watch_new("disk/spark", "fanotify", "watch=disk/more,keep=1h,keep_max=3M");
    sh(WITH_JOB "write rdd_0_0 2M; write ../../../more/blockmgr-b/0c/rdd_1_0 2M");
    assert_text(sh("stat -c %%h disk/{spark,more}/*/0c/* | xargs"), "1 2");
}

MountTest(watched_space, so_do_the_links_of_a_store_whose_daemon_is_gone)
{
    struct mount *mount = watch_disk("keep_max=3M");
    sh(WITH_JOB "write rdd_0_0 2M; rm " BLOCKS "/*");
    mount_crash(mount);
    sh("rm -r mnt.store/*");
    mount_start(mount);
    sh(WITH_JOB "write rdd_1_0 2M");
    watch_await_links("disk", 1);
    assert_contains(watch_field("keep_problem"), "gc --kept");
    assert_contains(sh_fails(1, "blockfs gc --kept disk/spark"), "its daemon is running");
    sh(WITH_JOB "write rdd_2_0 2M; rm " BLOCKS "/*");
    await_shown("rdd_2_0");
    assert_text(watch_field("keep_problem"), "null");
}

/* ---- reserve= ---- */

MountTest(watched_space, kept_blocks_give_way_to_the_reserve_and_no_more_than_that)
{
    watch_disk("keep_max=100%,reserve=20M");
    sh(WITH_JOB "write rdd_0_0 1M; for i in {1..4}; do write rdd_${i}_0 4M; done;"
                "rm " BLOCKS "/rdd_[1-4]_0");
    await_shown("rdd_0_0 rdd_1_0 rdd_2_0 rdd_3_0 rdd_4_0");
    fill_disk_but(14);
    watch_await_links("disk", 3);
    sh("rm " BLOCKS "/*");
    await_shown("rdd_0_0 rdd_3_0 rdd_4_0");
}

MountTest(watched_space, a_disk_below_its_reserve_holds_no_link_even_to_a_live_block)
{
    watch_disk("reserve=20%");
    sh(WITH_JOB "write rdd_0_0 1M");
    watch_await_links("disk", 1);
    fill_disk_but(4);
    watch_await_links("disk", 0);
    sh(WITH_JOB "write rdd_1_0 1M");
    assert_number(stat_of(BLOCKS "/rdd_1_0").st_nlink, 1);
    assert_contains(watch_field("keep_problem"), "reserve=");
    sh(WITH_JOB "rm disk/filler " BLOCKS "/*; write rdd_2_0 1M; rm " BLOCKS "/*");
    await_shown("rdd_2_0");
    assert_text(watch_missed(), "reserve=2");
    assert_text(watch_field("keep_problem"), "null");
}

MountTest(watched_space, nor_does_one_that_is_short_of_inodes)
{
    watch_disk("reserve=20%");
    sh(WITH_JOB "write rdd_0_0 1; write rdd_1_0 1; rm " BLOCKS "/rdd_0_0");
    watch_await_links("disk", 2);
    sh("cd disk; seq $(($(stat -f -c %%d .) - 50)) | xargs touch");
    watch_await_links("disk", 0);
}

/* ---- A job that fills and empties the disk, while the daemon is stopped and killed ---- */

enum {
    MAX_LIVE = 512,
    LARGEST_BLOCK = 1 << 20,
    JOB_PERCENT = 85 /* of the disk, which leaves keep_max= and a little more */
};

enum daemon_state {
    RUNNING,
    STOPPED,
    DEAD
};

struct job {
    struct mount *mount;
    bool may_kill;
    enum daemon_state daemon;
    struct statvfs disk;
    unsigned stage;
    size_t live;
    size_t live_bytes;
    struct {
        char path[80];
        bool is_on_record; /* the catalog has it, so a daemon that comes later knows of it */
    } blocks[MAX_LIVE];
    long deleted;
    long deleted_off_record;
    long may_be_unknown; /* of the deleted blocks, since a kill came before their record */
    long kills;
    long most_links;
};

static struct {
    long count;
    long bytes;
} links;

static int add_link(const char *path, const struct stat *file, int kind, struct FTW *place)
{
    (void)path, (void)place;
    links.count += kind == FTW_F;
    links.bytes += kind == FTW_F ? file->st_blocks * 512 : 0;
    return 0;
}

/* Only while the daemon stands still does a walk show the links of one moment. */
static void check_links(struct job *job)
{
    if (job->daemon == RUNNING)
        return;
    links.count = links.bytes = 0;
    nftw("disk/spark/.blockfs-kept", add_link, 4, FTW_PHYS);
    holds(links.count <= (long)job->disk.f_files / 10);
    holds(links.bytes <= (long)(job->disk.f_blocks * job->disk.f_frsize) / 10);
    job->most_links = links.count > job->most_links ? links.count : job->most_links;
}

static void put_on_record(struct job *job)
{
    sh("ls mnt/rdd; sync mnt/local");
    job->deleted_off_record = 0;
    for (size_t i = 0; i < job->live; i++)
        job->blocks[i].is_on_record = true;
}

static void revive_daemon(struct job *job)
{
    if (job->daemon == STOPPED)
        mount_resume(job->mount);
    if (job->daemon == DEAD) {
        job->may_be_unknown += job->deleted_off_record;
        mount_start(job->mount);
        put_on_record(job);
    }
    job->daemon = RUNNING;
}

static void perhaps_upset_daemon(struct job *job)
{
    size_t lot = dice_between(0, 59);
    if (lot < 4)
        usleep((useconds_t)dice_between(0, 30000));
    if (lot > 1) {
        /* It goes on as it is. */
    } else if (job->daemon != RUNNING) {
        check_links(job);
        revive_daemon(job);
    } else if (lot == 0 && job->may_kill) {
        mount_crash(job->mount);
        job->daemon = DEAD;
        job->kills++;
    } else {
        mount_pause(job->mount);
        job->daemon = STOPPED;
    }
    if (lot < 10)
        check_links(job);
}

/* A cached partition is written under its own name, and a map's output is renamed to it. */
static void write_block(struct job *job, size_t size)
{
    static const char zeros[LARGEST_BLOCK / 2];
    static const char *const endings[] = {"", "_0.data", "_0.index"};
    char *path = job->blocks[job->live].path;
    size_t kind = job->stage % 2 ? 0 : 1 + job->live % 2;
    snprintf(path, sizeof job->blocks->path, BLOCKS "/%s_%u_%zu%s", kind ? "shuffle" : "rdd",
             job->stage, job->live, endings[kind]);
    int fd = must(open(kind ? BLOCKS "/pending" : path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
    for (int half = 0; half < 2; half++) {
        holds(write(fd, zeros, size / 2) == (ssize_t)size / 2);
        perhaps_upset_daemon(job);
    }
    must(close(fd));
    if (kind)
        must(rename(BLOCKS "/pending", path));
    job->blocks[job->live++].is_on_record = false;
    job->live_bytes += size + 4096;
}

static void fill_and_empty(struct job *job, size_t largest)
{
    size_t bytes = job->disk.f_bavail * job->disk.f_frsize * JOB_PERCENT / 100 - largest;
    while (job->live < job->disk.f_favail * JOB_PERCENT / 100 && job->live_bytes < bytes) {
        job->stage += dice_between(0, 15) == 0;
        write_block(job, dice_between(0, largest));
    }
    for (job->live_bytes = 0; job->live > 0; job->deleted++) {
        must(unlink(job->blocks[--job->live].path));
        job->deleted_off_record += !job->blocks[job->live].is_on_record;
        perhaps_upset_daemon(job);
    }
    job->stage++;
}

/* Returns how many blocks are kept or counted. */
static long run_job(struct job *job)
{
    job->mount = watch_disk("reserve=20%");
    must(statvfs("disk", &job->disk));
    for (unsigned round = 0; round < rounds(5, 200); round++)
        fill_and_empty(job, round % 4 == 1 ? 100 : LARGEST_BLOCK);
    check_links(job);
    revive_daemon(job);
    holds(job->most_links > 0);
    return (long)sh_number("jq '.watched[0] | .kept_blocks + .evictions + .missed' "
                           "mnt/.blockfs/status.json");
}

MountTest(watched_space, a_daemon_that_is_stopped_at_random_keeps_or_counts_each_block_once)
{
    static struct job job;
    long counted = run_job(&job);
    assert_number(counted, job.deleted);
    assert_text(watch_field("gaps"), "0");
}

MountTest(watched_space, and_one_that_is_killed_each_block_that_was_on_record)
{
    static struct job job = {.may_kill = true};
    long counted = run_job(&job);
    holds(job.kills > 0 && counted >= job.deleted - job.may_be_unknown);
    assert_text(watch_field("gaps"), text("%ld", job.kills));
    tell("%ld kills; %ld blocks deleted, and %ld kept or counted", job.kills, job.deleted, counted);
}
