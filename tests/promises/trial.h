/* What the tests of the promises share. Their mount is on "mnt". */
#pragma once

#include "tests/promises/ledger.h"
#include "tests/support/dice.h"
#include "tests/support/mount.h"

/* So little that the ledger's load spills all the time. */
#define TIGHT_MEMORY "memory=512K"

/* The first for a plain run, and the second for tools/test --soak. */
unsigned rounds(unsigned brief, unsigned soak);

/* A line for whoever runs the tests. */
void tell(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* fsck must find the unmounted store clean. */
void assert_clean(const struct mount *mount);

/* The mount must keep the ledger's promises, and count just the space that its files take. */
void assert_kept(struct mount *mount, struct ledger *ledger, const char *when);

/* Mounts a tmpfs on "memory", where a sync costs nothing. */
void memory_new(void);

/* Makes a filesystem in a file, and mounts it on "disk". Skips the test if this machine cannot. */
void disk_new(const char *type, unsigned mebibytes);

/* Makes "disk" lose all that it has not flushed, and fail from now on. */
void disk_cut_power(void);
void disk_mount_again(void);
