/*
 * Helpers to answer a request, for stored and computed nodes alike. Where one takes a count or a
 * length, a negative errno may stand in its place, and is then sent as the error.
 */
#pragma once

#include "base/caller.h"
#include "base/io_buf.h"

#include <fuse_lowlevel.h>
#include <stdbool.h>

/* Who made the request. The result is valid until the request is answered. */
struct caller caller_of(fuse_req_t req);

void reply_status(fuse_req_t req, int error);
void reply_bytes(fuse_req_t req, const void *bytes, ssize_t count);

/*
 * Answers the READ request `req` from memory or from a file. It is made to be an io_sink's
 * function.
 */
void reply_io_buf(struct io_buf buf, void *req);

/* For getxattr and listxattr, where a `size` of zero asks for the length alone. */
void reply_xattr(fuse_req_t req, const char *value, size_t size, ssize_t length);

/* The pointer that an open put in `fh`. */
static inline void *handle_of(const struct fuse_file_info *fi)
{
    return (void *)(uintptr_t)fi->fh; /* NOLINT(performance-no-int-to-ptr): FUSE's type */
}

/* The reply to one READDIR or READDIRPLUS, while it is being filled. */
struct dirents {
    fuse_req_t req;
    bool is_plus;
    size_t size;
    size_t used;
    char *bytes;
    fuse_ino_t *looked_up; /* the nodes for which the kernel will count a lookup */
    size_t looked_up_count;
};

/* The cursors that "." and ".." take. */
enum {
    DIRENTS_DOT = 1,
    DIRENTS_DOT_DOT,
};

/* It can fail with -ENOMEM. Call dirents_free() whether it fails or not. */
int dirents_start(struct dirents *dirents, fuse_req_t req, size_t size, bool is_plus);
void dirents_free(struct dirents *dirents);

/* These return false if the reply is full. `cursor` continues the listing after the entry. */
bool dirents_add(struct dirents *dirents, const char *name, const struct fuse_entry_param *entry,
                 uint64_t cursor);

/* Adds a name without its attributes. The kernel looks it up later, if it needs them. */
bool dirents_add_name(struct dirents *dirents, const char *name, ino_t ino, mode_t type,
                      uint64_t cursor);

/* Adds those of "." and ".." that follow `cursor`. */
bool dirents_add_dots(struct dirents *dirents, uint64_t cursor, ino_t self, ino_t parent);

/* Sends the entries, or `error` if there are none. False if the kernel did not take them. */
bool dirents_reply(struct dirents *dirents, int error);
