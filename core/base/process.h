/* Who a process is, and whether it still runs, from /proc. These calls can block; hold no lock. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Raises -ENOSYS if /proc is not mounted. Calls that go through it would blame the user's path. */
int require_proc(void);

#define BOOT_ID_SIZE 37

/* The UUID that the kernel drew at boot, as text. Fails as open(2) does. */
int boot_id(char id[BOOT_ID_SIZE]);

/* Names one process for all time, which a pid does not. */
struct process_id {
    char boot[BOOT_ID_SIZE];
    uint64_t pid_namespace;
    pid_t pid;
    uint64_t start_ticks;
};

/* The process that `thread` is part of, and its parent's pid. -ESRCH if /proc does not show it. */
int process_identify(pid_t thread, struct process_id *id, pid_t *parent);

struct process_vitals {
    bool has_exited;
    bool is_kernels; /* a thread of the kernel's own */
    pid_t parent;
    uint64_t start_ticks;
};

/* False if /proc does not show it. */
bool process_read_vitals(pid_t pid, struct process_vitals *vitals);

/* The user who owns the files that it makes. -ESRCH. */
int process_user(pid_t pid, uid_t *user);

/* Whether the file that it was started from has this name, of at most 15 bytes. */
bool process_is_named(pid_t pid, const char *name);

/* When it started, in milliseconds since 1970. */
int64_t process_start_ms(const struct process_id *id);

enum process_state {
    PROCESS_UNKNOWN,
    PROCESS_ALIVE,
    PROCESS_DEAD
};
enum process_state process_state(const struct process_id *id);

#define PROCESS_ID_TEXT_SIZE 96
void process_id_print(const struct process_id *id, char text[PROCESS_ID_TEXT_SIZE]);

/* Fails with -EINVAL. */
int process_id_parse(const char *text, struct process_id *id);

/*
 * The arguments or the environment of another process, as a vector of <argz.h>. The caller frees
 * `start`.
 *
 * The kernel reads these from that process's memory, and so waits for as long as the process is
 * stuck in a page fault, as it is on a hung disk. Here a thread of its own does that waiting.
 */
struct process_strings {
    char *start;
    size_t size;
};

/*
 * `file` is "cmdline", "environ" or "maps". Fails with -ETIMEDOUT after a second, and from then on
 * at once, until that process answers. After a failure there are no strings. Any thread may call
 * this.
 */
int process_strings_read(pid_t pid, const char *file, struct process_strings *strings);
