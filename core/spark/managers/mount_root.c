#include "spark/managers/mount_root.h"

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"

#include <bsd/string.h>
#include <errno.h>
#include <libmount.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#define STATUS_FILE "/.blockfs/status.json"

static bool is_visible(struct libmnt_fs *mount)
{
    struct stat top;
    return stat(mnt_fs_get_target(mount), &top) == 0 && top.st_dev == mnt_fs_get_devno(mount);
}

static enum mount_part part_of(struct libmnt_fs *mount)
{
    if (strcmp(mnt_fs_get_root(mount), "/") == 0)
        return PART_WHOLE;
    return strcmp(mnt_fs_get_root(mount), "/local") == 0 ? PART_LOCAL : PART_OTHER;
}

static int holds_path(struct libmnt_fs *mount, void *context)
{
    const struct mount_root *root = context;
    return mnt_fs_get_devno(mount) == root->device &&
           path_contains(mnt_fs_get_target(mount), root->path);
}

static int is_whole(struct libmnt_fs *mount, void *context)
{
    const struct mount_root *root = context;
    return mnt_fs_get_devno(mount) == root->device && part_of(mount) == PART_WHOLE &&
           is_visible(mount);
}

/* Moves `root` to the latest mount that matches, if that is one of blockfs. */
static int move_to_mount(struct mount_root *root, int (*matches)(struct libmnt_fs *, void *))
{
    struct libmnt_table *table = mnt_new_table_from_file(MOUNT_TABLE);
    struct libmnt_iter *position = mnt_new_iter(MNT_ITER_BACKWARD);
    struct libmnt_fs *mount = NULL;
    int error = table && position ? -EMEDIUMTYPE : -EIO;
    if (table && position && mnt_table_find_next_fs(table, position, matches, root, &mount) == 0 &&
        strcmp(mnt_fs_get_fstype(mount), "fuse." MOUNT_SUBTYPE) == 0) {
        root->part = part_of(mount);
        root->is_given_path = strcmp(root->path, mnt_fs_get_target(mount)) == 0;
        strlcpy(root->path, mnt_fs_get_target(mount), sizeof root->path);
        error = 0;
    }
    mnt_free_iter(position);
    mnt_unref_table(table);
    return error;
}

bool mount_root_widen(struct mount_root *root)
{
    return root->part == PART_WHOLE || move_to_mount(root, is_whole) == 0;
}

int mount_root_resolve(const char *path, struct mount_root *root, char real[PATH_MAX])
{
    /* The kernel may answer stat from its cache, but statfs always asks the daemon. */
    struct statfs filesystem;
    struct stat file;
    if (statfs(path, &filesystem) != 0 || stat(path, &file) != 0 || !realpath(path, real))
        return errno == ECONNABORTED ? -ENOTCONN : -errno;
    if (filesystem.f_type != FUSE_SUPER_MAGIC)
        return -EMEDIUMTYPE;
    root->device = file.st_dev;
    strlcpy(root->path, real, sizeof root->path);
    int error = require_proc();
    return error ? error : move_to_mount(root, holds_path);
}

int mount_root_find(const char *path, struct mount_root *root)
{
    char real[PATH_MAX];
    return mount_root_resolve(path, root, real);
}

struct libmnt_fs *mount_table_search(struct libmnt_table *table,
                                     int (*matches)(struct libmnt_fs *mount, void *context),
                                     void *context)
{
    struct libmnt_iter *position = mnt_new_iter(MNT_ITER_FORWARD);
    struct libmnt_fs *mount = NULL;
    int result = mnt_table_find_next_fs(table, position, matches, context, &mount);
    mnt_free_iter(position);
    return result == 0 ? mount : NULL;
}

static int has_id(struct libmnt_fs *mount, void *id)
{
    return (uint64_t)mnt_fs_get_id(mount) == *(const uint64_t *)id;
}

struct libmnt_fs *mount_table_find(struct libmnt_table *table, const struct statx *file,
                                   const char *path)
{
    if (!(file->stx_mask & STATX_MNT_ID))
        return NULL;
    struct libmnt_fs *mount = mount_table_search(table, has_id, &(uint64_t){file->stx_mnt_id});
    return mount && path_contains(mnt_fs_get_target(mount), path) ? mount : NULL;
}

json_t *mount_status_read(const struct mount_root *root)
{
    struct mount_root whole = *root;
    if (!mount_root_widen(&whole) && whole.part != PART_LOCAL) {
        error_explain(-ENOENT,
                      "%s binds a part of a mount that has no status; bind its root or local/",
                      root->path);
        return NULL;
    }
    char path[sizeof whole.path + sizeof STATUS_FILE];
    snprintf(path, sizeof path, "%s" STATUS_FILE, whole.path);
    json_error_t problem;
    json_t *status = json_load_file(path, 0, &problem);
    if (!status)
        error_explain(-EIO, "cannot read the status of %s: %s", root->path, problem.text);
    return status;
}

bool file_has_flag(const char *path, const char *attribute)
{
    char value[sizeof "false"] = "";
    lgetxattr(path, attribute, value, sizeof value - 1);
    return strcmp(value, "true") == 0;
}
