/* The life of a FUSE mount, whatever it serves. One per process. Failures are logged. */
#pragma once

#include "fs/session/meter.h"

#include <fuse_lowlevel.h>
#include <pthread.h>
#include <stdbool.h>

/* The strings are borrowed for the life of the session. */
struct session {
    const char *source;      /* what the mount table is to show */
    const char *mount_point; /* from mount_point_prepare() */
    struct meter *meter;     /* or NULL */
    struct fuse_session *fuse;
};

/* Whether libfuse takes this one mount option. */
bool session_knows_option(const char *option);

/*
 * Asks the kernel to make name_to_handle_at() fail on this mount, because a computed file cannot be
 * found by its node id once the kernel has forgotten it. Call it from the INIT handler. Returns
 * false before Linux 6.9 or libfuse 3.17, which have no way to ask for that.
 */
bool session_refuse_file_handles(struct fuse_conn_info *connection);

/*
 * Blocks SIGTERM, SIGINT and SIGHUP, so that session_serve() can wait for them. Call it before any
 * thread starts.
 */
void session_hold_signals(void);

/* Whether one of those is waiting. For cancel_watch(), during slow work before the mount. */
bool session_is_told_to_stop(void *unused);

/* Leaves the working directory, and raises the limit on descriptors as far as it goes. */
int session_settle_process(void);

/*
 * Mounts, and answers the kernel's INIT. `options` are FUSE's own, or NULL. Unless it fails, follow
 * it with session_serve() and session_free().
 */
int session_mount(struct session *session, const char *options, const struct fuse_lowlevel_ops *ops,
                  void *userdata);

/* Serves until the mount is unmounted or aborted, or unmounts it at a signal. */
int session_serve(struct session *session);

/*
 * Has the kernel forget a name. That waits for the requests within the directory, so no such
 * request may wait for the caller. Once the session is ending, the name stays.
 */
void session_drop_name(struct fuse_session *fuse, fuse_ino_t directory, const char *name);

/* Files that are still open lose their daemon here. */
void session_free(struct session *session);

/* loop.c: the threads that read a session's requests and answer them. One loop per process. */

/*
 * Serves until the connection ends, or until loop_stop(). Every request that was begun has been
 * answered by then. `meter` may be NULL.
 */
int loop_run(struct fuse_session *fuse, struct meter *meter);

/*
 * Asks the loop that the thread `runner` is running to end. A request made just as the loop starts
 * can be missed, so repeat it until loop_run() has returned.
 */
void loop_stop(struct fuse_session *fuse, pthread_t runner);
