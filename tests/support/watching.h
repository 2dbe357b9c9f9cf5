/* Tests of watched directories. The mount is on "mnt", and unless a test says so it watches
 * "spark". */
#pragma once

#include "tests/support/mount.h"

/* Before a command: `put PATH TEXT` makes a file and its folders, and `map DIR` a map's output. */
#define WITH_PUT                                                             \
    "put() { mkdir -p \"$(dirname \"$1\")\"; printf %%s \"$2\" > \"$1\"; };" \
    "map() { put $1/shuffle_0_0_0.data firstsecond;"                         \
    " printf '\\0\\0\\0\\0\\0\\0\\0%%b' '\\0' '\\05' '\\013' > $1/shuffle_0_0_0.index; };"

/* Two tests, one for each kind of events. The body gets `events`, for watch_new(). */
#define EventsTest(suite, name)                                              \
    static void suite##_##name##_body(const char *events);                   \
    MOUNT_CASE(suite, name##_by_fanotify, suite##_##name##_body("fanotify")) \
    MOUNT_CASE(suite, name##_by_inotify, suite##_##name##_body("inotify"))   \
    static void suite##_##name##_body(const char *events)

/*
 * Makes `directory` if need be, and mounts "mnt" to watch it, with reserve=0 unless `options` say
 * otherwise. Skips the test if the events are fanotify's and the user is not root.
 */
struct mount *watch_new(const char *directory, const char *events, const char *options);

/* One field of the status of the first watched directory, as jq prints it. */
const char *watch_field(const char *field);

/* Its counts of missed blocks that are not zero, as "REASON=COUNT ...". */
const char *watch_missed(void);

/* What the type directories of "mnt" hold, on one line, as PATH=CONTENT. */
const char *watch_shown(void);

/* Waits until the watched directory has that many links to blocks. */
void watch_await_links(const char *directory, long count);

/* A shell that passes for an executor of "spark". It runs these, and lives until it is killed. */
pid_t executor_start(const char *commands);

/* Stops the daemon, so that the changes until mount_resume() reach it all at once. */
void mount_pause(const struct mount *mount);
void mount_resume(const struct mount *mount);

/* Kills the daemon and takes its mount away. */
void mount_crash(struct mount *mount);

/* Makes and deletes that many temp blocks in the directory. */
void flood_with_temps(const char *directory, size_t count);

/* Causes more events in the directory than the kernel queues. The daemon must be paused. */
void overflow_events(const char *directory);
