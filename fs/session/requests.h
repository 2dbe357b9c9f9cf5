/*
 * Answers the kernel's requests for computed nodes, on any mount. Each function that takes a
 * request replies to it exactly once. If the view has `scans` set, another thread may do so after
 * the function has returned.
 */
#pragma once

#include "fs/session/table.h"

#include <fuse_lowlevel.h>

struct views {
    struct view_table *table;
    struct fuse_session *session; /* set before the first lookup */
    bool can_map_direct_io;
};

/* Call it from the mount's INIT handler. */
void views_negotiate(struct views *views, struct fuse_conn_info *connection);

/*
 * Answers a lookup with `node`, and takes ownership of it. `parent` need not be computed, which is
 * how a view comes to be inside a stored directory.
 */
void views_reply_node(struct views *views, fuse_req_t req, fuse_ino_t parent, const char *name,
                      struct view_node *node);

void views_lookup(struct views *views, fuse_req_t req, fuse_ino_t parent, const char *name);
void views_getattr(struct views *views, fuse_req_t req, fuse_ino_t id);
void views_readlink(struct views *views, fuse_req_t req, fuse_ino_t id);
void views_getxattr(struct views *views, fuse_req_t req, fuse_ino_t id, const char *name,
                    size_t size);
void views_listxattr(struct views *views, fuse_req_t req, fuse_ino_t id, size_t size);

/* A value of NULL removes the attribute. */
void views_setxattr(struct views *views, fuse_req_t req, fuse_ino_t id, const char *name,
                    const char *value, size_t size, int flags);

void views_opendir(struct views *views, fuse_req_t req, fuse_ino_t id, struct fuse_file_info *fi);
void views_readdir(struct views *views, fuse_req_t req, fuse_ino_t id, size_t size, uint64_t cursor,
                   bool is_plus, const struct fuse_file_info *fi);
void views_open(struct views *views, fuse_req_t req, fuse_ino_t id, struct fuse_file_info *fi);
void views_read(struct views *views, fuse_req_t req, fuse_ino_t id, size_t size, uint64_t offset,
                const struct fuse_file_info *fi);
void views_lseek(struct views *views, fuse_req_t req, fuse_ino_t id, off_t offset, int whence);

/* For a file or a directory. */
void views_release(struct views *views, fuse_req_t req, const struct fuse_file_info *fi);

/*
 * Makes the readers of files that are no longer current see ESTALE instead of cached pages. Call it
 * with no lock held, after whatever may have outdated one.
 */
void views_drop_stale_pages(struct views *views);
