/* Reading and writing an open file. These take the locks that they need, and log their failures. */
#pragma once

#include "base/io_buf.h"
#include "store/data/files.h"
#include "store/disk/disk.h"

ssize_t vfs_read(struct vfs_file *file, void *bytes, size_t size, uint64_t offset);

/* Writes everything or fails. */
int vfs_write(struct vfs_file *file, const void *bytes, size_t size, uint64_t offset);
int vfs_allocate(struct vfs_file *file, int mode, uint64_t offset, uint64_t size);

/* Makes the file's bytes, and all names and attributes in the store, survive a power cut. */
int vfs_sync(struct vfs_file *file);

/* `whence` is SEEK_DATA or SEEK_HOLE. */
off_t vfs_seek(struct vfs_file *file, uint64_t offset, int whence);

struct vfs_descriptor {
    int fd;      /* or a negative errno */
    bool is_own; /* and so to be closed when it is returned */
};

/* The backing file, for reading; -ENODATA if the bytes are in memory. Return it when done. */
struct vfs_descriptor vfs_borrow_descriptor(struct vfs_file *file);
void vfs_return_descriptor(struct vfs_descriptor descriptor);

/* A segment, batch or chunk, as its index gave it at one moment. It pins nothing. */
struct vfs_range {
    vfs_ino index;
    vfs_ino data; /* zero for an empty map output */
    uint32_t index_version;
    uint32_t data_version;
    uint64_t offset;
    uint64_t size;

    /* Then `size` may be an estimate, and there is nothing to read; see vfs_fetch(). */
    bool is_unfetched;
    struct span reducers; /* that are to be fetched; zeros for all of `data` */
};

/* For vfs_range_is_current(). */
bool io_is_range_current(struct data *data, const struct vfs_range *range);

/*
 * Hands the sink all `size` bytes at `offset` without a copy, or gives -EAGAIN: then vfs_read()
 * them. `range` may be NULL. Otherwise it must be current, and nobody may have the file open for
 * writing.
 */
int vfs_send(struct vfs_file *file, size_t size, uint64_t offset, const struct vfs_range *range,
             struct io_sink sink);
