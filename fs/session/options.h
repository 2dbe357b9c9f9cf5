/* The -o options of a mount. Each is honoured, or refused with the reason. */
#pragma once

#include "fs/session/listener.h"
#include "store/disk/watch_settings.h"

#include <blockfs/store.h>

/* What a daemon is started with, and keeps until it ends. */
struct mount_settings {
    struct bfs_store_options store;
    enum vfs_events events;
    double keep_max_percent;
    uint64_t keep_max_bytes;
    union listen_address listen; /* of the family AF_UNSPEC without listen= */
    bool fetches_objects;
    bool wants_passthrough;
    bool wants_auto_unmount;
};

struct mount_options {
    struct mount_settings settings;
    char **watched; /* the paths of watch=, as they were given */
    size_t watched_count;
    char **apps; /* the URLs of app=, with any passwords */
    size_t app_count;
    char *event_log; /* these three as they were given, or NULL */
    char *secret_file;
    char *ca_file;
    bool is_shared;     /* by allow_other or allow_root */
    bool makes_folders; /* by mkdir */
    bool is_remount;
    bool is_sloppy;    /* unknown options are ignored */
    bool is_for_state; /* the options of a store are refused */
    char *fuse;        /* those for libfuse and the kernel, or NULL */
    char *taken; /* all that have an effect, without passwords, as a list that can be added again;
                    or NULL */
};

struct mount_options mount_options_default(void);
void mount_options_free(struct mount_options *options);

/*
 * Adds a comma-separated list of options. Where two clash, the later one wins. Raises -EINVAL or
 * -ENOMEM.
 */
int mount_options_add(struct mount_options *options, const char *list);

/* Of a list's first option. A comma is text after a backslash or in quotes, as in context="a,b". */
size_t mount_option_length(const char *list);

/*
 * A remount can change only the kernel's flags, such as ro and noexec. Fails with -EINVAL if
 * `options` would change anything else about a mount that was made with the list `in_force`.
 */
int mount_options_check_remount(struct mount_options *options, const char *in_force);
