#include "tests/support/watching.h"

#include "tests/support/process.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/wait.h>

struct mount *watch_new(const char *directory, const char *events, const char *options)
{
    if (strcmp(events, "fanotify") == 0)
        require_root();
    sh("mkdir -p %s", directory);
    struct mount *mount =
        mount_new("mnt", text("watch=%s,reserve=0,events=%s%s%s", scratch_path("%s", directory),
                              events, options[0] ? "," : "", options));
    assert_text(watch_field("events"), events);
    return mount;
}

const char *watch_field(const char *field)
{
    return sh("jq -r '.watched[0].%s' mnt/.blockfs/status.json", field);
}

const char *watch_missed(void)
{
    return watch_field("missed_by_reason | [to_entries[] | select(.value > 0) |"
                       " \"\\(.key)=\\(.value)\"] | join(\" \")");
}

const char *watch_shown(void)
{
    return sh("cd mnt; find rdd shuffle broadcast temp -type f | sort |"
              " while read -r f; do echo \"$f=$(< \"$f\")\"; done | paste -sd ' '");
}

void watch_await_links(const char *directory, long count)
{
    sh_eventually("n=$(find %s -path '*/.blockfs-kept/*' -type f | wc -l); echo $n; ((n == %ld))",
                  directory, count);
}

pid_t executor_start(const char *commands)
{
    write_file("script", text("%s; exec 3<> <(:); read -u 3", commands));
    const char *argv[] = {
        "bash", "-c",
        "ln -s $BASH java; SPARK_EXECUTOR_DIRS=$PWD/spark exec ./java script "
        "org.apache.spark.executor.CoarseGrainedExecutorBackend --executor-id 1 --app-id app-1",
        NULL};
    int nothing = must(open("/dev/null", O_RDWR));
    pid_t pid = process_start(argv, (struct process_options){nothing, nothing, nothing, SIGKILL});
    must(close(nothing));
    return pid;
}

void mount_pause(const struct mount *mount)
{
    siginfo_t stop;
    must(kill(mount->pid, SIGSTOP));
    must(waitid(P_PID, (id_t)mount->pid, &stop, WSTOPPED));
}

void mount_resume(const struct mount *mount)
{
    must(kill(mount->pid, SIGCONT));
}

void mount_crash(struct mount *mount)
{
    assert_number(mount_signal(mount, SIGKILL), 128 + SIGKILL);
    sh("fusermount3 -uz %s", mount->point);
}

void flood_with_temps(const char *directory, size_t count)
{
    static size_t made;
    char name[64];
    int at = must(open(directory, O_PATH | O_DIRECTORY));
    while (count-- > 0) {
        snprintf(name, sizeof name, "temp_shuffle_00000000-0000-0000-0000-%012zu", ++made);
        if (mknodat(at, name, S_IFREG | 0644, 0) < 0 || unlinkat(at, name, 0) < 0)
            cr_assert_fail("cannot make and delete %s: %s", name, strerror(errno));
    }
    must(close(at));
}

static long queue_limit(const char *kind)
{
    const char *path = text("/proc/sys/fs/%s/max_queued_events", kind);
    return access(path, R_OK) == 0 ? strtol(read_file(path), NULL, 10) : 16384;
}

/* Each name is new, since fanotify merges the events of one name. */
void overflow_events(const char *directory)
{
    long inotify = queue_limit("inotify");
    long fanotify = queue_limit("fanotify");
    char from[32] = "0";
    char to[32];
    int at = must(open(directory, O_PATH | O_DIRECTORY));
    must(mknodat(at, from, S_IFREG | 0644, 0));
    for (long i = 1; i <= MAX(inotify, fanotify) + 1; i++) {
        snprintf(to, sizeof to, "%ld", i);
        if (renameat(at, from, at, to) < 0)
            cr_assert_fail("cannot rename %s: %s", from, strerror(errno));
        memcpy(from, to, sizeof to);
    }
    must(unlinkat(at, from, 0));
    must(close(at));
}
