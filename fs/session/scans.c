/*
 * The queue has no thread of its own. A job waits only while other jobs run, and the thread of one
 * of those will later run it, or cancel it.
 */
#include "fs/session/scans.h"

#include "base/cancel.h"
#include "base/monotonic.h"
#include "fs/session/reply.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Scans may take up to half of the loop's 256 threads. */
enum {
    MAX_RUNNING = 128,
    MAX_RUNNING_FOR_USER = 32,
    SWEEP_EVERY_MS = 100,
    RETRY_AFTER_US = 10 * 1000
};

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

/* The kernel shows any signal that will kill the process as a pending SIGKILL. */
#define SIGNALS_THAT_GIVE_UP                                                               \
    (SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGINT) | SIGNAL_BIT(SIGTERM) | SIGNAL_BIT(SIGHUP) | \
     SIGNAL_BIT(SIGQUIT) | SIGNAL_BIT(SIGALRM))

TAILQ_HEAD(job_queue, scan_job);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct job_queue running = TAILQ_HEAD_INITIALIZER(running);
static struct job_queue waiting = TAILQ_HEAD_INITIALIZER(waiting);
static int64_t next_sweep_ms;

/* Returns the thread's pending signals as a mask, or every signal if /proc does not say. */
static uint64_t pending_signals(pid_t thread)
{
    char line[256];
    snprintf(line, sizeof line, "/proc/%d/status", thread);
    FILE *status = fopen(line, "re");
    if (!status)
        return UINT64_MAX;
    uint64_t pending = 0;
    size_t label = strlen("SigPnd:");
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "SigPnd:", label) == 0 || strncmp(line, "ShdPnd:", label) == 0)
            pending |= strtoull(line + label, NULL, 16);
    fclose(status);
    return pending;
}

/*
 * Whether the caller no longer wants an answer. The kernel interrupts a request for any signal,
 * even SIGCHLD, and few programs expect EINTR from stat(), so only some signals count. Readahead is
 * never interrupted, so there we check whether the caller still exists.
 */
static bool is_given_up(const struct scan_job *job)
{
    if (fuse_session_exited(job->session))
        return true;
    fuse_req_t req = job->req;
    pid_t thread = fuse_req_ctx(req)->pid;
    if (fuse_req_interrupted(req))
        return (pending_signals(thread) & SIGNALS_THAT_GIVE_UP) != 0;
    return thread > 0 && kill(thread, 0) < 0 && errno == ESRCH;
}

/* Answers, with EINTR, the waiting jobs whose callers have given up. */
static void sweep_locked(void)
{
    struct scan_job *job;
    struct scan_job *next;
    TAILQ_FOREACH_SAFE(job, &waiting, link, next) {
        if (is_given_up(job)) {
            TAILQ_REMOVE(&waiting, job, link);
            reply_status(job->req, -EINTR);
            free(job);
        }
    }
    next_sweep_ms = monotonic_ms() + SWEEP_EVERY_MS;
}

/* A running scan calls this now and then, through cancel_check(). That also tends the queue. */
static bool is_unwanted(void *job)
{
    pthread_mutex_lock(&lock);
    if (monotonic_ms() >= next_sweep_ms)
        sweep_locked();
    pthread_mutex_unlock(&lock);
    return is_given_up(job);
}

/* How many more scans the user may start now. */
static int room_for_locked(uid_t user)
{
    int all = 0;
    int own = 0;
    const struct scan_job *job;
    TAILQ_FOREACH(job, &running, link) {
        all++;
        own += job->user == user;
    }
    return all < MAX_RUNNING ? MAX_RUNNING_FOR_USER - own : 0;
}

/* Starts the oldest job of the user who has the fewest running, or gives NULL. */
static struct scan_job *start_next_locked(void)
{
    struct scan_job *best = NULL;
    int best_room = 0;
    struct scan_job *job;
    TAILQ_FOREACH(job, &waiting, link) {
        int room = best && best->user == job->user ? 0 : room_for_locked(job->user);
        if (room > best_room) {
            best = job;
            best_room = room;
        }
    }
    if (best) {
        TAILQ_REMOVE(&waiting, best, link);
        TAILQ_INSERT_TAIL(&running, best, link);
    }
    return best;
}

/*
 * Returns false if the job could not be answered yet. It then goes to the back of the queue, behind
 * the jobs whose memory it may be waiting for.
 */
static bool try_to_answer(struct scan_job *job)
{
    cancel_watch(is_unwanted, job);
    bool is_answered = job->answer(job);
    cancel_unwatch();
    if (is_answered)
        return true;
    usleep(RETRY_AFTER_US);
    if (!is_given_up(job))
        return false;
    reply_status(job->req, -EINTR);
    return true;
}

void scans_submit(struct scan_job *job)
{
    job->user = fuse_req_ctx(job->req)->uid;
    pthread_mutex_lock(&lock);
    TAILQ_INSERT_TAIL(&waiting, job, link);
    while ((job = start_next_locked())) {
        pthread_mutex_unlock(&lock);
        bool is_answered = try_to_answer(job);
        pthread_mutex_lock(&lock);
        TAILQ_REMOVE(&running, job, link);
        if (is_answered)
            free(job);
        else
            TAILQ_INSERT_TAIL(&waiting, job, link);
    }
    pthread_mutex_unlock(&lock);
}

static bool has_job_on(const struct job_queue *queue, fuse_ino_t id)
{
    const struct scan_job *job;
    TAILQ_FOREACH(job, queue, link)
        if (job->id == id)
            return true;
    return false;
}

bool scans_involve(fuse_ino_t id)
{
    pthread_mutex_lock(&lock);
    bool is_involved = has_job_on(&running, id) || has_job_on(&waiting, id);
    pthread_mutex_unlock(&lock);
    return is_involved;
}
