/*
 * The handlers of the requests that open and list a directory. An open stored directory has no
 * state of its own. The offset in each READDIR is the store's cursor, which says where the listing
 * goes on.
 */
#include "fs/driver/driver.h"

#include "fs/session/reply.h"
#include "fs/views/computed.h"

#include <assert.h>
#include <errno.h>

#define CONTROL_FOLDER_CURSOR (DIRENTS_DOT_DOT + 1)
static_assert(CONTROL_FOLDER_CURSOR < VFS_FIRST_CURSOR, "the store's cursors follow ours");

/* The kernel may have gone by what it had cached. An empty listing would then be a wrong answer. */
static int check_alias_dir(fuse_req_t req, fuse_ino_t id)
{
    struct bfs_store *store = driver_of(req)->store;
    struct caller caller = caller_of(req);
    struct vfs_attr attr;
    return vfs_stat(store, id, &caller, &attr) < 0 ? -ENOENT
                                                   : vfs_check_readable(store, id, &caller);
}

/*
 * We do not set cache_readdir. All listings of a directory share that cache, so one that is under
 * way would read whatever another has left there. It could then end early, or miss names that were
 * there before it began.
 */
static void on_opendir(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *fi)
{
    struct driver *driver = driver_of(req);
    catch_up_for(driver, id);
    int error = !is_view_id(id) && id & VFS_ALIAS_DIR_BIT ? check_alias_dir(req, id) : 0;
    if (error < 0)
        reply_status(req, error);
    else if (is_view_id(id))
        views_opendir(&driver->views, req, id, fi);
    else
        fuse_reply_open(req, fi);
}

/* Adds the names that the store does not hold. Returns false if the reply is full. */
static bool add_unstored(struct driver *driver, struct dirents *dirents, vfs_ino directory,
                         uint64_t cursor)
{
    if (!dirents_add_dots(dirents, cursor, directory, vfs_parent(driver->store, directory)))
        return false;
    if (directory != VFS_ROOT || cursor >= CONTROL_FOLDER_CURSOR)
        return true;
    ino_t ino = view_table_inode_number(driver->views.table, VFS_ROOT, CONTROL_FOLDER);
    return dirents_add_name(dirents, CONTROL_FOLDER, ino, S_IFDIR, CONTROL_FOLDER_CURSOR);
}

/*
 * vfs_next() has pinned the node. The pin stays only if the kernel will count a lookup, which it
 * does for each entry in a READDIRPLUS reply. Returns false if the reply is full.
 */
static bool add_stored(struct driver *driver, struct dirents *dirents,
                       const struct vfs_entry *entry)
{
    struct fuse_entry_param node = attributes_entry(&entry->attr);
    bool fits = dirents_add(dirents, entry->name, &node, entry->cursor);
    if (!fits || !dirents->is_plus)
        vfs_unpin(driver->store, node.ino, 1);
    return fits;
}

static int fill(struct driver *driver, struct dirents *dirents, vfs_ino directory, uint64_t cursor)
{
    if (cursor < VFS_FIRST_CURSOR) {
        if (!add_unstored(driver, dirents, directory, cursor))
            return 0;
        cursor = 0;
    }
    struct caller caller = caller_of(dirents->req);
    for (struct vfs_entry entry;; cursor = entry.cursor) {
        int error = vfs_next(driver->store, directory, cursor, &caller, &entry);
        if (error < 0)
            return error == -ENOENT ? 0 : error;
        if (!add_stored(driver, dirents, &entry))
            return 0;
    }
}

static void list(fuse_req_t req, fuse_ino_t id, size_t size, uint64_t cursor, bool is_plus,
                 const struct fuse_file_info *fi)
{
    struct driver *driver = driver_of(req);
    catch_up_for(driver, id);
    if (is_view_id(id)) {
        views_readdir(&driver->views, req, id, size, cursor, is_plus, fi);
        return;
    }
    struct dirents dirents;
    int error = dirents_start(&dirents, req, size, is_plus);
    if (error == 0)
        error = fill(driver, &dirents, id, cursor);
    if (!dirents_reply(&dirents, error))
        for (size_t i = 0; i < dirents.looked_up_count; i++)
            vfs_unpin(driver->store, dirents.looked_up[i], 1);
    dirents_free(&dirents);
}

static void on_readdir(fuse_req_t req, fuse_ino_t id, size_t size, off_t offset,
                       struct fuse_file_info *fi)
{
    list(req, id, size, (uint64_t)offset, false, fi);
}

static void on_readdirplus(fuse_req_t req, fuse_ino_t id, size_t size, off_t offset,
                           struct fuse_file_info *fi)
{
    list(req, id, size, (uint64_t)offset, true, fi);
}

static void on_fsyncdir(fuse_req_t req, fuse_ino_t id, int data_only, struct fuse_file_info *fi)
{
    (void)data_only;
    (void)fi;
    struct driver *driver = driver_of(req);
    reply_status(req, is_view_id(id) ? 0 : vfs_sync_names(driver->store));
}

static void on_releasedir(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *fi)
{
    struct driver *driver = driver_of(req);
    if (is_view_id(id))
        views_release(&driver->views, req, fi);
    else
        reply_status(req, 0);
}

void listing_install(struct fuse_lowlevel_ops *ops)
{
    ops->opendir = on_opendir;
    ops->readdir = on_readdir;
    ops->readdirplus = on_readdirplus;
    ops->fsyncdir = on_fsyncdir;
    ops->releasedir = on_releasedir;
}
