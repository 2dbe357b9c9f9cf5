/*
 * The driver turns the kernel's requests into calls on the store (vfs_*), or passes them on to the
 * views. This is the state that its handlers share.
 *
 * The FUSE node id of a stored node is its inode number. That of a computed node has VIEW_ID_BIT.
 * The kernel counts each lookup of a node, and gives the count back with FORGET. For each one we
 * hold a pin in the store or a reference in the view table. If a reply does not reach the kernel,
 * no FORGET will come, so the handler gives the pin back itself.
 */
#pragma once

#include "fs/driver/endpoint.h"
#include "fs/driver/withdrawals.h"
#include "fs/session/requests.h"
#include "fs/views/computed.h"
#include "store/ops/vfs.h"

#include <bsd/sys/queue.h>

/*
 * How long the kernel may cache names and attributes. That can be long, because every change either
 * goes through the kernel or is announced to it.
 */
#define CACHE_SECONDS (24 * 60 * 60.0)

/*
 * An alias is a second, read-only inode for the bytes of a file, which is its original. Without
 * passthrough the kernel caches pages for an alias that is mapped or spliced. It does not know that
 * the two inodes share their bytes, so after a write to the original we must tell it to drop those
 * pages. Thread-safe.
 */
struct aliases {
    pthread_mutex_t lock;
    unsigned droppers; /* how many threads are waiting for the kernel to drop pages */
    SLIST_HEAD(, stale_alias) stale;
};

/* Each member is either thread-safe, or constant while requests are served. */
struct driver {
    struct meter meter;
    struct aliases aliases;
    struct withdrawals withdrawals;
    struct bfs_store *store;
    struct passthrough passthrough;
    struct views views;
    struct mount_info mount;
    struct computed computed;
    struct endpoint endpoint;
};

static inline struct driver *driver_of(fuse_req_t req)
{
    return fuse_req_userdata(req);
}

/* Call it first in each request whose answer about this node, or about its names, a watched block
 * could change. */
static inline void catch_up_for(struct driver *driver, fuse_ino_t id)
{
    if (!is_view_id(id) && !vfs_is_derived(id) && !ino_is_type_dir(id))
        return;
    vfs_catch_up(driver->store, is_view_id(id) ? VFS_ROOT : id);
    withdrawals_flush(&driver->withdrawals);
}

/* A write or a truncation clears a file's set-user-ID and set-group-ID bits, unless root does it.
 */
static inline bool keeps_set_id(fuse_req_t req)
{
    return fuse_req_ctx(req)->uid == 0;
}

/* Each sets the handlers that its file has. */
void names_install(struct fuse_lowlevel_ops *ops);
void attributes_install(struct fuse_lowlevel_ops *ops);
void files_install(struct fuse_lowlevel_ops *ops);
void listing_install(struct fuse_lowlevel_ops *ops);

/*
 * Has the kernel drop the pages of the alias of `original`. Call it after the bytes have changed
 * and before the reply, with no lock held.
 */
void aliases_drop_pages(struct driver *driver, vfs_ino original);

/*
 * Call it first in each request about a stored node that may have come by a cached name. Returns
 * false, after it has replied, if that name was wrong.
 */
bool aliases_admit(fuse_req_t req, fuse_ino_t id, enum vfs_alias_use use);

/* Describes a stored node to the kernel, with how long it may cache the name and attributes. */
struct fuse_entry_param attributes_entry(const struct vfs_attr *attr);
