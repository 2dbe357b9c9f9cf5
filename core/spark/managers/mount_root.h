/* Finds the blockfs mount that holds a path, and reads what it tells of its daemon and files. */
#pragma once

#include <jansson.h>
#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>

/* The mount table gives the type of a blockfs mount as "fuse." and this. */
#define MOUNT_SUBTYPE "blockfs"
#define MOUNT_TABLE "/proc/self/mountinfo"

/*
 * Which part of the filesystem a mount shows: all of it, or by a bind mount local/ or some other
 * directory.
 */
enum mount_part {
    PART_WHOLE,
    PART_LOCAL,
    PART_OTHER,
};

struct mount_root {
    enum mount_part part;
    dev_t device;
    char path[PATH_MAX]; /* absolute, without symbolic links */
    bool is_given_path;  /* false if the path that was asked about lies further down */
};

/*
 * Fails with -EMEDIUMTYPE if `path` is on another kind of filesystem, with -ENOTCONN if the mount's
 * daemon is gone, and otherwise as stat() does.
 */
int mount_root_find(const char *path, struct mount_root *root);

/* The same, and gives the real path too, which takes many requests to find on a mount. */
int mount_root_resolve(const char *path, struct mount_root *root, char real[PATH_MAX]);

/*
 * If `root` is a bind mount of a part, changes it to a mount of the whole filesystem. Returns
 * false, and changes nothing, if this process can see no such mount.
 */
bool mount_root_widen(struct mount_root *root);

struct libmnt_table;
struct libmnt_fs;

/* The first entry of `table`, which may be NULL, that matches. NULL if there is none. */
struct libmnt_fs *mount_table_search(struct libmnt_table *table,
                                     int (*matches)(struct libmnt_fs *mount, void *context),
                                     void *context);

/*
 * The entry of `table`, which may be NULL, for the mount of any kind on which `file` lies. That was
 * read with STATX_MNT_ID from the absolute `path`. NULL if there is none, as in a chroot.
 */
struct libmnt_fs *mount_table_find(struct libmnt_table *table, const struct statx *file,
                                   const char *path);

/* Returns a new reference to the mount's .blockfs/status.json, or NULL after raising an error. */
json_t *mount_status_read(const struct mount_root *root);

#define WRITER_ATTRIBUTE "user.blockfs.writer" /* the file is open for writing on the mount */
#define KEPT_ATTRIBUTE                                                         \
    "user.blockfs.kept" /* Spark has deleted the block, and the mount keeps it \
                         */

/* Whether the file has one of those attributes, and it is "true". */
bool file_has_flag(const char *path, const char *attribute);
