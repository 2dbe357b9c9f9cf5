#include "tests/support/watching.h"

#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/fanotify.h>
#include <sys/param.h>
#include <sys/utsname.h>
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

static unsigned long mask_in(const char *line, const char *field)
{
    const char *found = strstr(line, field);
    return found ? strtoul(found + strlen(field), NULL, 16) : 0;
}

/* The descriptor may have been closed since it was listed. */
static size_t count_muted_marks(const char *fdinfo)
{
    char line[512];
    size_t count = 0;
    FILE *file = fopen(fdinfo, "re");
    while (file && fgets(line, sizeof line, file)) {
        unsigned long reported = mask_in(line, " mask:") & ~mask_in(line, " ignored_mask:");
        count += (reported & (FAN_MOVED_TO | FAN_CREATE)) == FAN_MOVED_TO;
    }
    if (file)
        fclose(file);
    return count;
}

size_t mount_count_muted(const struct mount *mount)
{
    glob_t found = {0};
    size_t count = 0;
    glob(text("/proc/%d/fdinfo/*", mount->pid), 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        count += count_muted_marks(found.gl_pathv[i]);
    globfree(&found);
    return count;
}

/* Muting lasts only a moment, which a busy machine can miss. */
void mount_pause_muted(const struct mount *mount, void (*flood)(void))
{
    struct utsname system;
    must(uname(&system));
    if (strverscmp(system.release, "6.0") < 0)
        cr_skip_test("muting needs Linux 6.0");
    mount_pause(mount);
    for (int tries = 0; mount_count_muted(mount) == 0; tries++) {
        cr_assert(tries < 20, "the daemon mutes nothing");
        flood();
        mount_resume(mount);
        for (int looks = 0; looks < 100 && mount_count_muted(mount) == 0; looks++)
            usleep(5000);
        mount_pause(mount);
    }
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
