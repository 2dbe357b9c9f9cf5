#include "base/null_stream.h"

#include <fcntl.h>
#include <unistd.h>

int null_stream_open(int flags)
{
    int fd;
    do {
        fd = open("/dev/null", flags);
        if (fd < 0)
            fd = open("/", O_PATH | (flags & O_CLOEXEC));
    } while (fd >= 0 && fd <= STDERR_FILENO);
    return fd;
}
