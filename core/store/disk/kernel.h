/*
 * What the store asks of the kernel that has it mounted: to register backing files for passthrough,
 * and to drop what it has cached. These need no lock, and must be called without the tree's.
 *
 * Registering a file costs a fifth of an open, and a block is mostly opened again soon after it was
 * written. So the backing ids of recent files outlast their last close, until the file is removed,
 * a newer one takes the slot, or the store has been quiet for five seconds.
 */
#pragma once

#include "block/ino.h"

#include <pthread.h>

/* The driver's side of it. None of these may call back into the store. */
struct vfs_kernel {
    /* Registers a backing file for passthrough. Returns its id, or zero to decline. */
    int (*attach)(void *context, int fd);
    void (*detach)(void *context, int backing_id);
    /* Drops cached attributes. */
    void (*attributes_changed)(void *context, vfs_ino ino);
    /* Drops the cached pages of a file that the kernel does not have open. */
    void (*drop_pages)(void *context, vfs_ino ino);
    /* Optional. A file has been opened for writing (1), or such a file has been closed (-1). */
    void (*count_writer)(void *context, int change);
    void *context;
};

/* How long the kernel may cache an alias directory, of whose changes it is not told. */
#define VFS_BRIEF_MS 50

/* An alias of which the kernel has cached something that no longer holds. */
struct vfs_withdrawal {
    vfs_ino alias;
    bool may_be_on_its_way; /* in a reply that the kernel has not acted on yet */
    vfs_ino directory;
    const char *name; /* borrowed for the call; NULL if only the attributes must go */
};

/* The driver's side of caching aliases; see index/cached.h. */
struct vfs_cache {
    bool is_shared; /* between several users */
    /* It is called with the tree's lock, so it must not wait for the kernel. */
    void (*withdraw)(void *context, const struct vfs_withdrawal *withdrawal);
    void *context;
};

struct kernel {
    pthread_mutex_t lock; /* for background threads, which may be at work while `calls` changes */
    const struct vfs_kernel *calls;
    struct idle_id *idle_ids;
};

/* Call it while no file is open. `calls` is borrowed, and NULL once the kernel has gone. */
void kernel_set(struct kernel *kernel, const struct vfs_kernel *calls);

/* These three are for a file that the kernel is opening. */
bool kernel_is_present(const struct kernel *kernel);
int kernel_new_id(const struct kernel *kernel, int fd);
void kernel_drop_pages(const struct kernel *kernel, vfs_ino ino);

/* For a file that is being opened or closed. */
void kernel_count_writer(const struct kernel *kernel, int change);

void kernel_drop_attributes(struct kernel *kernel, vfs_ino ino);

/* Hands over the id that the file had last, or gives zero. */
int kernel_take_id(struct kernel *kernel, vfs_ino ino);

/* Both take over an id that no open file uses. */
void kernel_free_id(struct kernel *kernel, int backing_id);
void kernel_keep_id(struct kernel *kernel, vfs_ino ino, int backing_id);

/* An unlinked backing file frees no space while it has an id, so call this first. */
void kernel_drop_id(struct kernel *kernel, vfs_ino ino);

/* Lets the kernel reclaim the inodes of all closed files. */
void kernel_drop_all_ids(struct kernel *kernel);
