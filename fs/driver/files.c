/*
 * The handlers of the requests that open a file, or work on an open one.
 *
 * A stored file is opened in one of two ways. All files that are open on one inode use the same:
 *
 *   passthrough  the kernel uses the backing file itself
 *   cached       the kernel reads into its pages, and writes through them
 *
 * Direct I/O would save a copy, but it goes around pages that others use: a reader would find zeros
 * where the file has just grown, and a mapped page would be written back over newer bytes.
 *
 * The kernel keeps a file's pages from one open to the next, and the store has it drop them after a
 * writer has used passthrough. An alias is another inode, whose pages no write updates. So they are
 * not kept between opens, and an alias uses direct I/O if the kernel can still map it then.
 * aliases.c deals with the pages that it gets all the same.
 */
#include "fs/driver/driver.h"

#include "fs/session/reply.h"

#include <errno.h>
#include <stdlib.h>

static void describe_open(const struct driver *driver, vfs_ino ino, struct vfs_file *file,
                          struct fuse_file_info *fi)
{
    fi->fh = (uintptr_t)file;
    fi->noflush = !vfs_needs_flush(file);
    if (vfs_backing_id(file) != 0)
        passthrough_use(fi, vfs_backing_id(file));
    else if (vfs_is_derived(ino))
        fi->direct_io = driver->views.can_map_direct_io;
    else
        fi->keep_cache = true;
}

static void drop_set_id(fuse_req_t req, struct vfs_file *file)
{
    struct caller caller = caller_of(req);
    if (!keeps_set_id(req))
        vfs_drop_set_id(file, &caller);
}

static void on_open(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *fi)
{
    struct driver *driver = driver_of(req);
    if (is_view_id(id)) {
        views_open(&driver->views, req, id, fi);
        return;
    }
    if (!aliases_admit(req, id, VFS_TO_OPEN))
        return;
    struct vfs_file *file;
    int error = vfs_open(driver->store, id, fi->flags, VFS_FOR_KERNEL, &file);
    if (error < 0) {
        reply_status(req, error);
        return;
    }
    describe_open(driver, id, file, fi);
    if (fi->flags & O_TRUNC) {
        drop_set_id(req, handle_of(fi));
        aliases_drop_pages(driver, id);
    }
    if (fi->flags & (O_WRONLY | O_RDWR | O_TRUNC))
        views_drop_stale_pages(&driver->views);
    if (fuse_reply_open(req, fi) != 0)
        vfs_close(handle_of(fi));
}

static void on_create(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode,
                      struct fuse_file_info *fi)
{
    struct driver *driver = driver_of(req);
    struct vfs_attr attr;
    struct caller caller = caller_of(req);
    struct vfs_name at = {parent, name, &caller};
    struct vfs_file *file;
    int error =
        is_view_id(parent) ? -EROFS : vfs_create(driver->store, at, mode, fi->flags, &attr, &file);
    if (error < 0) {
        reply_status(req, error);
        return;
    }
    describe_open(driver, attr.stat.st_ino, file, fi);
    struct fuse_entry_param entry = attributes_entry(&attr);
    if (fuse_reply_create(req, &entry, fi) != 0) {
        vfs_close(handle_of(fi));
        vfs_unpin(driver->store, entry.ino, 1);
    }
}

#if FUSE_VERSION >= FUSE_MAKE_VERSION(3, 17)
static void on_tmpfile(fuse_req_t req, fuse_ino_t parent, mode_t mode, struct fuse_file_info *fi)
{
    on_create(req, parent, NULL, mode, fi);
}
#endif

/*
 * The kernel sends a READ for a passthrough file only for posix_fadvise() or readahead(2). Later
 * reads will use the backing file's pages, not this inode's, so we start readahead there and fail
 * the request.
 */
static void pass_readahead_on(fuse_req_t req, struct vfs_file *file, size_t size, off_t offset)
{
    struct vfs_descriptor backing = vfs_borrow_descriptor(file);
    posix_fadvise(backing.fd, offset, (off_t)size, POSIX_FADV_WILLNEED);
    vfs_return_descriptor(backing);
    reply_status(req, -EINVAL);
}

/*
 * Answers a READ straight from the backing file or from the store's memory. Returns false, without
 * having replied, if the bytes are not in one piece. Once it has replied, another thread may close
 * the file.
 */
