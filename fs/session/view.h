/*
 * A view is a kind of file or directory whose contents are computed, not stored. This is the
 * interface that each view implements. It depends on neither FUSE nor the store. Views are
 * read-only. The kernel looks their names up again for each use, unless `is_fixed` or `caching`
 * says otherwise.
 */
#pragma once

#include "base/caller.h"
#include "base/io_buf.h"

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

/*
 * Identifies one content of a name. A view may put anything here that changes when the content
 * does. Versions are only ever compared for equality.
 */
struct view_version {
    uint64_t parts[5];
};

/*
 * What a lookup finds. A view makes it the first member of a struct of its own. If a later lookup
 * finds the same version under the same name, its `stat` is copied to the first node and the new
 * node is freed. A node can outlive the node of its directory, so it must not point into that.
 */
struct view_node {
    const struct view *view;
    struct view_version version;
    struct stat stat;   /* the table sets st_ino; the view leaves it alone after the lookup */
    size_t extra_bytes; /* the memory that it holds besides its own struct */
    bool is_fixed;      /* the name is always there, for every user, with this mode and owner */
};

/* How long the kernel may use what it was told of a node. It shares that between all users. */
struct view_caching {
    double name_seconds;
    double attribute_seconds;
};

struct view_entry {
    char name[NAME_MAX + 1];
    mode_t type;
    uint64_t cursor; /* above zero and below 2^62; continues the listing after this entry */
};

/*
 * The functions of one kind of node. Each is called from many threads at once, and returns zero, a
 * count or a negative errno.
 */
struct view {
    /*
     * Set this if lookups, opens or reads may take long. They then go through the queue in scans.h,
     * and may end with -EINTR.
     */
    bool scans;

    /*
     * Set this if the node merely leads to a file that is not computed, and whose lookups are not
     * counted. Its st_ino is that file's node id, and only `caching` and `free` are ever called.
     */
    bool is_stored;

    /* For a directory. A listing starts at cursor zero, and ends with -ENOENT. */
    int (*look_up)(struct view_node *directory, const char *name, struct caller caller,
                   struct view_node **found);
    int (*next)(struct view_node *directory, void *handle, uint64_t cursor, struct caller caller,
                struct view_entry *entry);

    /* Optional, for a directory. A time that moves whenever its listing does. */
    struct timespec (*changed)(struct view_node *directory);

    /*
     * For a stored file, and optional for a directory. It holds only while a tool walks the
     * directory, except for the file's attributes. A directory that has it must check each caller's
     * rights anew in its other functions, from the top.
     */
    struct view_caching (*caching)(struct view_node *node);

    /*
     * For a file. A read is short only at the end of the file. A view that has `scans` set may
     * return -EAGAIN, and is then called again later.
     */
    ssize_t (*read)(struct view_node *file, void *handle, void *bytes, size_t size,
                    uint64_t offset);

    /*
     * Optional. As `read`, but it hands the bytes to `sink` without copying them. It returns
     * -EAGAIN to have `read` called instead.
     */
    int (*send)(struct view_node *file, void *handle, size_t size, uint64_t offset,
                struct io_sink sink);

    /* For a symbolic link. The string must live as long as the node. */
    const char *(*target)(struct view_node *link);

    /* Optional, for a file or a directory. Without them the handle is NULL. */
    int (*open)(struct view_node *node, struct caller caller, void **handle);
    void (*close)(struct view_node *node, void *handle);

    /*
     * Optional. False once the data behind the file has changed. It must then stay false, and reads
     * fail with ESTALE.
     */
    bool (*is_current)(struct view_node *file);

    /* Optional. As the system calls: a size of zero asks for the size. */
    ssize_t (*getxattr)(struct view_node *node, const char *name, char *value, size_t size);
    ssize_t (*listxattr)(struct view_node *node, char *names, size_t size);

    /* Optional, for a setting of the view. A value of NULL removes it. */
    int (*setxattr)(struct view_node *node, struct caller caller, const char *name,
                    const char *value, size_t size, int flags);

    void (*free)(struct view_node *node);
};

/* Attributes for a node that is made now, and belongs to the daemon's user. */
struct stat view_stat(mode_t mode, uint64_t size);

/* Fills in an entry, and returns zero for `next` to pass on. */
int view_entry_set(struct view_entry *entry, const char *name, mode_t type, uint64_t cursor);

/* The `free` of a view whose nodes are one allocation each. */
void view_free(struct view_node *node);

/* How many of the `size` bytes at `offset` lie within a file of `file_size` bytes. */
size_t view_clip(uint64_t file_size, size_t size, uint64_t offset);
