/* The process on whose behalf a request is served, for access checks. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct caller {
    uid_t uid;
    gid_t gid;
    pid_t pid; /* of a thread; zero if it is outside our pid namespace */

    /* Optional, and slow. As getgroups(2), but it gives the whole count, or a negative errno. */
    int (*get_groups)(void *context, int size, gid_t *groups);
    void *context;
    uint64_t request; /* never the same for two requests, since a process can change its groups */
};

/*
 * Reads the caller's supplementary groups, unless this thread has them already. That is I/O, so no
 * lock may be held. Accepts NULL.
 */
void caller_read_groups(const struct caller *caller);

/* 1 or 0; or -ENODATA if the answer lies in groups that this thread has not read. Does no I/O. */
int caller_is_in_group(const struct caller *caller, gid_t group);
