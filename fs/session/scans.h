/*
 * A queue for the requests that may take long, because they decode a whole block or read an
 * engine's state. We call them scans. Only a limited number run at a time, and fewer for one user.
 * The others wait in the queue without holding a thread, so that threads are left for the rest of
 * the mount. A scan is answered with EINTR if its caller gives up, or the daemon is stopping.
 * Thread-safe.
 */
#pragma once

#include <bsd/sys/queue.h>
#include <fuse_lowlevel.h>
#include <stdbool.h>

/* Make this the first member of a struct from malloc() that has whatever else `answer` needs. */
struct scan_job {
    fuse_req_t req;
    fuse_ino_t id;
    struct fuse_session *session;

    /*
     * Replies to the request and returns true. If it needs memory that other scans hold, it returns
     * false without replying, and is called again later. It may call cancel_check().
     */
    bool (*answer)(struct scan_job *job);

    uid_t user;
    TAILQ_ENTRY(scan_job) link;
};

/*
 * Queues the job, and frees it once it is answered. The calling thread runs it if there is room,
 * and may go on to run other jobs that are waiting.
 */
void scans_submit(struct scan_job *job);

/* Whether any scan of that node is running or waiting. */
bool scans_involve(fuse_ino_t id);
