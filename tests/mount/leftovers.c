/* The folders that jobs left in a watched directory, in status and gc. */
#include "tests/support/process.h"
#include "tests/support/watching.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

/* For the shell. Each test has its own names, since gc leaves a name that any process is using. */
#define UUID "-${TEST_ID}-abf7-48d3-a354-a366f17079e"
#define MANAGER "blockmgr" UUID "1"
#define SCRATCH "spark" UUID "2"
#define WORKER "spark" UUID "3"
#define EXECUTOR WORKER "/executor" UUID "4/blockmgr" UUID "5"

static void choose_names(void)
{
    must(setenv("TEST_ID", text("%08x", getpid()), true));
}

static const char *expand(const char *names)
{
    return sh("cat <<END\n%s\nEND", names);
}

/* What a killed driver leaves: three files of 30 bytes in all. */
static void leave_a_job(void)
{
    sh(WITH_PUT "put spark/" MANAGER "/0c/rdd_0_0 0123456789;"
                "put spark/" SCRATCH "/userFiles/a.jar 0123456789;"
                " put spark/" SCRATCH "/pyspark/spill 0123456789");
}

static void leave_other_names(void)
{
    sh(WITH_PUT "for name in spark-events spark-warehouse spark-3.5.1 blockmgr-a " MANAGER ".old"
                " my-" SCRATCH " spark" UUID " spark" UUID
                "G; do put spark/$name/0c/rdd_0_0 x; done;"
                "put spark/spark" UUID "6 x; put outside/0c/rdd_0_0 x;"
                "ln -s ../outside spark/blockmgr" UUID "7");
}

static void await_count(int folders, int bytes)
{
    sh_eventually("blockfs status --json mnt |"
                  " jq -e '.watched[0].leftovers | .folders == %d and .bytes == %d'",
                  folders, bytes);
}

EventsTest(leftovers, are_counted_by_their_exact_names_and_age)
{
    choose_names();
    leave_a_job();
    leave_other_names();
    sh(WITH_PUT "put spark/deeper/" EXECUTOR "/0c/rdd_0_0 12345");
    watch_new("spark", events, "");
    sh(WITH_PUT "sleep 0.02; put spark/blockmgr" UUID "8/0c/rdd_0_0 later");
    await_count(3, 35);
    assert_contains(sh("blockfs status mnt"), "3 folders (35B) from before the mount");
    assert_text(sh("awk '/^blockfs_watched_leftover/ { print $NF }' mnt/.blockfs/metrics"),
                "3\n35");
    sh("printf 12 >> spark/" SCRATCH "/userFiles/a.jar");
    await_count(3, 37);
    sh("rm -r spark/" MANAGER);
    assert_text(watch_field("leftovers.folders"), "2");
    await_count(2, 27);
}

/* ---- gc ---- */

#define GC "blockfs gc --watched --older-than "
#define WORKER_CLASS "org.apache.spark.deploy.worker.Worker"

/* No JVM elsewhere on this machine can reach a disk that only this test has mounted. */
static void make_own_disk(const char *type)
{
    require_root();
    choose_names();
    require_all_processes();
    sh("mkdir spark; mount -t %s -o mode=755 disk spark", type);
}

/* A shell that passes for an idle JVM, by its name. It has run `commands` when this returns. */
static pid_t start_process(const char *name, const char *commands, const char *arguments)
{
    write_file("script",
               text("%s; : > %s; exec 3<> <(:); read -u 3", commands, scratch_path("started")));
    const char *argv[] = {
        "bash", "-c", text("ln -sf $BASH %s; exec ./%s script %s", name, name, arguments), NULL};
    int nothing = must(open("/dev/null", O_RDWR));
    pid_t pid = process_start(argv, (struct process_options){nothing, nothing, nothing, SIGKILL});
    must(close(nothing));
    sh_eventually("rm started");
    return pid;
}

static void end_process(pid_t pid)
{
    must(kill(pid, SIGKILL));
    process_wait(pid);
}

/* Longer than the error that gc allows the clocks. */
static void let_folders_age(void)
{
    sh("sleep 0.2");
}

