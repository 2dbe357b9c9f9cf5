#include "base/store_folder.h"

#include <fcntl.h>
#include <unistd.h>

bool directory_is_store(const char *path)
{
    int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool has_both =
        faccessat(fd, DISK_CATALOG, F_OK, 0) == 0 && faccessat(fd, DISK_PAYLOADS, F_OK, 0) == 0;
    close(fd);
    return has_both;
}
