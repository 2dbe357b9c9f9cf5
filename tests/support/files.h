/* File calls that fail the test, at the caller's line, unless they end as expected. */
#pragma once

#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* Gives the result of a system call that must not fail. */
#define must(call) must_at(__FILE__, __LINE__, #call, (call))
int must_at(const char *file, int line, const char *call, ssize_t result);

/* The system call must fail, with this errno. */
#define must_fail(error, call) must_fail_at(__FILE__, __LINE__, #call, error, (call))
void must_fail_at(const char *file, int line, const char *call, int error, ssize_t result);

#define assert_text(actual, expected)                                                \
    do {                                                                             \
        const char *got = (actual);                                                  \
        const char *wanted = (expected);                                             \
        cr_assert(strcmp(got, wanted) == 0, "expected:\n%s\ngot:\n%s", wanted, got); \
    } while (0)

#define assert_number(actual, expected)                                         \
    do {                                                                        \
        long long got = (long long)(actual);                                    \
        long long wanted = (long long)(expected);                               \
        cr_assert(got == wanted, "%s is %lld, not %lld", #actual, got, wanted); \
    } while (0)

#define assert_between(actual, low, high)                                         \
    do {                                                                          \
        long long got = (long long)(actual);                                      \
        cr_assert(got >= (long long)(low) && got <= (long long)(high),            \
                  "%s is %lld, not %lld to %lld", #actual, got, (long long)(low), \
                  (long long)(high));                                             \
    } while (0)

#define assert_recent(seconds) assert_between(seconds, time(NULL) - 600, time(NULL) + 1)

/* Ignores case. */
#define assert_contains(whole, part)                                        \
    do {                                                                    \
        const char *got = (whole);                                          \
        const char *wanted = (part);                                        \
        cr_assert(strcasestr(got, wanted), "no '%s' in:\n%s", wanted, got); \
    } while (0)

/* Contents are text, and what is returned lives until the test ends. */
void write_file(const char *path, const char *content);
void write_text(int fd, const char *content);
const char *read_file(const char *path);
const char *read_from_start(int fd);

/* Creates or empties a file, and leaves it open for writing after `content`. */
int start_file(const char *path, const char *content);

struct stat stat_of(const char *path);

/* fsync() of a file or a directory. */
void sync_path(const char *path);

/* The whole file in a shared mapping, which outlives the descriptor. The caller unmaps it. */
char *map_shared(int fd, int protection);

/* `name` is what follows "user.blockfs.". set_attribute() returns what setxattr() does. */
const char *attribute(const char *path, const char *name);
int set_attribute(const char *path, const char *name, const char *value);

/* Waits for an attribute to have a value: for what follows a close(), which no caller waits for. */
void await_attribute(const char *path, const char *name, const char *value);