static void assert_all_stay(const char *reason)
{
    const char *before = sh("find spark | sort");
    assert_contains(sh(GC "0 mnt 2>&1"), reason);
    assert_text(sh("find spark | sort"), before);
}

MountTest(gc_leftovers, removes_a_killed_jobs_folders_and_nothing_else)
{
    make_own_disk("tmpfs");
    leave_other_names();
    const char *others = sh("find spark outside | sort");
    pid_t older_program = start_process("sshd", ":", "");
    leave_a_job();
    sh("ln -s $PWD/outside spark/" SCRATCH "/link");
    let_folders_age();
    pid_t newer_job = start_process("java", ":", "org.apache.spark.deploy.SparkSubmit");
    mount_new("mnt", "watch=spark");
    assert_contains(sh("blockfs gc --watched mnt; blockfs gc --older-than 0 mnt"),
                    "Removed 0 files (0B)\nRemoved 0 files");
    assert_text(sh(GC "0 --dry-run --json mnt | jq -c '[.manager, .files, .removed]' | sort"),
                expand("[\"" MANAGER "\",1,false]\n[null,3,false]"));
    assert_contains(sh(GC "0 mnt"), "Removed 4 files");
    assert_text(sh("find spark outside | sort"), others);
    assert_text(watch_field("leftovers.folders"), "0");
    end_process(older_program);
    end_process(newer_job);
}

MountTest(gc_leftovers, goes_by_the_last_write_and_keeps_blocks_as_asked)
{
    make_own_disk("tmpfs");
    leave_a_job();
    sh("find spark/* ! -name spill -exec touch -d '2 hours ago' {} +");
    mount_new("mnt", "watch=spark,keep=1h,reserve=0");
    assert_contains(sh(GC "1h mnt 2>&1"), expand(SCRATCH ": it was written more recently"));
    assert_text(sh("ls spark"), expand(SCRATCH));
    assert_text(watch_shown(), expand("rdd/" MANAGER "/rdd_0_0=0123456789"));
}

MountTest(gc_leftovers, removes_the_folders_of_a_job_that_dies_after_the_mount)
{
    make_own_disk("tmpfs");
    mount_new("mnt", "watch=spark");
    pid_t driver = start_process("java", ":", "");
    leave_a_job();
    assert_all_stay(text("process %d may own it", driver));
    end_process(driver);
    sh(GC "0 mnt");
    assert_text(sh("ls spark"), "");
}

/* Such a disk records no birth times, and dates a folder up to a second before its maker's start.
 */
MountTest(gc_leftovers, leaves_a_live_jobs_folders_on_a_disk_with_small_inodes)
{
    make_own_disk("tmpfs");
    sh("mkfs.ext4 -q -I 128 image 4M");
    if (sh_try("mount -o loop image spark && rmdir spark/lost+found").status != 0)
        cr_skip_test("cannot mount ext4 on a loop device");
    mount_new("mnt", "watch=spark");
    sh("until [[ $EPOCHREALTIME == *.[2-6]* ]]; do sleep 0.05; done");
    pid_t driver = start_process("java", ":", "");
    leave_a_job();
    assert_all_stay(text("process %d may own it", driver));
    end_process(driver);
    assert_contains(sh(GC "0 mnt"), "Removed 3 files");
}

MountTest(gc_leftovers, leaves_what_an_older_jvm_of_any_name_may_own)
{
    make_own_disk("tmpfs");
    sh("cp $(ldd $BASH | grep -o '/.*/libtinfo[^ ]*') libjvm.so");
    pid_t jvm = start_process(
        "launcher", "[[ $LD_PRELOAD ]] || LD_PRELOAD=$PWD/libjvm.so exec ./launcher $0", "");
    leave_a_job();
    mount_new("mnt", "watch=spark");
    assert_all_stay(text("process %d may own it", jvm));
    sh("chown -R nobody spark/" SCRATCH);
    sh(GC "0 mnt");
    assert_text(sh("ls spark"), expand(MANAGER));
    end_process(jvm);
    sh(GC "0 mnt");
    assert_text(sh("ls spark"), "");
}

static void *idle_as(void *name)
{
    prctl(PR_SET_NAME, name);
    while (pause() < 0)
        continue;
    return NULL;
}

