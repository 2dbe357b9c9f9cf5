/* Kernel passthrough: reads and writes that go to a backing file without visiting the daemon. */
#pragma once

#include <fuse_lowlevel.h>
#include <stdbool.h>

/* It is decided before the mount serves, and constant after that. */
struct passthrough {
    bool is_on;
    char reason[160]; /* why it is on or off, for the status */
    int device;
};

/*
 * Call these three in order: the first before mounting, the second from the INIT handler, and the
 * third once the kernel has the reply to INIT. Each may turn passthrough off. `device` is the
 * session's /dev/fuse, and `sample_path` is a file on the store's filesystem.
 */
void passthrough_init(struct passthrough *passthrough, bool is_wanted);
void passthrough_negotiate(struct passthrough *passthrough, struct fuse_conn_info *connection);
void passthrough_probe(struct passthrough *passthrough, int device, const char *sample_path);

/* Registers a backing file with the kernel. Returns its id, or zero if it cannot be used. */
int passthrough_attach(const struct passthrough *passthrough, int fd);
void passthrough_detach(const struct passthrough *passthrough, int backing_id);

/* Makes the open that `fi` answers use a backing file. */
void passthrough_use(struct fuse_file_info *fi, int backing_id);
