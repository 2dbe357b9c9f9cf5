/* The rows of the catalog's tables. docs/store.md describes the columns. */
#pragma once

#include "store/disk/disk.h"

#include <blockfs/block_info.h>
#include <time.h>

/*
 * Time is divided into epochs, each of which ends with a sync of the whole disk. A file's epoch is
 * the one in which its backing file became complete; data/durability.c has the rules.
 */
typedef uint32_t sync_epoch;
#define EPOCH_SYNCED ((sync_epoch)0)               /* by an fsync() of its own */
#define EPOCH_DOUBTED ((sync_epoch)UINT32_MAX - 1) /* complete, but a sync of it has failed */
#define EPOCH_NONE ((sync_epoch)UINT32_MAX)        /* not complete */

/* What a passthrough writer, whose writes the daemon never sees, could do to a backing file. */
enum exposure {
    EXPOSED_TO_NONE,
    EXPOSED_TO_APPEND,
    EXPOSED_TO_OVERWRITE
};

/* With the file's size, this lets recovery tell whether such a writer has changed anything. */
struct guard {
    enum exposure exposure;
    bool has_digest;
    uint64_t digest; /* of the bytes as they were in the file's epoch */
};

/* The one row about the store as a whole. */
struct store_row {
    vfs_ino next_ino;
    vfs_ino settled_ino; /* every backing file below this has a row */
    sync_epoch epoch;
    sync_epoch synced_epoch;
    char disk_mount[DISK_MOUNT_SIZE]; /* see mount_id_of() */
};

struct node_row {
    vfs_ino ino;
    mode_t mode;
    uid_t uid;
    gid_t gid;
    dev_t device;
    const char *target; /* borrowed, and NULL unless it is a symbolic link */
    uint64_t size;
    uint64_t allocated;
    struct timespec atime;
    struct timespec mtime;
    struct timespec ctime;
    enum bfs_level level;
    bool level_is_set;
    sync_epoch epoch;
    struct guard guard;
    unsigned origin;   /* its slot */
    uint64_t disk_ino; /* the inode number that it has there */
};

struct name_row {
    struct name_row *next;
    vfs_ino parent;
    bool is_block;
    enum bfs_block_type type;
    vfs_ino manager; /* the directory whose name is the manager's */
    uint32_t kept_until;
    char name[];
};

/* An extended attribute. The pointers are borrowed. */
struct vfs_xattr {
    const char *name;
    const char *value;
    size_t size;
};

struct xattr_row {
    struct xattr_row *next;
    const char *value; /* in the same allocation */
    size_t size;
    char name[];
};

/* What is to be written for one inode. */
struct inode_rows {
    bool is_removal; /* all of its rows go, and only node.ino is used */
    bool had_rows;   /* or else nothing needs deleting first */
    bool replaces_names;
    bool replaces_xattrs;
    struct node_row node;
    struct name_row *names;
    struct xattr_row *xattrs;
};
