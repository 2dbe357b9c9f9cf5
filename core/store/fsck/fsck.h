/*
 * Checking and repairing a store that no process has open.
 *
 * What can be read of the catalog is copied to a draft. Each check mends the draft as it goes, so
 * that one fault is reported once, and a repair is then only a matter of installing the draft.
 * No backing file is ever removed or changed, and the catalog that is replaced is kept.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

/* The strings live for the call. */
struct fsck_problem {
    int64_t inode;    /* zero if it is about no one file */
    const char *path; /* on the mount, or else in the store's folder */
    const char *problem;
    const char *remedy;
};

struct fsck {
    bool should_repair;
    void (*on_problem)(const struct fsck_problem *problem, void *context);
    void (*on_progress)(uint64_t backing_files, void *context);
    void *context;

    /* The results. */
    uint64_t problems;
    int64_t files;
    bool needs_recovery;        /* it was not closed cleanly, which is no problem by itself */
    char old_catalog[PATH_MAX]; /* the folder in which a repair has left it */
};

/*
 * Returns zero if the check, and any repair, ran to its end. Without `should_repair` nothing in the
 * store changes. -EBUSY, -EPROTONOSUPPORT, or -ENOENT if `path` is no store. Failures are logged.
 */
int fsck_run(const char *path, struct fsck *fsck);
