/*
 * Commands as a user would type them, for tests declared with the macros of mount.h.
 *
 * A command is a printf format. It runs under `bash -euo pipefail` in the test's working directory,
 * with no input, the `blockfs` under test first on $PATH, and the Spark samples at "$SAMPLES".
 * A time-out or a sanitizer's report fails the test. Output lives until the test ends.
 */
#pragma once

/* Before a command, for root only. The test must first open its folder to other users. */
#define AS_NOBODY "setpriv --reuid=65534 --regid=65534 --clear-groups "

struct outcome {
    int status;
    const char *out, *err; /* each without its last newline */
};

/* Leaves the status for the caller to judge. */
struct outcome sh_try(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The command must succeed. Returns its standard output. */
const char *sh(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The command must succeed and print one integer. */
long long sh_number(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The command must exit with `status`. Returns its standard error. */
const char *sh_fails(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Repeats a command until it succeeds: for what follows a close(), which no caller waits for. */
void sh_eventually(const char *format, ...) __attribute__((format(printf, 1, 2)));
