/* How many requests each kind of work takes, and how the daemon's threads share them out. */
#include "tests/support/mount.h"
#include "tests/support/process.h"

#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/vfs.h>

#define SUBDIR "mnt/local/blockmgr-a/00/"

enum {
    COUNT = 200,
    SLACK = 40 /* for the counting itself, and for what is done once */
};

static char page[4096];

static struct mount *mount_with_passthrough(void)
{
    struct mount *mount = mount_passthrough("mnt", "");
    sh("mkdir -p " SUBDIR);
    return mount;
}

static void assert_requests_each(const struct mount *mount, void (*work)(const char *), int most)
{
    int64_t before = mount_count(mount, "requests");
    for (int i = 0; i < COUNT; i++)
        work(text(SUBDIR "rdd_0_%d", i));
    assert_between(mount_count(mount, "requests") - before, 1, most * COUNT + SLACK);
}

static void create(const char *path)
{
    int fd = must(open(path, O_WRONLY | O_CREAT | O_EXCL, 0644));
    for (int i = 0; i < 4; i++)
        must(write(fd, page, sizeof page));
    must(close(fd));
}

static void read_through(const char *path)
{
    int fd = must(open(path, O_RDONLY));
    while (must(read(fd, page, sizeof page)) > 0)
        continue;
    must(close(fd));
}

static void look_at(const char *path)
{
    stat_of(path);
}

static void delete (const char *path)
{
    must(unlink(path));
}

MountTest(requests, of_small_blocks)
{
    struct mount *mount = mount_with_passthrough();
    assert_requests_each(mount, create, 4);
    assert_requests_each(mount, read_through, 2);
    sh("ls -l " SUBDIR);
    assert_requests_each(mount, look_at, 0);
    assert_requests_each(mount, delete, 2);
}

/* rsync looks for each file twice before it writes it. */
MountTest(requests, a_miss_is_remembered_unless_the_name_can_appear_by_itself)
{
    static const char *const appearing[] = {"mnt/shuffle/blockmgr-a", "mnt/shuffle/shuffle_0_0_0"};
    struct mount *mount = mount_new("mnt", "");
    int64_t before = mount_count(mount, "requests");
    for (int i = 0; i < COUNT; i++)
        must_fail(ENOENT, access("mnt/shuffle/shuffle_0_0_0.data", F_OK));
    assert_between(mount_count(mount, "requests") - before, 1, SLACK);

    for (size_t i = 0; i < 2; i++)
        must_fail(ENOENT, access(appearing[i], F_OK));
    sh("mkdir -p " SUBDIR " && head -c 16 /dev/zero | tee {" SUBDIR
       ",mnt/shuffle/}shuffle_0_0_0.index > /dev/null");
    for (size_t i = 0; i < 2; i++)
        must(access(appearing[i], F_OK));
}

static int map_output;

/* The calls of Spark's bypass-merge writer, from a trace of it. */
static void write_segment(const char *path)
{
    struct stat file;
    must_fail(ENOENT, stat(path, &file));
    int fd = must(open(path, O_WRONLY | O_CREAT | O_APPEND, 0644));
    must(fstat(fd, &file));
    must(write(fd, page, sizeof page));
    must(fstat(fd, &file));
    must(close(fd));
    must(stat(path, &file));
    fd = must(open(path, O_RDONLY));
    must(fstat(fd, &file));
    char *bytes = map_shared(fd, PROT_READ);
    must(write(map_output, bytes, sizeof page));
    must(munmap(bytes, sizeof page));
    must(fstat(map_output, &file));
    must(close(fd));
    must(unlink(path));
}

static void fetch_segment(const char *path)
{
    (void)path;
    struct stat file;
    int fd = must(open(SUBDIR "shuffle_0_0_0.index", O_RDONLY));
    must(read(fd, page, 16));
    must(close(fd));
    fd = must(open(SUBDIR "shuffle_0_0_0.data", O_RDONLY));
    must(fstat(fd, &file));
    must(read(fd, page, sizeof page));
    must(close(fd));
}

