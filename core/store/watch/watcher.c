#include "store/watch/watcher.h"

#include "base/cores.h"
#include "base/log.h"
#include "store/watch/follow.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    STALL_SECONDS = 2
};

struct watcher {
    struct watched *watched;
    struct follower follower;
    pthread_t thread;
    int wake;   /* an eventfd */
    int mounts; /* /proc/self/mountinfo, which reports each mount and unmount, but only once */

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t has_answered;
    bool is_behind;          /* it may have read events that the tree does not show yet */
    int mounts_for_requests; /* the same as `mounts` */
    bool have_mounts_changed;
    uint64_t asked;
    uint64_t answered;
    bool has_stalled;
    uint64_t stalled_at; /* in watched->steps */
};

/* ---- The thread ---- */

static int timeout_until(int64_t due_ms)
{
    return due_ms == WORKER_FOREVER ? -1 : (int)MIN(MAX(due_ms - monotonic_ms(), 0), INT_MAX);
}

/* First pauses to let events gather, and then waits for one. A request ends either wait. */
static void wait_for_work(struct watcher *watcher)
{
    struct pollfd fds[] = {
        {.fd = watcher->wake, .events = POLLIN},
        {.fd = watcher->mounts, .events = POLLPRI},
        {.fd = watcher->follower.waiting, .events = POLLIN},
    };
    if (poll(fds, 1, FOLLOWER_PAUSE_MS) > 0)
        poll(fds, 3, 0);
    else
        poll(fds, 3, timeout_until(follower_due_ms(&watcher->follower)));
    eventfd_t count;
    if (fds[0].revents)
        eventfd_read(watcher->wake, &count);
    watcher->follower.may_have_moved |= fds[1].revents != 0;
}

static void catch_up(struct watcher *watcher)
{
    pthread_mutex_lock(&watcher->lock);
    uint64_t ticket = watcher->asked;
    bool is_asked = ticket > watcher->answered || watcher->watched->is_stopping;
    watcher->is_behind = true;
    watcher->follower.may_have_moved |= watcher->have_mounts_changed;
    watcher->have_mounts_changed = false;
    pthread_mutex_unlock(&watcher->lock);

    follower_catch_up(&watcher->follower, is_asked);
    watcher->watched->steps++;

    pthread_mutex_lock(&watcher->lock);
    watcher->is_behind = follower_is_behind(&watcher->follower);
    watcher->answered = ticket;
    pthread_cond_broadcast(&watcher->has_answered);
    pthread_mutex_unlock(&watcher->lock);
}

static void *run(void *context)
{
    struct watcher *watcher = context;
    while (!watcher->watched->is_stopping) {
        catch_up(watcher);
        wait_for_work(watcher);
    }
    catch_up(watcher);
    return NULL;
}

static void watcher_free(struct watcher *watcher)
{
    follower_free(&watcher->follower);
    if (watcher->wake >= 0)
        close(watcher->wake);
    if (watcher->mounts >= 0)
        close(watcher->mounts);
    if (watcher->mounts_for_requests >= 0)
        close(watcher->mounts_for_requests);
    free(watcher);
}

int watcher_start(struct watched *watched)
{
    struct watcher *watcher = malloc(sizeof *watcher);
    if (!watcher)
        return -ENOMEM;
    *watcher = (struct watcher){
        .watched = watched,
        .mounts = open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC),
        .mounts_for_requests = open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC),
        .wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .has_answered = PTHREAD_COND_INITIALIZER,
        .is_behind = true,
    };
    int error = watcher->wake < 0 ? -errno : 0;
    int follower_error = follower_init(&watcher->follower, watched);
    if (!error)
        error = follower_error ? follower_error : thread_spawn(&watcher->thread, run, watcher);
    if (error)
        watcher_free(watcher);
    else
        watched->watcher = watcher;
    return error;
}

void watcher_stop(struct watched *watched)
{
    if (!watched->watcher)
        return;
    watched->is_stopping = true;
    eventfd_write(watched->watcher->wake, 1);
    pthread_join(watched->watcher->thread, NULL);
    watcher_free(watched->watcher);
    watched->watcher = NULL;
}

/* ---- Requests ---- */

/* Needs the watcher's lock. */
static bool is_stalled(const struct watcher *watcher)
{
    return watcher->has_stalled && watcher->stalled_at == watcher->watched->steps;
}

bool watcher_is_stalled(struct watcher *watcher)
{
    pthread_mutex_lock(&watcher->lock);
    bool result = is_stalled(watcher);
    pthread_mutex_unlock(&watcher->lock);
    return result;
}

/*
 * The thread sets is_behind before it reads events. So an event that the tree does not show yet is
 * either still in the kernel's queue, or that flag is set.
 */
uint64_t watcher_ask(struct watcher *watcher)
{
    struct pollfd fds[] = {
        {.fd = watcher->mounts_for_requests, .events = POLLPRI},
        {.fd = watcher->follower.waiting, .events = POLLIN},
    };
    pthread_mutex_lock(&watcher->lock);
    bool has_events = poll(fds, 2, 0) != 0;
    watcher->have_mounts_changed |= fds[0].revents != 0;
    bool has_work = has_events || watcher->have_mounts_changed || watcher->is_behind;
    uint64_t ticket = has_work && !is_stalled(watcher) ? ++watcher->asked : 0;
    pthread_mutex_unlock(&watcher->lock);
    if (ticket)
        eventfd_write(watcher->wake, 1);
    return ticket;
}

/* Needs the watcher's lock. Returns whether the thread has made any progress meanwhile. */
static bool wait_a_while(struct watcher *watcher)
{
    uint64_t steps = watcher->watched->steps;
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += STALL_SECONDS;
    if (pthread_cond_clockwait(&watcher->has_answered, &watcher->lock, CLOCK_MONOTONIC,
                               &deadline) == 0 ||
        steps != watcher->watched->steps)
        return true;
    watcher->has_stalled = true;
    watcher->stalled_at = steps;
    return false;
}

void watcher_await(struct watcher *watcher, uint64_t ticket)
{
    bool has_moved = true;
    pthread_mutex_lock(&watcher->lock);
    while (watcher->answered < ticket && !is_stalled(watcher) && has_moved)
        has_moved = wait_a_while(watcher);
    pthread_mutex_unlock(&watcher->lock);
    if (!has_moved)
        log_line(BFS_LOG_WARNING,
                 "watching %s: its disk does not answer, so its blocks are shown as they last were",
                 watcher->watched->path);
}
