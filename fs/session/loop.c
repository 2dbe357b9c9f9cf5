/*
 * This runs libfuse's multi-threaded loop, and times each request. libfuse has no callback around a
 * request, but it lets us supply the function that reads the device. A thread begins a request when
 * that function returns, and has finished it when it calls the function again, or exits.
 */
#include "fs/session/session.h"

#include "fs/session/standby.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <signal.h>
#include <sys/uio.h>
#include <unistd.h>

/*
 * A request that waits for a slow disk keeps its thread, so there must be enough threads left for
 * the others. Each has a buffer of 1 MiB, of which only a large write touches more than a page.
 */
enum {
    MAX_THREADS = 256,
    MAX_IDLE_THREADS = 16,
};

/* Nothing else sends this signal, so its handler interrupts no other thread's system call. */
#define WAKE_SIGNAL SIGRTMIN

static struct meter *session_meter;
static pthread_key_t at_thread_exit;

static ssize_t read_request(int device, void *buffer, size_t size, void *userdata)
{
    (void)userdata;
    meter_end(session_meter);
    standby_await(device);
    ssize_t count = read(device, buffer, size);
    standby_note_request();
    if (session_meter && count >= (ssize_t)sizeof(struct fuse_in_header)) {
        pthread_setspecific(at_thread_exit, session_meter);
        meter_begin(((const struct fuse_in_header *)buffer)->opcode);
    }
    return count;
}

static void end_last_request(void *meter)
{
    meter_end(meter);
}

static ssize_t write_reply(int device, struct iovec *parts, int count, void *userdata)
{
    (void)userdata;
    return writev(device, parts, count);
}

static ssize_t splice_reply(int from, off_t *from_offset, int device, off_t *device_offset,
                            size_t size, unsigned flags, void *userdata)
{
    (void)userdata;
    return splice(from, from_offset, device, device_offset, size, flags);
}

static int install_hooks(struct fuse_session *fuse, struct meter *meter)
{
    static const struct fuse_custom_io io = {
        .read = read_request, .writev = write_reply, .splice_send = splice_reply};
    session_meter = meter;
    int error = -pthread_key_create(&at_thread_exit, end_last_request);
    return error ? error : fuse_session_custom_io(fuse, &io, fuse_session_fd(fuse));
}

static void unblock_wake_signal(void)
{
    sigset_t wake;
    sigemptyset(&wake);
    sigaddset(&wake, WAKE_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &wake, NULL);
}

int loop_run(struct fuse_session *fuse, struct meter *meter)
{
    int error = install_hooks(fuse, meter);
    if (error < 0)
        return error;
    struct fuse_loop_config *config = fuse_loop_cfg_create();
    if (!config)
        return -ENOMEM;
    fuse_loop_cfg_set_max_threads(config, MAX_THREADS);
    fuse_loop_cfg_set_idle_threads(config, MAX_IDLE_THREADS);
    unblock_wake_signal();
    standby_start();
    error = fuse_session_loop_mt(fuse, config);
    standby_end();
    fuse_loop_cfg_destroy(config);
    return error;
}

static void only_interrupt(int signal_number)
{
    (void)signal_number;
}

/*
 * The thread that runs the loop sleeps in sem_wait(). It notices that the session has exited only
 * if a signal wakes it.
 */
void loop_stop(struct fuse_session *fuse, pthread_t runner)
{
    fuse_session_exit(fuse);
    sigaction(WAKE_SIGNAL, &(struct sigaction){.sa_handler = only_interrupt}, NULL);
    pthread_kill(runner, WAKE_SIGNAL);
}