static bool reply_without_copy(fuse_req_t req, struct vfs_file *file, size_t size, uint64_t offset)
{
    struct vfs_descriptor backing = vfs_borrow_descriptor(file);
    if (backing.fd < 0)
        return backing.fd == -ENODATA &&
               vfs_send(file, size, offset, NULL, (struct io_sink){reply_io_buf, req}) == 0;
    reply_io_buf((struct io_buf){NULL, backing.fd, offset, size}, req);
    vfs_return_descriptor(backing);
    return true;
}

static void read_plainly(fuse_req_t req, struct vfs_file *file, size_t size, off_t offset)
{
    if (size >= SPLICE_FROM_BYTES && reply_without_copy(req, file, size, (uint64_t)offset))
        return;
    void *bytes = malloc(size);
    reply_bytes(req, bytes, bytes ? vfs_read(file, bytes, size, (uint64_t)offset) : -ENOMEM);
    free(bytes);
}

static void on_read(fuse_req_t req, fuse_ino_t id, size_t size, off_t offset,
                    struct fuse_file_info *fi)
{
    if (is_view_id(id))
        views_read(&driver_of(req)->views, req, id, size, (uint64_t)offset, fi);
    else if (vfs_backing_id(handle_of(fi)) != 0)
        pass_readahead_on(req, handle_of(fi), size, offset);
    else
        read_plainly(req, handle_of(fi), size, offset);
}

/* The kernel follows a synchronous write with an FSYNC only if it went through the page cache. */
static bool must_sync(int flags)
{
    return (flags & O_DSYNC) && (flags & O_DIRECT);
}

static void on_write(fuse_req_t req, fuse_ino_t id, const char *bytes, size_t size, off_t offset,
                     struct fuse_file_info *fi)
{
    struct vfs_file *file = handle_of(fi);
    if (!fi->writepage)
        drop_set_id(req, file);
    int error = vfs_write(file, bytes, size, (uint64_t)offset);
    aliases_drop_pages(driver_of(req), id);
    if (error == 0 && must_sync(fi->flags))
        error = vfs_sync(file);
    if (error < 0)
        reply_status(req, error);
    else
        fuse_reply_write(req, size);
}

static void on_fallocate(fuse_req_t req, fuse_ino_t id, int mode, off_t offset, off_t size,
                         struct fuse_file_info *fi)
{
    int error = vfs_allocate(handle_of(fi), mode, (uint64_t)offset, (uint64_t)size);
    aliases_drop_pages(driver_of(req), id);
    reply_status(req, error);
}

static void on_lseek(fuse_req_t req, fuse_ino_t id, off_t offset, int whence,
                     struct fuse_file_info *fi)
{
    struct driver *driver = driver_of(req);
    if (is_view_id(id)) {
        views_lseek(&driver->views, req, id, offset, whence);
        return;
    }
    off_t found = offset < 0 ? -ENXIO : vfs_seek(handle_of(fi), (uint64_t)offset, whence);
    if (found < 0)
        reply_status(req, (int)found);
    else
        fuse_reply_lseek(req, found);
}

static void on_flush(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *fi)
{
    reply_status(req, is_view_id(id) ? 0 : vfs_flush(handle_of(fi)));
}

static void on_fsync(fuse_req_t req, fuse_ino_t id, int data_only, struct fuse_file_info *fi)
{
    (void)data_only;
    reply_status(req, is_view_id(id) ? 0 : vfs_sync(handle_of(fi)));
}

static void on_release(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *fi)
{
    struct driver *driver = driver_of(req);
    if (is_view_id(id)) {
        views_release(&driver->views, req, fi);
        return;
    }
    vfs_close(handle_of(fi));
    reply_status(req, 0);
}

void files_install(struct fuse_lowlevel_ops *ops)
{
    ops->open = on_open;
    ops->create = on_create;
#if FUSE_VERSION >= FUSE_MAKE_VERSION(3, 17)
    ops->tmpfile = on_tmpfile;
#endif
    ops->read = on_read;
    ops->write = on_write;
    ops->fallocate = on_fallocate;
    ops->lseek = on_lseek;
    ops->flush = on_flush;
    ops->fsync = on_fsync;
    ops->release = on_release;
}
