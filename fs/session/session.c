/*
 * libfuse's own signal handlers would stop the loop at once, and lose the RELEASE of a file that
 * was closed just before. So a thread of ours waits for the signal, and lets the loop answer the
 * queued requests first.
 */
#include "fs/session/session.h"

#include "base/error.h"
#include "base/log.h"
#include "fs/session/mount_point.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    DRAIN_STEP_MICROSECONDS = 10 * 1000,
    DRAIN_STEPS = 500,
};

struct signal_watch {
    struct session *session;
    pthread_t runner; /* the thread that is in loop_run() */
};

__attribute__((format(printf, 2, 0))) static void forward_log(enum fuse_log_level level,
                                                              const char *format, va_list arguments)
{
    char line[PATH_MAX];
    vsnprintf(line, sizeof line, format, arguments);
    size_t length = strlen(line);
    if (length > 0 && line[length - 1] == '\n')
        line[length - 1] = '\0';
    log_line(level <= FUSE_LOG_ERR ? BFS_LOG_ERROR : BFS_LOG_INFO, "%s", line);
}

static void discard_log(enum fuse_log_level level, const char *format, va_list arguments)
{
    (void)level;
    (void)format;
    (void)arguments;
}

static struct fuse_session *new_session(const char *options, const struct fuse_lowlevel_ops *ops,
                                        void *userdata)
{
    char *argv[] = {"blockfs", "-o", (char *)options, NULL};
    struct fuse_args args = FUSE_ARGS_INIT(3, argv);
    struct fuse_session *fuse = fuse_session_new(&args, ops, sizeof *ops, userdata);
    fuse_opt_free_args(&args);
    return fuse;
}

bool session_knows_option(const char *option)
{
    char *escaped = NULL;
    if (fuse_opt_add_opt_escaped(&escaped, option) != 0)
        return false;
    fuse_set_log_func(discard_log);
    struct fuse_session *trial = new_session(escaped, &(struct fuse_lowlevel_ops){0}, NULL);
    fuse_set_log_func(NULL);
    free(escaped);
    if (trial)
        fuse_session_destroy(trial);
    return trial != NULL;
}

bool session_refuse_file_handles(struct fuse_conn_info *connection)
{
#ifdef FUSE_CAP_NO_EXPORT_SUPPORT
    connection->want |= connection->capable & FUSE_CAP_NO_EXPORT_SUPPORT;
    return connection->want & FUSE_CAP_NO_EXPORT_SUPPORT;
#else
    (void)connection;
    return false;
#endif
}

/* Under nohup, SIGHUP stays ignored. */
static sigset_t stop_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&signals, SIGHUP);
    return signals;
}

/* SIGPIPE must not end the daemon when its log is a closed pipe. */
void session_hold_signals(void)
{
    sigset_t signals = stop_signals();
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
}

bool session_is_told_to_stop(void *unused)
{
    (void)unused;
    sigset_t signals = stop_signals();
    sigset_t pending;
    sigpending(&pending);
    sigandset(&pending, &pending, &signals);
    return !sigisemptyset(&pending);
}

/* Each open file on disk takes a descriptor here, whichever process opened it. */
int session_settle_process(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    return chdir("/") == 0 ? 0 : error_with_errno(-errno, "cannot leave the working directory");
}

/* Returns a string for the caller to free, or NULL without memory. */
static char *all_options(const char *source, const char *options)
{
    char name[sizeof "fsname=" + PATH_MAX];
    snprintf(name, sizeof name, "fsname=%s", source);
    char *all = NULL;
    if ((!options || fuse_opt_add_opt(&all, options) == 0) &&
        fuse_opt_add_opt(&all, "default_permissions,subtype=" MOUNT_SUBTYPE) == 0 &&
        fuse_opt_add_opt_escaped(&all, name) == 0)
        return all;
    free(all);
    return NULL;
}

/* Something else may have been mounted there since a lazy unmount, or on top. */
static void detach(const struct session *session)
{
    if (mount_point_shows(session->mount_point, session->source))
        mount_point_unmount(session->mount_point, UNMOUNT_DETACH);
}

