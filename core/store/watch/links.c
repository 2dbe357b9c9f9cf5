#include "store/watch/links.h"

#include "store/watch/source.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct link_name link_name_of(vfs_ino ino)
{
    struct link_name name;
    snprintf(name.text, sizeof name.text, "%0*" PRIu64, LINK_NAME_LENGTH, ino);
    return name;
}

vfs_ino link_number_of(const char *name)
{
    vfs_ino ino = strtoull(name, NULL, 10);
    return ino < VFS_MAX_INO && strcmp(name, link_name_of(ino).text) == 0 ? ino : 0;
}

/* Whoever else could enter it could read every kept block, since Spark's files are 0644. */
static int open_private(int at, const char *name, bool should_make)
{
    int fd = source_open_directory(at, name);
    if (fd == -ENOENT && should_make)
        fd = mkdirat(at, name, S_IRWXU) < 0 && errno != EEXIST ? -errno
                                                               : source_open_directory(at, name);
    if (fd < 0)
        return fd == -ELOOP || fd == -ENOTDIR || fd == -EXDEV ? -EPERM : fd;
    struct stat folder;
    if (fstat(fd, &folder) == 0 && folder.st_uid == geteuid() &&
        !(folder.st_mode & (S_IRWXG | S_IRWXO)))
        return fd;
    close(fd);
    return -EPERM;
}

int links_open_below(const struct watched *watched, int root, bool should_make)
{
    int kept = open_private(root, WATCH_KEPT_FOLDER, should_make);
    if (kept < 0)
        return kept;
    int links = open_private(kept, watched->watch->store_id, should_make);
    close(kept);
    return links;
}

int links_open(const struct watched *watched)
{
    int root = source_open_root(watched->path, O_PATH);
    if (root < 0)
        return root;
    int links = links_open_below(watched, root, false);
    close(root);
    return links;
}

void links_prune(const struct watched *watched)
{
    int root = source_open_root(watched->path, O_PATH);
    if (root < 0)
        return;
    int kept = open_private(root, WATCH_KEPT_FOLDER, false);
    if (kept >= 0) {
        unlinkat(kept, watched->watch->store_id, AT_REMOVEDIR);
        unlinkat(root, WATCH_KEPT_FOLDER, AT_REMOVEDIR);
        close(kept);
    }
    close(root);
}

/* The name may have been given to anything else meanwhile, so the link is what is checked. */
int links_add(int links, int directory, const char *name, ino_t source, vfs_ino ino)
{
    struct link_name link = link_name_of(ino);
    struct stat file;
    if (linkat(directory, name, links, link.text, 0) < 0 && errno != EEXIST)
        return -errno;
    if (source_stat(links, link.text, false, &file) == 0 && S_ISREG(file.st_mode) &&
        file.st_ino == source)
        return 0;
    unlinkat(links, link.text, 0);
    return -ENOENT;
}
