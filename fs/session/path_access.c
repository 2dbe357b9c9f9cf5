#include "fs/session/path_access.h"

#include "spark/managers/mount_root.h"

#include <bsd/string.h>
#include <endian.h>
#include <errno.h>
#include <libmount.h>
#include <linux/limits.h>
#include <linux/magic.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/xattr.h>
#include <unistd.h>

enum {
    MAX_ACL_ENTRIES = XATTR_SIZE_MAX / sizeof(struct posix_acl_xattr_entry)
};

struct acl {
    struct posix_acl_xattr_header header;
    struct posix_acl_xattr_entry entries[MAX_ACL_ENTRIES];
};

/*
 * Returns the number of entries, or -1. A file without an ACL gets one entry, for its group. So
 * does one whose mask is empty, as the kernel then passes over the ACL.
 */
static ssize_t read_acl(const char *path, const struct stat *file, struct acl *acl)
{
    static const char name[] = "system.posix_acl_access";
    ssize_t size = file->st_mode & S_IRWXG ? getxattr(path, name, NULL, 0) : 0;
    if (size == 0 || (size < 0 && (errno == ENODATA || errno == ENOTSUP))) {
        acl->entries[0] = (struct posix_acl_xattr_entry){.e_tag = htole16(ACL_GROUP_OBJ),
                                                         .e_perm = htole16(S_IRWXO)};
        return 1;
    }
    if (size > 0)
        size = getxattr(path, name, acl, (size_t)size);
    return size > 0 ? size / (ssize_t)sizeof *acl->entries : -1;
}

/* The algorithm of acl(5). The kernel keeps users before groups, and the mask in the group's bits.
 */
static bool file_allows(const char *path, const struct stat *file, unsigned wanted,
                        const struct caller *caller)
{
    if (caller->uid == file->st_uid)
        return (wanted & ~(file->st_mode >> 6)) == 0;
    struct acl acl;
    ssize_t count = read_acl(path, file, &acl);
    bool is_other = count >= 0;
    for (ssize_t i = 0; i < count; i++) {
        unsigned tag = le16toh(acl.entries[i].e_tag);
        id_t id = tag == ACL_GROUP_OBJ ? file->st_gid : le32toh(acl.entries[i].e_id);
        bool grants = (wanted & ~(le16toh(acl.entries[i].e_perm) & file->st_mode >> 3)) == 0;
        if (tag == ACL_USER && id == caller->uid)
            return grants;
        int is_member = tag & (ACL_GROUP | ACL_GROUP_OBJ) ? caller_is_in_group(caller, id) : 0;
        if (grants && is_member > 0)
            return true;
        is_other &= grants || is_member == 0;
    }
    return is_other && (wanted & ~file->st_mode) == 0;
}

/* A FUSE mount, such as one of a bucket, keeps other users out whatever modes it shows. */
static bool admits_others(const char *path, dev_t device)
{
    struct statfs filesystem;
    if (statfs(path, &filesystem) < 0)
        return false;
    if (filesystem.f_type != FUSE_SUPER_MAGIC)
        return true;
    struct libmnt_table *table = mnt_new_table_from_file(MOUNT_TABLE);
    struct libmnt_fs *mount = mnt_table_find_devno(table, device, MNT_ITER_BACKWARD);
    bool is_open = mount && (mnt_fs_match_options(mount, "allow_other") == 1 ||
                             mnt_fs_match_fstype(mount, "virtiofs") == 1);
    mnt_unref_table(table);
    return is_open;
}

/* NOLINTBEGIN(misc-no-recursion): a real path has no links, and `may_follow` sees to that */

static bool path_allows(struct path_access *access, const char *path, unsigned wanted,
                        bool may_follow);

static bool step_allows(struct path_access *access, const char *path, unsigned wanted,
                        bool may_follow)
{
    struct stat file;
    char real[PATH_MAX];
    if (lstat(path, &file) < 0)
        return false;
    if (S_ISLNK(file.st_mode))
        return may_follow && realpath(path, real) && path_allows(access, real, wanted, false);
    if (file.st_dev != access->open_device && !admits_others(path, file.st_dev))
        return false;
    access->open_device = file.st_dev;
    return file_allows(path, &file, wanted, &access->caller);
}

static bool path_allows(struct path_access *access, const char *path, unsigned wanted,
                        bool may_follow)
{
    for (const char *slash = path; slash; slash = strchr(slash + 1, '/')) {
        size_t length = (size_t)(slash - path);
        char folder[PATH_MAX];
        if (strncmp(path, access->passed, length + 1) == 0)
            continue;
        strlcpy(folder, path, length > 0 ? length + 1 : sizeof "/");
        if (!step_allows(access, folder, X_OK, may_follow))
            return false;
    }
    return step_allows(access, path, wanted, may_follow);
}

/* NOLINTEND(misc-no-recursion) */

int path_access_check(struct path_access *access, const char *absolute_path, unsigned wanted)
{
    caller_read_groups(&access->caller);
    if (absolute_path[0] != '/' || strlen(absolute_path) >= PATH_MAX ||
        !path_allows(access, absolute_path, wanted, true))
        return -EACCES;
    strlcpy(access->passed, absolute_path, sizeof access->passed);
    return 0;
}