MountTest(requests, of_one_of_sparks_segments)
{
    struct mount *mount = mount_with_passthrough();
    map_output = must(open(SUBDIR "shuffle_0_0_0.data", O_WRONLY | O_CREAT | O_APPEND, 0644));
    assert_requests_each(mount, write_segment, 11);
    must(close(map_output));
    create(SUBDIR "shuffle_0_0_0.index");
    assert_requests_each(mount, fetch_segment, 4);
}

static void read_range(const char *path)
{
    int fd = must(open(text("mnt/shuffle/shuffle_0_0_%d", path[strlen(path) - 1] % 2), O_RDONLY));
    must(read(fd, page, sizeof page));
    must(close(fd));
}

MountTest(requests, of_a_range)
{
    struct mount *mount = mount_with_passthrough();
    sh("blockfs import \"$SAMPLES/lz4/blockmgr\" mnt");
    assert_requests_each(mount, read_range, 4);
}

PathsTest(requests, a_file_that_is_read_often_still_shows_each_write, "")
{
    const char *path = "mnt/test/test_a";
    for (unsigned version = 1; version < 4; version++) {
        int fd = must(open(path, O_WRONLY | O_CREAT, 0644));
        write_text(fd, text("version %u", version));
        must(close(fd));
        for (int i = 0; i < 20; i++)
            assert_text(read_file(path), text("version %u", version));
    }
    int reader = must(open(path, O_RDONLY));
    sh("printf new | dd of=%s conv=notrunc", path);
    assert_text(read_from_start(reader), "newsion 3");
    must(close(reader));
}

static void keep_busy(void)
{
    struct statfs room;
    for (int i = 0; i < 5000; i++)
        must(statfs("mnt", &room));
}

/* The store has some work left at first, so this waits for three seconds in which no thread ran. */
MountTest(requests, an_idle_daemon_is_never_woken)
{
    struct mount *mount = mount_new("mnt", "");
    keep_busy();
    sh("switches() { grep ctxt_switches /proc/%d/task/*/status; }; for try in {1..8}; do "
       "before=$(switches); sleep 3; [[ $(switches) == \"$before\" ]] && exit; done; false",
       mount->pid);
}

static long long open_count(void)
{
    return sh_number("awk '/_count.*\"open\"/ { print $NF }' mnt/.blockfs/metrics");
}

static long long thread_count(const struct mount *mount)
{
    return sh_number("ls /proc/%d/task | wc -l", mount->pid);
}

/*
 * The commit waits for the test's own lock on the catalog, and each overwriting open for the
 * commit.
 */
MountTest(requests, many_that_wait_hold_up_no_other_and_their_threads_end)
{
    enum {
        WAITERS = 60
    };
    struct mount *mount = mount_new("mnt", "");
    sh("for i in {1..%d}; do echo old > mnt/test/test_$i; done; sync mnt/test/*", WAITERS);
    long long opens = open_count();
    sqlite3 *db;
    assert_number(sqlite3_open("mnt.store/catalog.db", &db), SQLITE_OK);
    sqlite3_busy_timeout(db, 60000);
    assert_number(sqlite3_exec(db, "BEGIN IMMEDIATE", NULL, NULL, NULL), SQLITE_OK);
    const char *script =
        text("for i in {1..%d}; do echo new > mnt/test/test_$i & done; wait", WAITERS);
    pid_t writers = process_start((const char *[]){"bash", "-c", script, NULL},
                                  (struct process_options){0, 2, 2, SIGKILL});
    sh_eventually("(($(ls /proc/%d/task | wc -l) > %d))", mount->pid, WAITERS);
    sh("echo other > mnt/test/test_b; cat mnt/test/test_b");
    cr_assert(!process_has_ended(writers));
    long long busy = thread_count(mount);
    sqlite3_close(db);
    assert_number(process_wait(writers), 0);
    sh_eventually("(($(ls /proc/%d/task | wc -l) < %lld))", mount->pid, busy - WAITERS / 2);
    /* The threads that ended have counted their last requests too. Each reading is an open. */
    assert_between(open_count() - opens, WAITERS, WAITERS + 2);
}
