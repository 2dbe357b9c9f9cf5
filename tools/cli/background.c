#include "tools/cli/background.h"

#include "tools/cli/cli.h"

#include <blockfs/log.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>
#include <syslog.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

/* The child's end of the pipe to its parent. */
#define READY_FD (STDERR_FILENO + 1)

static bool is_awaited;

static int await_child(pid_t child, int ready)
{
    char byte;
    ssize_t count = read(ready, &byte, 1);
    close(ready);
    if (count == 1)
        return STATUS_DONE;
    int status;
    if (waitpid(child, &status, 0) == child && WIFSIGNALED(status))
        return cli_fail("the daemon died while starting: %s", strsignal(WTERMSIG(status)));
    return STATUS_FAILED;
}

/* A descriptor that the daemon inherited would keep its caller's pipe open, or its lock held. */
static int become_daemon(int ready)
{
    if (setsid() < 0 || dup2(ready, READY_FD) < 0 || fcntl(READY_FD, F_SETFD, FD_CLOEXEC) < 0)
        return cli_fail("cannot start the daemon: %s", strerror(errno));
    closefrom(READY_FD + 1);
    is_awaited = true;
    return CLI_PROCEED;
}

/* If stderr is closed, a file of the store would take its number, and the log would go into it. */
static void occupy_standard_descriptors(void)
{
    int fd;
    do
        fd = open("/dev/null", O_RDWR);
    while (fd >= 0 && fd <= STDERR_FILENO);
    if (fd >= 0)
        close(fd);
}

int background_start(bool in_foreground)
{
    occupy_standard_descriptors();
    if (in_foreground)
        return CLI_PROCEED;
    int ends[2];
    if (pipe(ends) != 0)
        return cli_fail("cannot start the daemon: %s", strerror(errno));
    pid_t child = fork();
    if (child < 0)
        return cli_fail("cannot start the daemon: %s", strerror(errno));
    if (child == 0)
        return become_daemon(ends[1]);
    close(ends[1]);
    return await_child(child, ends[0]);
}

static void log_to_syslog(enum bfs_log_level level, const char *line)
{
    static const int priorities[] = {
        [BFS_LOG_ERROR] = LOG_ERR,
        [BFS_LOG_WARNING] = LOG_WARNING,
        [BFS_LOG_INFO] = LOG_INFO,
    };
    syslog(priorities[level], "%s", line);
}

void background_ready(void)
{
    if (!is_awaited) {
        sd_notify(true, "READY=1");
        return;
    }
    openlog("blockfs", LOG_PID, LOG_DAEMON);
    bfs_log_set_handler(log_to_syslog);
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(nothing, fd);
    close(nothing);
    if (write(READY_FD, "", 1) != 1)
        log_to_syslog(BFS_LOG_WARNING, "the command that started this mount has gone");
    close(READY_FD);
    is_awaited = false;
}
