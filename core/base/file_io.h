/* read(2) and write(2) that go on after a short count or a signal, and a careful open(2). */
#ifndef BLOCKFS_BASE_FILE_IO_H
#define BLOCKFS_BASE_FILE_IO_H

#include <dirent.h>
#include <sys/types.h>

/* Returns the count, which is less than `size` only at the end of the file, or a negative errno. */
ssize_t read_fully(int fd, void *buffer, size_t size);

/* Returns zero or a negative errno. */
int write_fully(int fd, const void *buffer, size_t size);

/*
 * Opens a directory in a tree that other users may change, following no symbolic link in any part
 * of the path. Returns the descriptor or a negative errno.
 */
int open_directory_without_links(int at, const char *path);

/*
 * As fdopendir(), and takes over the descriptor even if it fails. `fd` may be a negative errno,
 * which becomes errno.
 */
DIR *list_directory(int fd);

#endif
