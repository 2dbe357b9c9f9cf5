#include "base/lease.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

/* Whoever opens the file during the lease causes a signal. SIGURG is ignored by default. */
static int is_lease_refused(int fd, int type)
{
    if (fcntl(fd, F_SETSIG, SIGURG) < 0 || fcntl(fd, F_SETLEASE, type) < 0)
        return errno == EAGAIN ? 1 : -errno;
    fcntl(fd, F_SETLEASE, F_UNLCK);
    return 0;
}

int lease_finds_writer(int fd)
{
    return is_lease_refused(fd, F_RDLCK);
}

int lease_finds_other_user(int fd)
{
    return is_lease_refused(fd, F_WRLCK);
}
