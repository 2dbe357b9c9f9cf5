/* The handlers of the requests that find, make, move and remove names. */
#include "fs/driver/driver.h"

#include "fs/session/reply.h"
#include "fs/views/computed.h"
#include "spark/formats/index.h"
#include "spark/live/live.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* Replies with a node that the caller has pinned. The kernel's FORGET will release that pin. */
static void reply_entry(struct driver *driver, fuse_req_t req, int error,
                        const struct vfs_attr *attr)
{
    if (error < 0) {
        reply_status(req, error);
        return;
    }
    struct fuse_entry_param entry = attributes_entry(attr);
    if (fuse_reply_entry(req, &entry) != 0)
        vfs_unpin(driver->store, entry.ino, 1);
}

static bool may_name_manager(const char *name)
{
    return bfs_is_manager_folder(name) || live_may_name_manager(name);
}

/*
 * Whether the kernel may remember that this name does not exist. It may not if the name can appear
 * without a request from the kernel, as ranges, alias directories and the names in them do.
 */
static bool may_cache_miss(struct vfs_name at)
{
    struct bfs_block_id id;
    return !vfs_is_derived(at.parent) && !may_name_manager(at.name) &&
           !(bfs_block_id_of_file(at.name, &id) && range_is_named_by(&id));
}

static void look_up_computed(struct driver *driver, fuse_req_t req, struct vfs_name at)
{
    struct view_node *node;
    int error = computed_look_up(&driver->computed, at, &node);
    if (error == 0)
        views_reply_node(&driver->views, req, at.parent, at.name, node);
    else if (error == -ENOENT && may_cache_miss(at))
        fuse_reply_entry(req, &(struct fuse_entry_param){.entry_timeout = CACHE_SECONDS});
    else
        reply_status(req, error);
}

/*
 * The kernel looks up "." and ".." only for open_by_handle_at(), and by then it may have forgotten
 * the node. A computed node is freed when it is forgotten, so its handle is stale.
 */
static void look_up_by_handle(struct driver *driver, fuse_req_t req, fuse_ino_t id, bool is_parent)
{
    struct vfs_attr attr;
    int error = is_view_id(id)
                    ? -ESTALE
                    : vfs_pin(driver->store, is_parent ? vfs_parent(driver->store, id) : id, &attr);
    reply_entry(driver, req, error, &attr);
}

static void on_lookup(fuse_req_t req, fuse_ino_t parent, const char *name)
{
    struct driver *driver = driver_of(req);
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0) {
        look_up_by_handle(driver, req, parent, name[1] == '.');
        return;
    }
    if (!ino_is_type_dir(parent) || may_name_manager(name))
        catch_up_for(driver, parent);
    if (ino_is_type_dir(parent))
        withdrawals_await_names(&driver->withdrawals);
    if (is_view_id(parent)) {
        views_lookup(&driver->views, req, parent, name);
        return;
    }
    struct caller caller = caller_of(req);
    struct vfs_name at = {parent, name, &caller};
    struct vfs_attr attr;
    int error = vfs_lookup(driver->store, at, &attr);
    if (error == -ENOENT)
        look_up_computed(driver, req, at);
    else
        reply_entry(driver, req, error, &attr);
}

static void forget(struct driver *driver, fuse_ino_t id, uint64_t lookups)
{
    if (is_view_id(id))
        view_table_forget(driver->views.table, id, lookups);
    else
        vfs_unpin(driver->store, id, lookups);
}

static void on_forget(fuse_req_t req, fuse_ino_t id, uint64_t lookups)
{
    forget(driver_of(req), id, lookups);
    fuse_reply_none(req);
}

static void on_forget_multi(fuse_req_t req, size_t count, struct fuse_forget_data *nodes)
{
    struct driver *driver = driver_of(req);
    for (size_t i = 0; i < count; i++)
        forget(driver, nodes[i].ino, nodes[i].nlookup);
    fuse_reply_none(req);
}

/*
 * The store takes a file for complete once it has been closed. A file made by mknod() is never
 * open, so we open and close it here.
 */
static void close_empty(struct driver *driver, vfs_ino ino)
{
    struct vfs_file *file;
    if (vfs_open(driver->store, ino, O_RDONLY, VFS_FOR_DAEMON, &file) == 0)
        vfs_close(file);
}

