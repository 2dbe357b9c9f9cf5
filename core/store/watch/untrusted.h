/*
 * Looking at files in a directory that other users write. Nothing here follows a symbolic link,
 * enters another mount, or opens what could block. The caller holds no lock.
 */
#pragma once

#include "store/tree/node.h"

/* Room for 500 users and groups. A larger ACL is taken to admit none but the owner. */
enum {
    DISK_ACL_SIZE = 4096
};

struct disk_acl {
    size_t size; /* zero if it has none */
    char bytes[DISK_ACL_SIZE];
};

/* Opens a directory by an absolute path, which may lead through other mounts. */
int untrusted_open_root(const char *path, int flags);

/* Opens a directory below `at`, for reading. */
int untrusted_open_directory(int at, const char *path);

/*
 * Opens the regular file below `at` for reading, if it is still the one that `expected` describes:
 * the same inode, and for `has_same_rights` the same owners and mode. Otherwise -ESTALE.
 */
int untrusted_open_file(int at, const char *path, const struct stat *expected,
                        bool has_same_rights);

/*
 * As lstat(); an empty name means `at` itself. What is mounted on the name gives -EXDEV. Unless
 * `may_be_remote`, only what the kernel has cached is asked.
 */
int untrusted_stat(int at, const char *name, bool may_be_remote, struct stat *file);

bool untrusted_is_mount_point(int directory);

/* Tells a file from an earlier one of the same inode number. Zero on a disk that cannot. */
uint64_t untrusted_incarnation(int fd);

/* If the ACL cannot be read, this takes the rights of all but the owner out of `file`. */
void untrusted_read_acl(int at, const char *name, struct stat *file, struct disk_acl *acl);