/* It takes a capability to read the memory map of this process. */
static pid_t start_closed_process(char *thread_name)
{
    pid_t pid = must(fork());
    if (pid == 0) {
        pthread_t thread;
        closefrom(0);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_DUMPABLE, 0);
        pthread_create(&thread, NULL, idle_as, thread_name);
        idle_as((char[]){"server"});
    }
    sh_eventually("grep -x '%s' /proc/%d/task/*/comm", thread_name, pid);
    return pid;
}

MountTest(gc_leftovers, knows_a_jvm_by_its_threads_if_its_memory_map_is_closed)
{
    const char *gc = "setpriv --bounding-set=-all " GC "0 mnt 2>&1";
    make_own_disk("tmpfs");
    pid_t other = start_closed_process((char[]){"pool"});
    pid_t jvm = start_closed_process((char[]){"VM Thread"});
    leave_a_job();
    mount_new("mnt", "watch=spark");
    assert_contains(sh("%s", gc), text("process %d may own it", jvm));
    end_process(jvm);
    assert_contains(sh("%s", gc), "Removed 3 files");
    end_process(other);
}

MountTest(gc_leftovers, leaves_what_a_newer_process_uses)
{
    static const char *const uses[] = {
        "cd spark/spark" UUID "9", "exec 4< spark/spark" UUID "9/file",
        "[[ $SPARK_LOCAL_DIRS ]] || SPARK_LOCAL_DIRS=/elsewhere/spark" UUID "9 exec ./python $0"};
    make_own_disk("tmpfs");
    sh(WITH_PUT "put spark/spark" UUID "9/file x");
    mount_new("mnt", "watch=spark");
    for (size_t i = 0; i < sizeof uses / sizeof *uses; i++) {
        pid_t user = start_process("python", uses[i], "");
        assert_all_stay(text("process %d is using it", user));
        end_process(user);
    }
    assert_contains(sh(GC "0 mnt"), "Removed 1 file");
}

MountTest(gc_leftovers, leaves_what_a_shuffle_service_may_serve)
{
    make_own_disk("tmpfs");
    pid_t worker = start_process("java", ":", WORKER_CLASS);
    sh(WITH_PUT "map spark/" EXECUTOR "/0c");
    mount_new("mnt", "watch=spark");
    assert_all_stay(text("pid %d may serve it", worker));
    end_process(worker);
    assert_all_stay("no Worker runs now");
    let_folders_age();
    worker = start_process("java", "mkdir registeredExecutors.rdb; exec 4> $_/LOCK", WORKER_CLASS);
    assert_all_stay("may have it in its database");
    end_process(worker);
    worker = start_process("java", ":", WORKER_CLASS);
    sh("mkdir spark/registeredExecutors.ldb");
    assert_all_stay("may recover it from");
    sh("rmdir spark/registeredExecutors.ldb");
    assert_contains(sh(GC "1h mnt 2>&1"), "may have it in its database"); /* as it is starting */
    assert_contains(sh(GC "0 mnt"), "Removed 2 files");
    end_process(worker);
}

MountTest(gc_leftovers, leaves_a_dead_executors_blocks_to_its_service)
{
    make_own_disk("tmpfs");
    pid_t executor = executor_start("mkdir -p spark/" MANAGER "/0c; : > $_/shuffle_0_0_0.data");
    sh_eventually("ls spark/*/0c/*; mkdir spark/registeredExecutors.ldb");
    mount_new("mnt", "watch=spark");
    end_process(executor);
    sh("jq -e 'any(.managers[]; .alive == false)' mnt/.blockfs/status.json");
    assert_all_stay("may recover it from");
    sh("rmdir spark/registeredExecutors.ldb");
    assert_contains(sh(GC "0 mnt"), "Removed 1 file");
}

/* An executor that dynamic allocation has released. Its manager lies at this path. */
static void release_an_executor(const char *manager)
{
    pid_t executor = executor_start(
        text("mkdir -p %s/0c; ls mnt/rdd; : > %s/0c/shuffle_0_0_0.data", manager, manager));
    sh_eventually("ls mnt/shuffle/*/* && grep '\"alive\":true' mnt/.blockfs/status.json");
    end_process(executor);
    sh("rm java");
}

