/*
 * Asks the kernel who has a file open, by taking a lease and giving it back. `fd` is read-only.
 * Each returns 1, 0, or a negative errno if the kernel will not tell.
 */
#ifndef BLOCKFS_BASE_LEASE_H
#define BLOCKFS_BASE_LEASE_H

/* Whether any process has the file open or mapped for writing. */
int lease_finds_writer(int fd);

/* Whether the file is open or mapped at all, other than by `fd`. */
int lease_finds_other_user(int fd);

#endif
