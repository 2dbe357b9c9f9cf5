#include "spark/verify/watched_file.h"

#include "base/file_io.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int open_if_it_holds(int manager, const char *folder, const struct found_block *file)
{
    int fd = open_directory_without_links(manager, folder);
    if (fd < 0)
        return fd == -ELOOP || fd == -ENOTDIR ? -ENOENT : fd;
    struct stat found;
    bool is_there =
        fstatat(fd, file->name, &found, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(found.st_mode);
    if (is_there && found_block_is_unchanged(file, &found))
        return fd;
    close(fd);
    return is_there ? -ESTALE : -ENOENT;
}

/* The sub-directory depends on how many local directories Spark had, so each one is tried. */
int watched_file_open_parent(int manager, const struct found_block *file)
{
    DIR *listing = list_directory(open_directory_without_links(manager, "."));
    if (!listing)
        return -errno;
    int parent = open_if_it_holds(manager, ".", file);
    for (const struct dirent *entry; parent == -ENOENT && (entry = readdir(listing));)
        if (bfs_is_subdir_name(entry->d_name))
            parent = open_if_it_holds(manager, entry->d_name, file);
    closedir(listing);
    return parent;
}
