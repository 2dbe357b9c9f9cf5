/* The handlers of the requests that read and change a node's attributes, extended ones included. */
#include "fs/driver/driver.h"

#include "fs/session/reply.h"

#include <errno.h>
#include <stdlib.h>

static double cache_seconds(const struct vfs_attr *attr)
{
    return attr->stat.st_ino & VFS_ALIAS_DIR_BIT ? VFS_BRIEF_MS / 1e3 : CACHE_SECONDS;
}

/*
 * The attributes of a set-id file are not cached. A write clears those bits, and the reply to WRITE
 * has no way to tell the kernel so.
 */
static double attribute_seconds(const struct vfs_attr *attr)
{
    bool has_set_id = S_ISREG(attr->stat.st_mode) && (attr->stat.st_mode & (S_ISUID | S_ISGID));
    return attr->is_volatile || has_set_id ? 0 : cache_seconds(attr);
}

struct fuse_entry_param attributes_entry(const struct vfs_attr *attr)
{
    return (struct fuse_entry_param){
        .ino = attr->stat.st_ino,
        .attr = attr->stat,
        .attr_timeout = attribute_seconds(attr),
        .entry_timeout = attr->is_name_volatile ? 0 : cache_seconds(attr),
    };
}

static void reply_attr(fuse_req_t req, int error, const struct vfs_attr *attr)
{
    if (error < 0)
        reply_status(req, error);
    else
        fuse_reply_attr(req, &attr->stat, attribute_seconds(attr));
}

static void on_getattr(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *fi)
{
    (void)fi;
    struct driver *driver = driver_of(req);
    struct caller caller = caller_of(req);
    struct vfs_attr attr;
    if (is_view_id(id) || id & VFS_ALIAS_DIR_BIT)
        catch_up_for(driver, id);
    if (is_view_id(id)) {
        views_getattr(&driver->views, req, id);
        return;
    }
    if (!aliases_admit(req, id, VFS_TO_DESCRIBE))
        return;
    /* An alias directory goes when its last block does. To the user it is just missing. */
    int error = vfs_stat(driver->store, id, &caller, &attr);
    reply_attr(req, error == -ESTALE && (id & VFS_ALIAS_DIR_BIT) ? -ENOENT : error, &attr);
}

static unsigned fields_of(int to_set)
{
    return (to_set & FUSE_SET_ATTR_MODE ? VFS_SET_MODE : 0) |
           (to_set & FUSE_SET_ATTR_UID ? VFS_SET_UID : 0) |
           (to_set & FUSE_SET_ATTR_GID ? VFS_SET_GID : 0) |
           (to_set & FUSE_SET_ATTR_SIZE ? VFS_SET_SIZE : 0) |
           (to_set & FUSE_SET_ATTR_ATIME ? VFS_SET_ATIME : 0) |
           (to_set & FUSE_SET_ATTR_MTIME ? VFS_SET_MTIME : 0);
}

/*
 * Whether this SETATTR must clear the set-id bits. A request that sets nothing does: it is either
 * chown(-1, -1), or what the kernel sends before an unprivileged write.
 */
static bool drops_set_id(fuse_req_t req, unsigned fields)
{
    if (fields & VFS_SET_MODE)
        return false;
    if (fields == 0 || (fields & (VFS_SET_UID | VFS_SET_GID)))
        return true;
    return (fields & VFS_SET_SIZE) && !keeps_set_id(req);
}

static void on_setattr(fuse_req_t req, fuse_ino_t id, struct stat *values, int to_set,
                       struct fuse_file_info *fi)
{
    (void)fi;
    struct driver *driver = driver_of(req);
    if (is_view_id(id)) {
        reply_status(req, -EROFS);
        return;
    }
    unsigned fields = fields_of(to_set);
    if (drops_set_id(req, fields))
        fields |= VFS_DROP_SET_ID;
    if (to_set & FUSE_SET_ATTR_ATIME_NOW)
        values->st_atim.tv_nsec = UTIME_NOW;
    if (to_set & FUSE_SET_ATTR_MTIME_NOW)
        values->st_mtim.tv_nsec = UTIME_NOW;

    struct vfs_attr attr;
    struct caller caller = caller_of(req);
    int error = vfs_change(driver->store, id, fields, values, &caller, &attr);
    if (fields & VFS_SET_SIZE) {
        aliases_drop_pages(driver, id);
        views_drop_stale_pages(&driver->views);
    }
    reply_attr(req, error, &attr);
}

static void on_readlink(fuse_req_t req, fuse_ino_t id)
{
    struct driver *driver = driver_of(req);
    char target[PATH_MAX + 1] = "";
    int error = is_view_id(id) ? -EINVAL : vfs_readlink(driver->store, id, target, PATH_MAX);
    if (error < 0)
        reply_status(req, error);
    else
        fuse_reply_readlink(req, target);
}

static void on_statfs(fuse_req_t req, fuse_ino_t id)
{
    struct driver *driver = driver_of(req);
    struct statvfs room;
    int error = vfs_statfs(driver->store, is_view_id(id) ? VFS_ROOT : id, &room);
    if (error < 0)
        reply_status(req, error);
    else
        fuse_reply_statfs(req, &room);
}

static void on_getxattr(fuse_req_t req, fuse_ino_t id, const char *name, size_t size)
{
    struct driver *driver = driver_of(req);
    if (is_view_id(id)) {
        views_getxattr(&driver->views, req, id, name, size);
        return;
    }
    if (!aliases_admit(req, id, VFS_TO_DESCRIBE))
        return;
    /* The kernel has checked an alias directory's mode, but not its manager's ACL. */
    struct caller caller = caller_of(req);
    if (id & VFS_ALIAS_DIR_BIT && vfs_check_readable(driver->store, id, &caller) < 0) {
        reply_status(req, -EACCES);
        return;
    }
    char *value = malloc(size + 1);
    reply_xattr(req, value, size,
                value ? vfs_getxattr(driver->store, id, name, value, size) : -ENOMEM);
    free(value);
}

static void on_listxattr(fuse_req_t req, fuse_ino_t id, size_t size)
{
    struct driver *driver = driver_of(req);
    if (is_view_id(id)) {
        views_listxattr(&driver->views, req, id, size);
        return;
    }
    if (!aliases_admit(req, id, VFS_TO_DESCRIBE))
        return;
    char *names = malloc(size + 1);
    reply_xattr(req, names, size, names ? vfs_listxattr(driver->store, id, names, size) : -ENOMEM);
    free(names);
}

static void on_setxattr(fuse_req_t req, fuse_ino_t id, const char *name, const char *value,
                        size_t size, int flags)
{
    struct driver *driver = driver_of(req);
    struct vfs_xattr xattr = {name, value, size};
    if (is_view_id(id))
        views_setxattr(&driver->views, req, id, name, size > 0 ? value : "", size, flags);
    else
        reply_status(req, vfs_setxattr(driver->store, id, xattr, flags));
}

static void on_removexattr(fuse_req_t req, fuse_ino_t id, const char *name)
{
    struct driver *driver = driver_of(req);
    if (is_view_id(id))
        views_setxattr(&driver->views, req, id, name, NULL, 0, 0);
    else
        reply_status(req, vfs_removexattr(driver->store, id, name));
}

void attributes_install(struct fuse_lowlevel_ops *ops)
{
    ops->getattr = on_getattr;
    ops->setattr = on_setattr;
    ops->readlink = on_readlink;
    ops->statfs = on_statfs;
    ops->getxattr = on_getxattr;
    ops->listxattr = on_listxattr;
    ops->setxattr = on_setxattr;
    ops->removexattr = on_removexattr;
}