static void make(fuse_req_t req, fuse_ino_t parent, const char *name, struct vfs_new_node new_node)
{
    struct driver *driver = driver_of(req);
    struct caller caller = caller_of(req);
    struct vfs_attr attr;
    struct vfs_name at = {parent, name, &caller};
    int error = is_view_id(parent) ? -EROFS : vfs_make(driver->store, at, &new_node, &attr);
    if (error == 0 && S_ISREG(new_node.mode))
        close_empty(driver, attr.stat.st_ino);
    reply_entry(driver, req, error, &attr);
}

static void on_mknod(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode, dev_t device)
{
    make(req, parent, name, (struct vfs_new_node){.mode = mode, .device = device});
}

static void on_mkdir(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode)
{
    make(req, parent, name, (struct vfs_new_node){.mode = S_IFDIR | mode});
}

static void on_symlink(fuse_req_t req, const char *target, fuse_ino_t parent, const char *name)
{
    make(req, parent, name, (struct vfs_new_node){.mode = S_IFLNK | ACCESSPERMS, .target = target});
}

static void on_link(fuse_req_t req, fuse_ino_t id, fuse_ino_t parent, const char *name)
{
    struct driver *driver = driver_of(req);
    struct caller caller = caller_of(req);
    struct vfs_name at = {parent, name, &caller};
    struct vfs_attr attr;
    int error = is_view_id(id) || is_view_id(parent)
                    ? -EROFS
                    : vfs_link(driver->store, id, at, VFS_KEEP_EXISTING, &attr);
    reply_entry(driver, req, error, &attr);
}

/*
 * The store knows nothing of computed names. Asked to change one, it gives ENOENT, or EPERM in the
 * root. The right error for the user is EROFS.
 */
static int erofs_if_computed(struct driver *driver, struct vfs_name at, int error)
{
    bool may_be_computed = error == -ENOENT || (error == -EPERM && at.parent == VFS_ROOT);
    return may_be_computed && computed_exists(&driver->computed, at) ? -EROFS : error;
}

static void remove_name(fuse_req_t req, fuse_ino_t parent, const char *name,
                        int (*remove_stored)(struct bfs_store *, struct vfs_name))
{
    struct driver *driver = driver_of(req);
    struct caller caller = caller_of(req);
    struct vfs_name at = {parent, name, &caller};
    if (is_view_id(parent))
        reply_status(req, -EROFS);
    else
        reply_status(req, erofs_if_computed(driver, at, remove_stored(driver->store, at)));
}

static void on_unlink(fuse_req_t req, fuse_ino_t parent, const char *name)
{
    remove_name(req, parent, name, vfs_unlink);
}

static void on_rmdir(fuse_req_t req, fuse_ino_t parent, const char *name)
{
    remove_name(req, parent, name, vfs_rmdir);
}

static int move(struct driver *driver, struct vfs_name from, struct vfs_name to, unsigned flags)
{
    if (is_view_id(from.parent) || is_view_id(to.parent))
        return -EROFS;
    switch (flags) {
    case 0:
        return erofs_if_computed(driver, from, vfs_rename(driver->store, from, to, VFS_REPLACE));
    case RENAME_NOREPLACE:
        return erofs_if_computed(driver, from,
                                 vfs_rename(driver->store, from, to, VFS_KEEP_EXISTING));
    case RENAME_EXCHANGE:
        return erofs_if_computed(
            driver, to,
            erofs_if_computed(driver, from, vfs_rename(driver->store, from, to, VFS_EXCHANGE)));
    default:
        return -EINVAL;
    }
}

static void on_rename(fuse_req_t req, fuse_ino_t parent, const char *name, fuse_ino_t new_parent,
                      const char *new_name, unsigned flags)
{
    struct caller caller = caller_of(req);
    struct vfs_name from = {parent, name, &caller};
    struct vfs_name to = {new_parent, new_name, &caller};
    reply_status(req, move(driver_of(req), from, to, flags));
}

void names_install(struct fuse_lowlevel_ops *ops)
{
    ops->lookup = on_lookup;
    ops->forget = on_forget;
    ops->forget_multi = on_forget_multi;
    ops->mknod = on_mknod;
    ops->mkdir = on_mkdir;
    ops->symlink = on_symlink;
    ops->link = on_link;
    ops->unlink = on_unlink;
    ops->rmdir = on_rmdir;
    ops->rename = on_rename;
}
