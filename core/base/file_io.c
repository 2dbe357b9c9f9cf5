#include "base/file_io.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t read_fully(int fd, void *buffer, size_t size)
{
    size_t done = 0;
    while (done < size) {
        ssize_t count = TEMP_FAILURE_RETRY(read(fd, (char *)buffer + done, size - done));
        if (count < 0)
            return -errno;
        if (count == 0)
            break;
        done += (size_t)count;
    }
    return (ssize_t)done;
}

int read_exactly_at(int fd, void *buffer, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(
            pread(fd, (char *)buffer + done, size - done, (off_t)(offset + done)));
        if (count <= 0)
            return count < 0 ? -errno : -EIO;
        done += (size_t)count;
    }
    return 0;
}

int write_fully(int fd, const void *buffer, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(write(fd, (const char *)buffer + done, size - done));
        if (count < 0)
            return -errno;
        done += (size_t)count;
    }
    return 0;
}

int open_without_links(int at, const char *path, unsigned flags)
{
    struct open_how how = {.flags = flags | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
    long fd = syscall(SYS_openat2, at, path, &how, sizeof how);
    return fd < 0 ? -errno : (int)fd;
}

int open_directory_without_links(int at, const char *path)
{
    return open_without_links(at, path, O_RDONLY | O_DIRECTORY);
}

DIR *list_directory(int fd)
{
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    int error = fd < 0 ? -fd : errno;
    if (!listing && fd >= 0)
        close(fd);
    errno = error;
    return listing;
}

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
