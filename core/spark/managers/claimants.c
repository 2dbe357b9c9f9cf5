#include "spark/managers/claimants.h"

#include "base/builder.h"
#include "base/file_io.h"
#include "base/process.h"
#include "base/text.h"
#include "spark/managers/leftover.h"

#include <argz.h>
#include <errno.h>
#include <fcntl.h>
#include <libmount.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    KTHREADD = 2, /* the pid of the kernel's first thread, which only the machine's own /proc has */
    STAMP_TOLERANCE_MS = 100
};

/*
 * Most processes are looked up as they start, so their two times agree until the clock is set. A
 * later stamp says nothing, and an earlier one proves that the clock was set after that start.
 */
int64_t clock_steady_since_ms(const struct start_time *times, size_t count)
{
    int64_t set_after_ms = INT64_MIN;
    for (size_t i = 0; i < count; i++)
        if (times[i].stamped_ms < times[i].reckoned_ms - STAMP_TOLERANCE_MS)
            set_after_ms = MAX(set_after_ms, times[i].reckoned_ms);
    int64_t steady_ms = INT64_MAX;
    for (size_t i = 0; i < count; i++)
        if (times[i].reckoned_ms > set_after_ms &&
            times[i].stamped_ms <= times[i].reckoned_ms + STAMP_TOLERANCE_MS)
            steady_ms = MIN(steady_ms, times[i].reckoned_ms);
    return steady_ms;
}

/* ---- The leftovers that a process names ---- */

/* A UUID is the same in every container, as a path is not. */
static void note_names(struct claimants *claimants, pid_t pid, const char *text)
{
    for (; (text = strchr(text, '/')); text++) {
        size_t length = leftover_name_length(text + 1);
        if (length > 0 &&
            json_object_setn_new(claimants->named, text + 1, length, json_integer(pid)) != 0)
            claimants->are_all_visible = false;
    }
}

/* Returns whether the link may lead into a shuffle service's database. */
static bool note_link(struct claimants *claimants, pid_t pid, int at, const char *name)
{
    char path[PATH_MAX];
    ssize_t size = readlinkat(at, name, path, sizeof path - 1);
    if (size < 0)
        return errno == EACCES || errno == EPERM;
    path[size] = '\0';
    note_names(claimants, pid, path);
    return strstr(path, "/" SERVICE_DATABASE) != NULL;
}

/* Returns whether it may have a shuffle service's database open. */
static bool note_open_files(struct claimants *claimants, pid_t pid, int process)
{
    bool has_database = note_link(claimants, pid, process, "cwd");
    DIR *files = list_directory(open_directory_without_links(process, "fd"));
    if (!files)
        return true;
    for (const struct dirent *each; (each = readdir(files));)
        has_database |= note_link(claimants, pid, dirfd(files), each->d_name);
    closedir(files);
    return has_database;
}

/* This is how an executor and PySpark's workers are given folders that another process made. */
static void note_environment(struct claimants *claimants, pid_t pid)
{
    struct process_strings variables;
    process_strings_read(pid, "environ", &variables);
    for (const char *each = NULL; (each = argz_next(variables.start, variables.size, each));)
        if (starts_with(each, "SPARK_") || starts_with(each, "LOCAL_DIRS=") ||
            starts_with(each, "PYTHONPATH="))
            note_names(claimants, pid, each);
    free(variables.start);
}

/* HotSpot always has the first two of these threads, and OpenJ9 the last. */
static bool is_thread_of_jvm(pid_t thread)
{
    return process_is_named(thread, "VM Thread") || process_is_named(thread, "Finalizer") ||
           process_is_named(thread, "Signal Reporter");
}

/* Anyone may read the names of a process's threads, even if its memory map is closed. */
static bool may_have_threads_of_jvm(int process)
{
    DIR *threads = list_directory(open_directory_without_links(process, "task"));
    if (!threads)
        return true;
    bool is_found = false;
    for (const struct dirent *each; !is_found && (each = readdir(threads));)
        is_found = is_thread_of_jvm((pid_t)strtol(each->d_name, NULL, 10));
    closedir(threads);
    return is_found;
}

/* Returns whether it may have a JVM in it, whatever it is called. */
static bool note_mappings(struct claimants *claimants, pid_t pid, int process)
{
    struct process_strings maps;
    if (process_strings_read(pid, "maps", &maps) < 0 || !maps.start[0]) {
        free(maps.start);
        return may_have_threads_of_jvm(process);
    }
    note_names(claimants, pid, maps.start);
    bool has_jvm = strstr(maps.start, "/libjvm.so") != NULL;
    free(maps.start);
    return has_jvm;
}

/* ---- JVMs ---- */

static bool is_service_class(const char *name)
{
    return strcmp(name, "Worker") == 0 || strstr(name, "ExternalShuffleService");
}

