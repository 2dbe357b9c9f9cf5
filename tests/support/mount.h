/*
 * Tests of the real program on real mounts.
 *
 *     MountTest(rename, keeps_the_bytes)
 *     {
 *         struct mount *mount = mount_new("mnt", "memory=1M");
 *         sh("echo bytes > mnt/rdd/a && mv mnt/rdd/a mnt/rdd/rdd_0_0");
 *         mount_again(mount);
 *         assert_text(read_file("mnt/rdd/rdd_0_0"), "bytes\n");
 *     }
 *
 * A test runs in an empty scratch folder, its working directory. It must close its files before it
 * ends: then each mount is unmounted, and a daemon that fails or draws a sanitizer's report fails
 * the test. If the test fails, crashes or hangs, every mount below the folder is still removed.
 */
#pragma once

#include "tests/support/files.h"
#include "tests/support/pattern.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/text.h"

#include <jansson.h>
#include <stdint.h>

/* Paths are absolute. */
struct mount {
    const char *point;
    const char *store;
    const char *log;
    const char *options; /* for -o, or ""; may be changed between runs of the daemon */
    const char *fault;   /* likewise; NULL, or an order for tests/faulty/faults.c */
    pid_t pid;           /* 0 while the daemon is not running */
    int status;          /* of the last daemon that ended */
};

/* Mounts a new store, "POINT.store", on a new folder POINT. Skips the test if none can be made. */
struct mount *mount_new(const char *point, const char *options);

void mount_stop(struct mount *mount);  /* `blockfs umount`; the daemon must exit cleanly */
void mount_start(struct mount *mount); /* `blockfs mount -f`; returns once it serves */
void mount_again(struct mount *mount); /* both in turn */

/* As mount_start(), but false if the daemon ends first. */
bool mount_try_start(struct mount *mount);

/* Waits for the daemon's end, and returns its status as a shell would. */
int mount_await(struct mount *mount);

/* Sends a signal, waits for the daemon's end, and returns its status as a shell would. */
int mount_signal(struct mount *mount, int signal_number);

/* What the running daemon, or else the last one, has logged. */
const char *mount_log(const struct mount *mount);

/* `blockfs status --json`, valid until the next call; and one of its integers. */
const json_t *mount_status(const struct mount *mount);
int64_t mount_count(const struct mount *mount, const char *field);

/* For a test that runs `blockfs mount` itself: skips it if this user cannot mount. */
void require_mounts(void);
void require_root(void);

/* gc removes no shuffle or RDD block unless it can see every process of the machine. */
void require_all_processes(void);

/*
 * Skips the test, with the daemon's reason, if the mount has no passthrough though its options
 * allow it. Such a test would only repeat the one that mounts with nopassthrough.
 */
void require_data_path(const struct mount *mount);

/* As mount_new(), but skips the test if the mount has no passthrough. */
struct mount *mount_passthrough(const char *point, const char *options);

/* A test with the folder, the shell and the cleanup described above. It need not mount anything. */
#define MountTest(suite, name)                       \
    static void suite##_##name##_body(void);         \
    MOUNT_CASE(suite, name, suite##_##name##_body()) \
    static void suite##_##name##_body(void)

/*
 * Two tests, one for each data path. The first skips where passthrough cannot be had. The body gets
 * `mount`, on "mnt".
 */
#define PathsTest(suite, name, options)                                                         \
    static void suite##_##name##_body(struct mount *mount);                                     \
    MOUNT_CASE(suite, name, suite##_##name##_body(mount_passthrough("mnt", options)))           \
    MOUNT_CASE(suite, name##_nopassthrough, suite##_##name##_body(mount_plain("mnt", options))) \
    static void suite##_##name##_body(struct mount *mount __attribute__((unused)))

/*
 * Four tests, one for each tier on each data path. The body gets `mount`, on "mnt", where new files
 * in "mnt/test" go to that tier.
 */
#define TiersTest(suite, name)                                       \
    static void suite##_##name##_tier(struct mount *mount);          \
    PathsTest(suite, name##_on_disk, "")                             \
    {                                                                \
        must(set_attribute("mnt/test", "level", "DISK_ONLY"));       \
        suite##_##name##_tier(mount);                                \
    }                                                                \
    PathsTest(suite, name##_in_memory, "")                           \
    {                                                                \
        must(set_attribute("mnt/test", "level", "MEMORY_AND_DISK")); \
        suite##_##name##_tier(mount);                                \
    }                                                                \
    static void suite##_##name##_tier(struct mount *mount __attribute__((unused)))

/* The rest serves the macros. Criterion ignores failures in .fini, so the checks precede it. */
#define MOUNT_CASE(suite, name, body)              \
    Test(suite, name, .fini = mount_test_clean_up) \
    {                                              \
        mount_test_begin();                        \
        body;                                      \
        mount_test_end();                          \
    }

struct mount *mount_plain(const char *point, const char *options);
void mount_test_begin(void);
void mount_test_end(void);
void mount_test_clean_up(void);