MountTest(gc_leftovers, leaves_a_released_executors_blocks_wherever_and_whenever_it_wrote_them)
{
    static const char *const managers[] = {"spark/" MANAGER, "spark/blockmgr-a",
                                           "mnt/local/" MANAGER};
    make_own_disk("tmpfs");
    mount_new("mnt", "watch=spark");
    for (size_t i = 0; i < sizeof managers / sizeof *managers; i++) {
        pid_t service = start_process("jvm", ":", "org.apache.spark.deploy.ExternalShuffleService");
        release_an_executor(managers[i]);
        assert_contains(sh(GC "0 mnt 2>&1"), text("pid %d may serve it", service));
        end_process(service);
        assert_contains(sh("unshare --pid --fork --mount-proc " GC "0 mnt 2>&1"), "not every");
        sh("mkdir mnt/local/registeredExecutors.ldb");
        assert_contains(sh(GC "0 mnt 2>&1"), "may recover it from");
        sh("rmdir mnt/local/registeredExecutors.ldb");
        assert_contains(sh(GC "0 mnt"), "Removed 1 file");
    }
}

MountTest(gc_leftovers, enters_no_bind_mount_in_a_dead_executors_manager)
{
    make_own_disk("tmpfs");
    mount_new("mnt", "watch=spark");
    release_an_executor("spark/" MANAGER);
    sh(WITH_PUT "put spark/precious/temp_local" UUID "1 x; mkdir spark/" MANAGER "/0d;"
                "mount --bind spark/precious $_");
    assert_contains(sh(GC "0 mnt"), "Removed 0 files");
}

MountTest(gc_leftovers, leaves_what_is_not_its_to_remove)
{
    static const char *const cases[][2] = {
        {"map usercache/u/appcache/application_1700000000000_0001/" MANAGER "/0c", "YARN serves"},
        {"map pods/p/volumes/kubernetes.io~empty-dir/d/" MANAGER "/0c", "a pod's volume"},
        {"map spark-x/executor-x/" MANAGER "/0c", "a later executor"},
        {"map copy/" MANAGER "/0c; setfattr -n user.blockfs.app -v a copy/*", "as a copy does"},
        {"put a/" SCRATCH "/m/x x; mount --bind ../outside a/*/m", "/m is a mount point"},
        {"put b/" SCRATCH "/u/x x; chown nobody b/*/u", "/u is another user's"},
        {"put c/" SCRATCH "/.blockfs-kept/x x", "holds kept blocks"},
        {"put d/" SCRATCH "/$(printf 'd/%.0s' {1..70})x x", "lies too deep"},
        {"chmod 777 open; mv open/precious open/" SCRATCH, "may have given it its name"},
    };
    make_own_disk("tmpfs");
    sh(WITH_PUT "put outside/x x; put spark/open/precious/x x; sleep 1.05");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        sh(WITH_PUT "cd spark; %s", cases[i][0]);
    mount_new("mnt", "watch=spark");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_all_stay(cases[i][1]);
}

MountTest(gc_leftovers, leaves_all_if_some_processes_are_out_of_sight)
{
    make_own_disk("tmpfs");
    leave_a_job();
    sh("chmod a+rx .; chown -R nobody spark; cp $(command -v blockfs) program");
    mount_new("mnt", "watch=spark,allow_other");
    assert_contains(sh("unshare --pid --fork --mount-proc " GC "0 mnt 2>&1"), "not every process");
    assert_contains(sh("unshare --mount sh -c 'mount -t proc -o hidepid=2 proc /proc;" AS_NOBODY
                       "./program gc --watched --older-than 0 mnt' 2>&1"),
                    "not every process");
    assert_contains(sh(AS_NOBODY "./program gc --watched --older-than 0 mnt 2>&1"),
                    "Removed 3 files");
}

MountTest(gc_leftovers, leaves_all_on_a_filesystem_that_is_not_known_to_be_local)
{
    make_own_disk("ramfs");
    leave_a_job();
    mount_new("mnt", "watch=spark");
    assert_all_stay("its filesystem (ramfs) may be shared");
}
