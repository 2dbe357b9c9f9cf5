#include "base/interrupt.h"

#include "base/null_stream.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

/* A command whose last line `head` has just taken gets this long to end with its own status. */
#define CLOSED_PIPE_GRACE_MS 250

static _Atomic int noted_signal;

/* Only for interrupt_at_once(). */
static struct {
    void (*tidy)(void);
    int wakeup;
    int null_device;
} watcher;

/* A write to a full pipe would keep the work from ever asking, so such a stream is given up. */
static void note_signal(int number)
{
    int saved_errno = errno;
    noted_signal = number;
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        bool is_full = poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, 0) == 0;
        int null_device = is_full ? null_stream_open(O_WRONLY | O_CLOEXEC) : -1;
        if (null_device >= 0) {
            dup2(null_device, fd);
            close(null_device);
        }
    }
    errno = saved_errno;
}

/* The work goes on while its files are removed, and nobody must hear what it makes of that. */
static void wake_watcher(int number)
{
    int saved_errno = errno;
    noted_signal = number;
    dup2(watcher.null_device, STDOUT_FILENO);
    dup2(watcher.null_device, STDERR_FILENO);
    eventfd_write(watcher.wakeup, 1);
    errno = saved_errno;
}

/* A signal that the caller has us ignore, as nohup does, stays ignored. */
static void catch_signals(void (*handler)(int number))
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) != 0 || action.sa_handler == SIG_IGN)
            continue;
        action = (struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART};
        sigaction(numbers[i], &action, NULL);
    }
}

static void die_of(int number)
{
    signal(number, SIG_DFL);
    raise(number);
}

/* A search may write nothing for minutes, so SIGPIPE alone would come late. */
static void await_signal(void)
{
    struct pollfd events[] = {{.fd = watcher.wakeup, .events = POLLIN}, {.fd = STDOUT_FILENO}};
    struct stat output;
    bool watches_pipe = fstat(STDOUT_FILENO, &output) == 0 && S_ISFIFO(output.st_mode);
    while (!events[0].revents) {
        if (poll(events, watches_pipe ? 2 : 1, -1) > 0 &&
            poll(events, 1, CLOSED_PIPE_GRACE_MS) == 0) {
            watches_pipe = false;
            raise(SIGPIPE);
        }
    }
}

static void *watch(void *unused)
{
    await_signal();
    watcher.tidy();
    die_of(noted_signal);
    return unused;
}

void interrupt_defer(void)
{
    catch_signals(note_signal);
}

int interrupt_at_once(void (*tidy)(void))
{
    watcher.tidy = tidy;
    watcher.null_device = null_stream_open(O_RDONLY | O_CLOEXEC);
    watcher.wakeup = watcher.null_device < 0 ? -1 : eventfd(0, EFD_CLOEXEC);
    if (watcher.wakeup < 0)
        return -errno;
    pthread_t thread;
    int error = -pthread_create(&thread, NULL, watch, NULL);
    if (error)
        return error;
    pthread_detach(thread);
    catch_signals(wake_watcher);
    return 0;
}

bool interrupt_pending(void)
{
    return noted_signal != 0;
}

void interrupt_deliver(void)
{
    catch_signals(SIG_DFL);
    int number = noted_signal;
    if (number == 0)
        return;
    fflush(stdout);
    die_of(number);
}
