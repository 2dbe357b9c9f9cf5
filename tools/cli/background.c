#include "tools/cli/mount.h"

#include "base/log.h"
#include "base/null_stream.h"
#include "base/process.h"
#include "tools/cli/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <syslog.h>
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
    if (waitpid(child, &status, 0) != child)
        return STATUS_FAILED;
    if (WIFSIGNALED(status))
        return cli_fail("the daemon died while starting: %s", strsignal(WTERMSIG(status)));
    return WEXITSTATUS(status) == STATUS_USAGE ? STATUS_USAGE : STATUS_FAILED;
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
    int fd = null_stream_open(O_RDWR);
    if (fd >= 0)
        close(fd);
}

int background_start(bool in_foreground)
{
    occupy_standard_descriptors();
    if (require_proc() < 0)
        return STATUS_FAILED;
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

/* `name` is a path, or "@" and a name in the abstract namespace. */
static int send_datagram(const char *name, const char *message)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strlen(name);
    if (length > sizeof address.sun_path)
        return -ENAMETOOLONG;
    memcpy(address.sun_path, name, length);
    if (name[0] == '@')
        address.sun_path[0] = '\0';
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    ssize_t sent = sendto(fd, message, strlen(message), MSG_NOSIGNAL, (struct sockaddr *)&address,
                          (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length));
    int error = sent < 0 ? -errno : 0;
    close(fd);
    return error;
}

/* As sd_notify(3) does. The variable is unset so that no child speaks for the daemon. */
static void notify_systemd(void)
{
    const char *name = getenv("NOTIFY_SOCKET");
    int error = name && name[0] ? send_datagram(name, "READY=1") : 0;
    if (error)
        log_line(BFS_LOG_WARNING, "cannot tell NOTIFY_SOCKET=%s that the mount is ready: %s", name,
                 strerror(-error));
    unsetenv("NOTIFY_SOCKET");
}

void background_ready(void)
{
    if (!is_awaited) {
        notify_systemd();
        return;
    }
    openlog("blockfs", LOG_PID, LOG_DAEMON);
    bfs_log_set_handler(log_to_syslog);
    int nothing = null_stream_open(O_RDWR | O_CLOEXEC);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(nothing, fd);
    close(nothing);
    if (write(READY_FD, "", 1) != 1)
        log_to_syslog(BFS_LOG_WARNING, "the command that started this mount has gone");
    close(READY_FD);
    is_awaited = false;
}
