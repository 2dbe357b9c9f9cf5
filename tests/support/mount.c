#include "tests/support/mount.h"

#include "tests/support/process.h"

#include <libgen.h>
#include <linux/magic.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/vfs.h>

#define TEST_SECONDS (getenv("BLOCKFS_SOAK") ? "3600" : "240")
enum {
    MAX_MOUNTS = 8,
    POLL_MICROSECONDS = 2000
};

static struct mount mounts[MAX_MOUNTS];
static size_t mounts_made;
static bool passed;
static bool has_own_mounts;
static pid_t watchdog;
static int watchdog_input;

static void start_watchdog(void)
{
    int ends[2];
    must(pipe2(ends, O_CLOEXEC));
    const char *argv[] = {WATCHDOG_PROGRAM, scratch_dir(), text("%d", getpid()), TEST_SECONDS,
                          NULL};
    watchdog =
        process_start(argv, (struct process_options){ends[0], STDERR_FILENO, STDERR_FILENO, 0});
    watchdog_input = ends[1];
    close(ends[0]);
}

/*
 * Gives the test a mount namespace of its own, if it may have one. Then no other program can wake
 * its daemons with a request or a mount, nor keep them running by holding a copy of their mounts.
 */
static void hide_mounts(void)
{
    has_own_mounts = unshare(CLONE_NEWNS) == 0;
    if (has_own_mounts)
        must(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
}

void mount_test_begin(void)
{
    hide_mounts();
    char program[] = BLOCKFS_PROGRAM;
    must(setenv("PATH", text("%s:%s", dirname(program), getenv("PATH")), 1));
    must(setenv("SAMPLES", FIXTURES_DIR "/spark", 1));
    must(setenv("LC_ALL", "C.UTF-8", 1));
    umask(022);
    start_watchdog();
    must(chdir(scratch_dir()));
}

void mount_test_end(void)
{
    must(chdir(scratch_dir()));
    for (size_t i = mounts_made; i-- > 0;)
        if (mounts[i].pid)
            mount_stop(&mounts[i]);
    passed = true;
}

void mount_test_clean_up(void)
{
    for (size_t i = 0; i < mounts_made && !passed; i++)
        if (access(mounts[i].log, R_OK) == 0 && mount_log(&mounts[i])[0])
            cr_log_warn("%s/%s: the daemon logged:\n%.8000s", criterion_current_suite->name,
                        criterion_current_test->name, mount_log(&mounts[i]));
    for (size_t i = 0; i < mounts_made; i++)
        if (mounts[i].pid && process_has_ended(mounts[i].pid))
            cr_log_warn("the daemon had ended with %d", process_wait(mounts[i].pid));
        else if (mounts[i].pid)
            kill(mounts[i].pid, SIGKILL);
    if (watchdog) {
        close(watchdog_input);
        process_wait(watchdog);
    }
}

void require_root(void)
{
    if (geteuid() != 0)
        cr_skip_test("needs root");
}

void require_all_processes(void)
{
    if (sh_try("grep -qx kthreadd /proc/2/comm").status != 0)
        cr_skip_test("needs the machine's own pid namespace");
}

void require_mounts(void)
{
    int device = open("/dev/fuse", O_RDWR);
    if (device < 0)
        cr_skip_test("cannot mount: /dev/fuse: %s", strerror(errno));
    close(device);
    if (geteuid() == 0 && !has_own_mounts)
        cr_skip_test("cannot mount: root lacks CAP_SYS_ADMIN here");
}

struct mount *mount_new(const char *point, const char *options)
{
    require_mounts();
    cr_assert(mounts_made < MAX_MOUNTS);
    struct mount *mount = &mounts[mounts_made++];
    *mount = (struct mount){
        .point = scratch_path("%s", point),
        .store = scratch_path("%s.store", point),
        .log = scratch_path("%s.log", point),
        .options = options ? options : "",
    };
    must(mkdir(mount->point, 0755));
    mount_start(mount);
    return mount;
}

void require_data_path(const struct mount *mount)
{
    if (strstr(mount->options, "nopassthrough"))
        return;
    json_t *status = json_load_file(text("%s/.blockfs/status.json", mount->point), 0, NULL);
    int is_on;
    const char *reason;
    cr_assert(json_unpack(status, "{sb ss}", "passthrough", &is_on, "data_path_reason", &reason) ==
                  0,
              "the status does not name the data path");
    reason = text("%s", reason);
    json_decref(status);
    if (!is_on)
        cr_skip_test("%s", reason);
}

struct mount *mount_passthrough(const char *point, const char *options)
{
    struct mount *mount = mount_new(point, options);
    require_data_path(mount);
    return mount;
}

struct mount *mount_plain(const char *point, const char *options)
{
    return mount_new(point, text("nopassthrough%s%s", options[0] ? "," : "", options));
}

/* A predecessor's mount answers no more. This asks so little that no fault can strike it. */
static bool is_serving(const struct mount *mount)
{
    struct statfs filesystem;
    return statfs(mount->point, &filesystem) == 0 && filesystem.f_type == FUSE_SUPER_MAGIC;
}

int mount_await(struct mount *mount)
{
    mount->status = process_wait(mount->pid);
    mount->pid = 0;
    cr_assert(!has_sanitizer_report(mount_log(mount)), "a sanitizer found a fault in the daemon");
    return mount->status;
}

bool mount_try_start(struct mount *mount)
{
    cr_assert(mount->pid == 0 && !is_serving(mount), "already mounted");
    const char *daemon = getenv("BLOCKFS_DAEMON") ? getenv("BLOCKFS_DAEMON") : BLOCKFS_PROGRAM;
    const char *argv[] = {
        mount->fault ? FAULTY_PROGRAM : daemon, "mount",        "-f", mount->store, mount->point,
        mount->options[0] ? "-o" : NULL,        mount->options, NULL};
    must(mount->fault ? setenv("BLOCKFS_FAULT", mount->fault, 1) : 0);
    int nothing = must(open("/dev/null", O_RDONLY));
    int log = must(open(mount->log, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0644));
    mount->pid = process_start(argv, (struct process_options){nothing, log, log, SIGKILL});
    close(nothing);
    close(log);
    for (; !is_serving(mount); usleep(POLL_MICROSECONDS)) {
        if (process_has_ended(mount->pid)) {
            mount_await(mount);
            return false;
        }
    }
    return true;
}

void mount_start(struct mount *mount)
{
    cr_assert(mount_try_start(mount), "blockfs mount exited with %d", mount->status);
}

void mount_stop(struct mount *mount)
{
    cr_assert(mount->pid != 0, "not mounted");
    must(setenv("MOUNT_POINT", mount->point, 1));
    sh("blockfs umount \"$MOUNT_POINT\"");
    int status = mount_await(mount);
    cr_assert(status == 0, "the daemon exited with %d", status);
}

void mount_again(struct mount *mount)
{
    mount_stop(mount);
    mount_start(mount);
}

int mount_signal(struct mount *mount, int signal_number)
{
    cr_assert(mount->pid != 0 && is_serving(mount), "the daemon is not serving");
    must(kill(mount->pid, signal_number));
    return mount_await(mount);
}

const char *mount_log(const struct mount *mount)
{
    return read_file(mount->log);
}

const json_t *mount_status(const struct mount *mount)
{
    static json_t *status;
    json_decref(status);
    must(setenv("MOUNT_POINT", mount->point, 1));
    const char *output = sh("blockfs status --json \"$MOUNT_POINT\"");
    status = json_loads(output, 0, NULL);
    cr_assert(json_is_object(status), "not a JSON object: %s", output);
    return status;
}

int64_t mount_count(const struct mount *mount, const char *field)
{
    const json_t *value = json_object_get(mount_status(mount), field);
    cr_assert(json_is_integer(value), "the status has no integer '%s'", field);
    return json_integer_value(value);
}
