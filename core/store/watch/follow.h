/* What a watcher does each time that it wakes. For its thread alone, without the tree's lock. */
#pragma once

#include "store/watch/changes.h"

/*
 * How long to let events gather between two calls, unless somebody asks. Spark causes ten thousand
 * a second, and waking for each would cost more than all the rest.
 */
enum {
    FOLLOWER_PAUSE_MS = 25
};

struct follower {
    struct watched *watched;
    struct events events;
    int ancestors;       /* an inotify descriptor, or -1 */
    int ancestors_error; /* by which some of them give no events */
    int waiting; /* an epoll descriptor, which is readable while there are events of either kind */
    struct owner_search owners;

    struct changes changes; /* between calls, those that the last pass has postponed */
    int64_t settled_ms;     /* when the closed blocks among those may be looked at again, or zero */
    struct changes temp_changes; /* which can wait until somebody looks */
    int64_t temp_due_ms;

    bool may_have_moved; /* the path may lead to another directory, or to none */
    bool needs_scan;
    bool has_lost_events; /* since the last scan */
    bool may_be_remote;
    int64_t scan_due_ms;                 /* WORKER_FOREVER unless events cannot be relied on */
    char identity[DISK_MOUNT_SIZE + 64]; /* of the directory that is followed; empty for none */
};

/* Call follower_free() whatever the result. */
int follower_init(struct follower *follower, struct watched *watched);
void follower_free(struct follower *follower);

/*
 * Acts on all that has happened so far. Unless `is_asked`, temp blocks and the links of blocks that
 * have only just been closed wait for a later call, and follower_is_behind() is true meanwhile.
 */
void follower_catch_up(struct follower *follower, bool is_asked);
bool follower_is_behind(const struct follower *follower);

/* When it must next be called even if no event comes, or WORKER_FOREVER. */
int64_t follower_due_ms(const struct follower *follower);