static bool answer_init(struct fuse_session *fuse)
{
    struct fuse_buf request = {0};
    int size = fuse_session_receive_buf(fuse, &request);
    if (size > 0)
        fuse_session_process_buf(fuse, &request);
    free(request.mem);
    return size > 0 && !fuse_session_exited(fuse);
}

int session_mount(struct session *session, const char *options, const struct fuse_lowlevel_ops *ops,
                  void *userdata)
{
    fuse_set_log_func(forward_log);
    char *all = all_options(session->source, options);
    session->fuse = all ? new_session(all, ops, userdata) : NULL;
    free(all);
    if (session->fuse && fuse_session_mount(session->fuse, session->mount_point) == 0 &&
        answer_init(session->fuse))
        return 0;
    if (session->fuse) {
        fuse_session_unmount(session->fuse);
        fuse_session_destroy(session->fuse);
    }
    return error_explain(-EIO, "cannot mount on %s%s", session->mount_point,
                         mount_point_lacking_privilege());
}

/* POLLIN while requests wait, and POLLERR once the connection has ended. */
static int poll_device(const struct session *session)
{
    struct pollfd device = {.fd = fuse_session_fd(session->fuse), .events = POLLIN};
    return poll(&device, 1, 0) > 0 ? device.revents : 0;
}

/*
 * Waits until the kernel has no more requests queued. The last sleep gives a thread that has just
 * read one the time to begin on it. The loop finishes every request that was begun.
 */
static void drain(const struct session *session)
{
    for (int step = 0; step < DRAIN_STEPS && poll_device(session) == POLLIN; step++)
        usleep(DRAIN_STEP_MICROSECONDS);
    usleep(DRAIN_STEP_MICROSECONDS);
}

static pthread_rwlock_t dropping_names = PTHREAD_RWLOCK_INITIALIZER;
static _Atomic bool is_ending;

void session_drop_name(struct fuse_session *fuse, fuse_ino_t directory, const char *name)
{
    pthread_rwlock_rdlock(&dropping_names);
    if (!is_ending)
        fuse_lowlevel_notify_inval_entry(fuse, directory, name, strlen(name));
    pthread_rwlock_unlock(&dropping_names);
}

/* A drop that is under way could wait for ever if the loop stopped answering. */
static void stop_dropping_names(void)
{
    is_ending = true;
    pthread_rwlock_wrlock(&dropping_names);
    pthread_rwlock_unlock(&dropping_names);
}

/* This runs in a thread of its own, which is cancelled once the loop has ended. */
static void *stop_at_signal(void *argument)
{
    const struct signal_watch *watch = argument;
    sigset_t signals = stop_signals();
    int signal_number;
    sigwait(&signals, &signal_number);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);

    log_line(BFS_LOG_INFO, "unmounting %s at SIG%s", watch->session->mount_point,
             sigabbrev_np(signal_number));
    detach(watch->session);
    stop_dropping_names();
    drain(watch->session);
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
    do
        loop_stop(watch->session->fuse, watch->runner);
    while (usleep(DRAIN_STEP_MICROSECONDS) == 0 || errno == EINTR);
    return NULL;
}

static int serve_until_signal(struct signal_watch *watch)
{
    pthread_t watcher;
    int error = -pthread_create(&watcher, NULL, stop_at_signal, watch);
    if (error)
        return error;
    log_limit_repeats(true);
    error = loop_run(watch->session->fuse, watch->session->meter);
    log_limit_repeats(false);
    pthread_cancel(watcher);
    pthread_join(watcher, NULL);
    return error;
}

int session_serve(struct session *session)
{
    int error = serve_until_signal(&(struct signal_watch){session, pthread_self()});
    detach(session);
    return error < 0 ? error_with_errno(error, "cannot serve %s", session->mount_point) : 0;
}

/*
 * fuse_session_unmount() unmounts whatever is on the mount point by now, which may be another
 * mount, unless the device polls as an error. So we first replace the device with a pipe that has
 * no reader. That polls as an error, and closing the device ends the connection.
 */
void session_free(struct session *session)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) == 0) {
        close(ends[0]);
        if (dup2(ends[1], fuse_session_fd(session->fuse)) >= 0)
            fuse_session_unmount(session->fuse);
        close(ends[1]);
    }
    fuse_session_destroy(session->fuse);
}
