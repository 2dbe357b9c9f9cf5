/* read(2) and write(2) that go on after a short count or a signal, a careful open(2), and leases.
 */
#pragma once

#include <dirent.h>
#include <stdint.h>
#include <sys/types.h>

/* Returns the count, which is less than `size` only at the end of the file, or a negative errno. */
ssize_t read_fully(int fd, void *buffer, size_t size);

/* Reads all `size` bytes at `offset`. Returns zero, -EIO if the file ends first, or as pread(2). */
int read_exactly_at(int fd, void *buffer, size_t size, uint64_t offset);

/* Returns zero or a negative errno. */
int write_fully(int fd, const void *buffer, size_t size);

/*
 * These open a path in a tree that other users may change, following no symbolic link in any part
 * of it. Each returns the descriptor or a negative errno.
 */
int open_without_links(int at, const char *path, unsigned flags);
int open_directory_without_links(int at, const char *path);

/*
 * As fdopendir(), and takes over the descriptor even if it fails. `fd` may be a negative errno,
 * which becomes errno.
 */
DIR *list_directory(int fd);

/*
 * Asks the kernel who has a file open, by taking a lease and giving it back. `fd` is read-only.
 * Each returns 1, 0, or a negative errno if the kernel will not tell.
 */

/* Whether any process has the file open or mapped for writing. */
int lease_finds_writer(int fd);

/* Whether the file is open or mapped at all, other than by `fd`. */
int lease_finds_other_user(int fd);
