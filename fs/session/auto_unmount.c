#include "fs/session/unmount.h"

#include "base/error.h"
#include "base/null_stream.h"
#include "fs/session/mount_point.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/*
 * Detaches the child that waits for the daemon's end. It must not keep open the daemon's lock
 * files, or the output of whoever started the daemon. A signal to the daemon's process group must
 * not reach it.
 */
static void leave_daemon(int pipe_end)
{
    setsid();
    dup2(pipe_end, STDIN_FILENO);
    int nothing = null_stream_open(O_WRONLY | O_CLOEXEC);
    dup2(nothing, STDOUT_FILENO);
    dup2(nothing, STDERR_FILENO);
    closefrom(STDERR_FILENO + 1);
}

/* Nothing is ever written to the pipe, so the read returns when the daemon has ended. */
static void watch(const char *source, const char *mount_point)
{
    char byte;
    if (TEMP_FAILURE_RETRY(read(STDIN_FILENO, &byte, 1)) == 0 &&
        mount_point_shows(mount_point, source) && mount_point_is_dead(mount_point))
        mount_point_unmount(mount_point, UNMOUNT_DETACH);
}

int auto_unmount_start(const char *source, const char *mount_point)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_with_errno(-errno, "cannot set up auto_unmount");
    pid_t watcher = fork();
    if (watcher == 0) {
        leave_daemon(ends[0]);
        watch(source, mount_point);
        _exit(0);
    }
    int error = watcher < 0 ? error_with_errno(-errno, "cannot set up auto_unmount") : 0;
    close(ends[0]);
    if (error)
        close(ends[1]);
    return error;
}