/*
 * Returns whether it counts as a JVM, which a launcher that is given a class of Spark's does too. A
 * process that does not answer may be anything.
 */
static bool read_arguments(struct claimants *claimants, struct claimant *jvm, bool has_jvm)
{
    struct process_strings arguments;
    if (process_strings_read(jvm->pid, "cmdline", &arguments) < 0)
        jvm->runs_spark = jvm->is_service = true;
    for (const char *each = NULL; (each = argz_next(arguments.start, arguments.size, each));) {
        bool is_class = starts_with(each, "org.apache.spark.");
        jvm->runs_spark |= is_class;
        jvm->is_service |= is_class && is_service_class(strrchr(each, '.') + 1);
        if (has_jvm)
            note_names(claimants, jvm->pid, each);
    }
    free(arguments.start);
    return has_jvm || jvm->runs_spark;
}

static int add_jvm(struct claimants *claimants, struct claimant jvm)
{
    char path[64];
    if (process_user(jvm.pid, &jvm.user) < 0)
        return -ESRCH;
    struct claimant *added = malloc(sizeof *added);
    if (!added)
        return -ENOMEM;
    snprintf(path, sizeof path, "/proc/%d/mountinfo", jvm.pid);
    jvm.mounts = mnt_new_table_from_file(path);
    jvm.next = claimants->jvms;
    *added = jvm;
    claimants->jvms = added;
    return 0;
}

/* A daemon of blockfs opens these folders to measure and show them, and needs none of them. */
static int add_process(struct claimants *claimants, pid_t pid, int process, struct builder *times)
{
    struct process_vitals vitals;
    struct stat folder;
    if (fstat(process, &folder) < 0 || !process_read_vitals(pid, &vitals))
        return -ESRCH;
    struct start_time time = {
        process_start_ms(&(struct process_id){.start_ticks = vitals.start_ticks}),
        folder.st_ctim.tv_sec * 1000 + folder.st_ctim.tv_nsec / 1000000};
    put_bytes(times, &time, sizeof time);
    if (vitals.has_exited || vitals.is_kernels || process_is_named(pid, "blockfs"))
        return 0;
    struct claimant jvm = {.pid = pid, .start_ms = time.reckoned_ms};
    jvm.may_have_database = note_open_files(claimants, pid, process);
    note_environment(claimants, pid);
    bool has_jvm = note_mappings(claimants, pid, process) || process_is_named(pid, "java");
    return read_arguments(claimants, &jvm, has_jvm) ? add_jvm(claimants, jvm) : 0;
}

/* Returns whether each process was read, or has ended. */
static bool add_processes(struct claimants *claimants, DIR *processes, struct builder *times)
{
    char own_name[16] = ""; /* which is not getpid() if /proc is of an outer namespace */
    bool is_whole = readlinkat(dirfd(processes), "self", own_name, sizeof own_name - 1) > 0;
    for (const struct dirent *each; (errno = 0, each = readdir(processes));) {
        pid_t pid = (pid_t)strtol(each->d_name, NULL, 10);
        if (pid <= 0 || strcmp(each->d_name, own_name) == 0)
            continue;
        int process = open_without_links(dirfd(processes), each->d_name, O_PATH);
        if (process < 0 || add_process(claimants, pid, process, times) < 0)
            is_whole &= faccessat(dirfd(processes), each->d_name, F_OK, 0) < 0 &&
                        (errno == ENOENT || errno == ESRCH);
        if (process >= 0)
            close(process);
    }
    return is_whole && errno == 0;
}

void claimants_find(struct claimants *claimants)
{
    struct process_vitals kthreadd;
    struct builder times = {0};
    claimants_clear(claimants);
    DIR *processes = opendir("/proc");
    if (!processes)
        return;
    claimants->named = json_object();
    claimants->are_all_visible = process_read_vitals(KTHREADD, &kthreadd) && kthreadd.is_kernels;
    if (!add_processes(claimants, processes, &times) || times.has_failed)
        claimants->are_all_visible = false;
    closedir(processes);
    int64_t steady_ms =
        clock_steady_since_ms((const void *)times.start, times.size / sizeof(struct start_time));
    for (struct claimant *jvm = claimants->jvms; jvm; jvm = jvm->next)
        if (jvm->start_ms < steady_ms)
            jvm->start_ms = INT64_MIN;
    builder_free(&times);
}

void claimants_clear(struct claimants *claimants)
{
    for (struct claimant *jvm = claimants->jvms, *next; jvm; jvm = next) {
        next = jvm->next;
        mnt_unref_table(jvm->mounts);
        free(jvm);
    }
    json_decref(claimants->named);
    *claimants = (struct claimants){0};
}
