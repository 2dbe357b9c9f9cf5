/* Whose a watched manager is. Shells with the name and the arguments of a JVM stand in for Spark.
 */
#include "tests/mount/managers.h"
#include "tests/support/process.h"

#include <signal.h>

#define EXECUTOR(app, id) \
    "org.apache.spark.executor.CoarseGrainedExecutorBackend --executor-id " id " --app-id " app
#define DRIVER "org.apache.spark.deploy.SparkSubmit "

/* It runs the script and then lives until it is killed. It starts later than any folder so far. */
static pid_t start_jvm(const char *variables, const char *arguments, const char *script)
{
    sh("rm -f ready; ln -sf \"$(command -v bash)\" java; sleep 0.04");
    write_file("script", text("%s\n: > ready; exec 3<> <(:); read -u 3", script));
    const char *argv[] = {"bash", "-c", text("%s exec ./java script %s", variables, arguments),
                          NULL};
    int nothing = must(open("/dev/null", O_RDWR));
    pid_t pid = process_start(argv, (struct process_options){nothing, nothing, nothing, SIGKILL});
    must(close(nothing));
    sh_eventually("test -e ready");
    return pid;
}

static void end_jvm(pid_t pid)
{
    must(kill(pid, SIGKILL));
    process_wait(pid);
}

static struct mount *watch(const char *events)
{
    sh("mkdir -p disk");
    return mount_new("mnt", text("watch=%s/disk,reserve=0,events=%s", sh("pwd -P"), events));
}

static void assert_owner(const char *manager, pid_t pid, const char *app)
{
    const char *found = sh("blockfs status --json mnt | jq -r '.managers[] | select(.name == "
                           "\"%s\") | \"\\(.pid) \\(.app)\"'",
                           manager);
    assert_text(text("%s %s", manager, found),
                text("%s %s %s", manager, pid ? text("%d", pid) : "null", app));
}

MountTest(watch_owners, are_executors_and_drivers_that_write_in_their_users_folders)
{
    require_root();
    sh("mkdir -p disk/blockmgr-{executor,driver,worker,copy,foreign}/0e;"
       "chown 65534 disk/blockmgr-foreign");
    watch("fanotify");
    pid_t executor = start_jvm("", EXECUTOR("app-1", "7") " --secret hunter2",
                               ": > disk/blockmgr-executor/0e/rdd_0_0;"
                               ": > disk/blockmgr-foreign/0e/rdd_0_0; ls mnt/rdd");
    pid_t driver =
        start_jvm("", DRIVER "--verbose --conf 'spark.app.name=my job' job.py --name hunter2",
                  "sh -c ': > disk/blockmgr-driver/0e/rdd_0_0; ls mnt/rdd; true'");
    start_jvm("", "org.apache.spark.deploy.worker.Worker", ": > disk/blockmgr-worker/0e/rdd_0_0");
    write_file("disk/blockmgr-copy/0e/rdd_0_0", "");
    assert_owner("blockmgr-executor", executor, "app-1");
    assert_owner("blockmgr-driver", driver, "null");
    assert_owner("blockmgr-worker", 0, "null");
    assert_owner("blockmgr-copy", 0, "null");
    assert_owner("blockmgr-foreign", 0, "null");
    assert_text(attribute("mnt/rdd/blockmgr-driver", "app_name"), "my job");
    sh_fails(1, "grep -r hunter2 mnt.store");
}

MountTest(watch_owners, are_found_among_running_executors_only_beyond_doubt)
{
    sh("mkdir -p disk/{one/blockmgr-dead,two}; ln -s disk link");
    pid_t only = start_jvm("SPARK_EXECUTOR_DIRS=/missing:$PWD/link/one", EXECUTOR("app-1", "1"),
                           "mkdir link/one/blockmgr-only");
    start_jvm("LOCAL_DIRS=$PWD/disk/two/", EXECUTOR("app-2", "1"), "");
    start_jvm("LOCAL_DIRS=$PWD/disk/two/", EXECUTOR("app-2", "2"),
              "mkdir disk/two/blockmgr-either");
    watch("inotify");
    assert_owner("blockmgr-only", only, "app-1");
    assert_owner("blockmgr-dead", 0, "app-1");
    assert_owner("blockmgr-either", 0, "app-2");

    pid_t next = start_jvm("SPARK_EXECUTOR_DIRS=$PWD/disk/one", EXECUTOR("app-1", "2"),
                           "mkdir disk/one/blockmgr-next");
    assert_owner("blockmgr-next", next, "app-1");
}

MountTest(watch_owners, of_a_shared_directory_do_not_get_what_others_have_left)
{
    sh("mkdir -p disk/{a/blockmgr-old,b}");
    pid_t driver =
        start_jvm("", DRIVER "--conf spark.local.dir=$PWD/disk/a", "mkdir disk/a/blockmgr-own");
    start_jvm("SPARK_LOCAL_DIRS=$PWD/disk/b", EXECUTOR("app-1", "1"), "mkdir disk/b/blockmgr-live");
    end_jvm(start_jvm("SPARK_LOCAL_DIRS=$PWD/disk/b", EXECUTOR("app-2", "1"),
                      "mkdir disk/b/blockmgr-dead"));
    watch("inotify");
    assert_owner("blockmgr-own", driver, "null");
    assert_owner("blockmgr-old", 0, "null");
    assert_owner("blockmgr-live", 0, "null");
    assert_owner("blockmgr-dead", 0, "null");
}

MountTest(watch_owners, are_known_by_the_files_that_they_write_but_not_by_those_they_read)
{
    sh("mkdir -p disk/blockmgr-{read,written}/0e; touch disk/blockmgr-read/0e/rdd_0_0");
    pid_t executor =
        start_jvm("", EXECUTOR("app-1", "1"),
                  "exec 4< disk/blockmgr-read/0e/rdd_0_0 5> disk/blockmgr-written/0e/rdd_0_0");
    watch("inotify");
    assert_owner("blockmgr-written", executor, "app-1");
    assert_owner("blockmgr-read", 0, "null");
}

MountTest(watch_owners, leave_the_application_to_the_path_or_to_a_copys_attribute)
{
    sh("mkdir -p "
       "disk/{appcache/application_1700000000000_0001/blockmgr-{yarn,copy},app-data/blockmgr-none};"
       "setfattr -n user.blockfs.app -v app-9 disk/appcache/*/blockmgr-copy");
    watch("inotify");
    assert_owner("blockmgr-yarn", 0, "application_1700000000000_0001");
    assert_owner("blockmgr-copy", 0, "app-9");
    assert_owner("blockmgr-none", 0, "null");
}

MountTest(owners, under_local_give_their_applications_name)
{
    mount_new("mnt", "");
    pid_t driver = start_jvm("", DRIVER "--name nightly job.jar", "mkdir mnt/local/blockmgr-a");
    assert_owner("blockmgr-a", driver, "null");
    assert_text(attribute("mnt/local/blockmgr-a", "app_name"), "nightly");
}
