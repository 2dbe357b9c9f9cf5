/*
 * Tests of local/ as an ordinary tree. The body runs twice, each time in an empty working
 * directory: first a plain one, which shows that what it expects is right, and then mnt/local.
 */
#pragma once

#include "tests/support/mount.h"

#define PosixTest(suite, name)               \
    static void suite##_##name##_body(void); \
    POSIX_CASE(suite, name, , "", "DISK_ONLY", false) static void suite##_##name##_body(void)

/* Three tests, one for each way that bytes can take. Those in memory never pass through. */
#define PosixBytesTest(suite, name)                                              \
    static void suite##_##name##_body(void);                                     \
    POSIX_CASE(suite, name, _on_disk, "", "DISK_ONLY", true)                     \
    POSIX_CASE(suite, name, _nopassthrough, "nopassthrough", "DISK_ONLY", false) \
    POSIX_CASE(suite, name, _in_memory, "", "MEMORY_AND_DISK", false)            \
    static void suite##_##name##_body(void)

/* Makes the kernel forget what it has cached, and the store load what it has saved. */
void posix_remount(void);

/* The rest serves the macros. */
#define POSIX_CASE(suite, name, suffix, options, level, needs_passthrough) \
    MOUNT_CASE(suite, name##suffix,                                        \
               posix_run(suite##_##name##_body, options, level, needs_passthrough))

void posix_run(void (*body)(void), const char *options, const char *level, bool needs_passthrough);
