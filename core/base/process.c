#include "base/process.h"

#include "base/error.h"
#include "base/monotonic.h"

#include <bsd/string.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static FILE *open_of(pid_t pid, const char *file)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, file);
    return fopen(path, "re");
}

/* Reads as much of the file as fits. */
static bool read_of(pid_t pid, const char *name, char *text, size_t size)
{
    FILE *file = open_of(pid, name);
    if (!file)
        return false;
    size_t length = fread(text, 1, size - 1, file);
    text[length] = '\0';
    fclose(file);
    return length > 0;
}

/* The fields of /proc/PID/stat are numbered as in proc(5). The second may hold any character. */
bool process_read_vitals(pid_t pid, struct process_vitals *vitals)
{
    enum {
        STATE = 3,
        PARENT = 4,
        FLAGS = 9,
        THREADS = 20,
        START = 22,
        KERNEL_THREAD_FLAG = 0x200000
    };
    char text[1024];
    char *rest = read_of(pid, "stat", text, sizeof text) ? strrchr(text, ')') : NULL;
    const char *fields[START + 1] = {NULL};
    for (int field = STATE - 1; rest && field <= START; field++)
        fields[field] = strsep(&rest, " ");
    if (!rest)
        return false;
    vitals->is_kernels = strtoul(fields[FLAGS], NULL, 10) & KERNEL_THREAD_FLAG;
    /* A process whose first thread has ended looks like a zombie too. */
    vitals->has_exited = strchr("ZX", fields[STATE][0]) && strtol(fields[THREADS], NULL, 10) <= 1;
    vitals->parent = (pid_t)strtol(fields[PARENT], NULL, 10);
    vitals->start_ticks = strtoull(fields[START], NULL, 10);
    return true;
}

/* Fails if /proc belongs to another pid namespace, where our pids mean other processes. */
static bool locate_self(struct process_id *id)
{
    char own_pid[16] = "";
    struct stat namespace;
    if (readlink("/proc/self", own_pid, sizeof own_pid - 1) < 0 ||
        strtol(own_pid, NULL, 10) != getpid() || stat("/proc/self/ns/pid", &namespace) < 0)
        return false;
    id->pid_namespace = namespace.st_ino;
    return boot_id(id->boot) == 0;
}

int process_identify(pid_t thread, struct process_id *id, pid_t *parent)
{
    static const char label[] = "\nTgid:";
    char status[512];
    const char *line =
        read_of(thread, "status", status, sizeof status) ? strstr(status, label) : NULL;
    if (!line || !locate_self(id))
        return -ESRCH;
    id->pid = (pid_t)strtol(line + strlen(label), NULL, 10);
    struct process_vitals vitals;
    if (!process_read_vitals(id->pid, &vitals))
        return -ESRCH;
    id->start_ticks = vitals.start_ticks;
    *parent = vitals.parent;
    return 0;
}

int process_user(pid_t pid, uid_t *user)
{
    static const char label[] = "\nUid:";
    char status[512];
    char *rest = read_of(pid, "status", status, sizeof status) ? strstr(status, label) : NULL;
    if (!rest)
        return -ESRCH;
    rest += strlen(label);
    for (int column = 0; column < 4; column++) /* real, effective, saved, and for files */
        *user = (uid_t)strtoul(rest, &rest, 10);
    return 0;
}

bool process_is_named(pid_t pid, const char *name)
{
    char text[32];
    size_t length = strlen(name);
    return read_of(pid, "comm", text, sizeof text) && strncmp(text, name, length) == 0 &&
           strcmp(text + length, "\n") == 0;
}

int64_t process_start_ms(const struct process_id *id)
{
    int64_t boot_ms = clock_ms(CLOCK_REALTIME) - clock_ms(CLOCK_BOOTTIME);
    return boot_ms + (int64_t)id->start_ticks * 1000 / sysconf(_SC_CLK_TCK);
}

enum process_state process_state(const struct process_id *id)
{
    struct process_id self;
    if (!locate_self(&self))
        return PROCESS_UNKNOWN;
    if (strcmp(self.boot, id->boot) != 0)
        return PROCESS_DEAD;
    if (self.pid_namespace != id->pid_namespace)
        return PROCESS_UNKNOWN;
    struct process_vitals vitals;
    if (process_read_vitals(id->pid, &vitals))
        return vitals.start_ticks == id->start_ticks && !vitals.has_exited ? PROCESS_ALIVE
                                                                           : PROCESS_DEAD;
    /* With hidepid, /proc leaves out processes that do exist. */
    return kill(id->pid, 0) < 0 && errno == ESRCH ? PROCESS_DEAD : PROCESS_UNKNOWN;
}

void process_id_print(const struct process_id *id, char text[PROCESS_ID_TEXT_SIZE])
{
    snprintf(text, PROCESS_ID_TEXT_SIZE, "%d %" PRIu64 " %" PRIu64 " %s", id->pid, id->start_ticks,
             id->pid_namespace, id->boot);
}

int process_id_parse(const char *text, struct process_id *id)
{
    char *rest;
    id->pid = (pid_t)strtol(text, &rest, 10);
    id->start_ticks = strtoull(rest, &rest, 10);
    id->pid_namespace = strtoull(rest, &rest, 10);
    bool is_whole = *rest == ' ' && strlcpy(id->boot, rest + 1, BOOT_ID_SIZE) == BOOT_ID_SIZE - 1;
    return is_whole && id->pid > 0 ? 0 : -EINVAL;
}

int require_proc(void)
{
    if (access("/proc/self", F_OK) == 0)
        return 0;
    return error_explain(-ENOSYS, "mounts and stores need /proc; run 'mount -t proc proc /proc'");
}

int boot_id(char id[BOOT_ID_SIZE])
{
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    if (!file)
        return -errno;
    int error = fgets(id, BOOT_ID_SIZE, file) ? 0 : -EIO;
    fclose(file);
    return error;
}
