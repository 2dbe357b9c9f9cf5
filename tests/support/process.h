/* Child processes of a test. Errors fail the test. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct process_options {
    int in, out, err; /* its standard streams; it inherits no other descriptor */
    int death_signal; /* sent to it when the test's process ends, or 0 */
};

/* Starts argv[0] from $PATH in a session of its own, where Ctrl-C does not reach it. */
pid_t process_start(const char *const argv[], struct process_options options);

/* Waits, and gives the status as a shell does: the exit code, or 128 plus the signal. */
int process_wait(pid_t pid);

/* Does not wait, and leaves the status for process_wait(). */
bool process_has_ended(pid_t pid);

/* Whether a process's standard error holds a report from ASan, LSan, TSan or UBSan. */
bool has_sanitizer_report(const char *errors);
