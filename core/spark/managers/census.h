/*
 * The executors and drivers that are running, and the folders that each of them uses. Taking a
 * census reads /proc, so the caller holds no lock. It waits for no disk.
 */
#pragma once

#include "spark/managers/jvm.h"

#include <sys/stat.h>

enum folder_use {
    USE_APP_DIR,   /* a local directory that the cluster manager has made for one application */
    USE_LOCAL_DIR, /* one that any application may share */
    USE_WRITING    /* a manager's folder in which the process has a file open for writing */
};

/* One process's use of one folder. */
struct folder_user {
    struct folder_user *next;
    struct spark_jvm jvm;
    enum folder_use use;
    dev_t device;
    ino_t inode; /* zero if the path could not be followed without waiting */
    char path[];
};

struct census {
    struct folder_user *users;
    int64_t taken_ms; /* since 1970 */
};

/* Replaces what `census` held, which is all zeros at first. What cannot be read is left out. */
void census_take(struct census *census);
void census_clear(struct census *census);

/* Whether the folder that is used is the one with this status and this absolute path. */
bool census_is_folder(const struct folder_user *user, const struct stat *folder, const char *path);
