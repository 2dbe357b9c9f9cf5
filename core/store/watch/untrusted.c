#include "store/watch/untrusted.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#define STAY_BELOW (RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV | RESOLVE_BENEATH)
#define POSIX_ACL "system.posix_acl_access"

/* For older headers. Every architecture numbers its newer calls in the same order. */
#ifndef SYS_getxattrat
#define SYS_getxattrat (SYS_openat2 + 27)
#endif

static int open_with(int at, const char *path, int flags, uint64_t resolve)
{
    assert_may_block();
    struct open_how how = {.flags = (unsigned)flags | O_CLOEXEC, .resolve = resolve};
    long fd = syscall(SYS_openat2, at, path, &how, sizeof how);
    return fd < 0 ? -errno : (int)fd;
}

int untrusted_open_root(const char *path, int flags)
{
    return open_with(AT_FDCWD, path, flags | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
}

/* Only root and a file's owner may leave its access time alone. */
int untrusted_open_directory(int at, const char *path)
{
    int fd = open_with(at, path, O_RDONLY | O_DIRECTORY | O_NOATIME, STAY_BELOW);
    return fd == -EPERM ? open_with(at, path, O_RDONLY | O_DIRECTORY, STAY_BELOW) : fd;
}

/* O_NONBLOCK refuses a file that another process has a lease on, rather than wait for that. */
static int reopen(int path_fd)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", path_fd);
    int flags = O_RDONLY | O_NONBLOCK | O_CLOEXEC;
    int fd = open(path, flags | O_NOATIME);
    if (fd < 0 && errno == EPERM)
        fd = open(path, flags);
    return fd < 0 ? -errno : fd;
}

static bool is_as_expected(const struct stat *file, const struct stat *expected,
                           bool has_same_rights)
{
    return S_ISREG(file->st_mode) && file->st_ino == expected->st_ino &&
           (!has_same_rights ||
            (file->st_uid == expected->st_uid && file->st_gid == expected->st_gid &&
             (expected->st_mode & ~file->st_mode & ALLPERMS) == 0));
}

/* An O_PATH descriptor opens nothing, so a FIFO or a device is found out before it can do harm. */
int untrusted_open_file(int at, const char *path, const struct stat *expected, bool has_same_rights)
{
    int path_fd = open_with(at, path, O_PATH, STAY_BELOW);
    if (path_fd == -ENOENT || path_fd == -ENOTDIR || path_fd == -ELOOP || path_fd == -EXDEV)
        return -ESTALE;
    if (path_fd < 0)
        return path_fd;
    struct stat file;
    int fd = fstat(path_fd, &file) < 0 ? -errno : 0;
    if (fd == 0)
        fd = is_as_expected(&file, expected, has_same_rights) ? reopen(path_fd) : -ESTALE;
    close(path_fd);
    return fd;
}

static struct timespec time_of(struct statx_timestamp time)
{
    return (struct timespec){time.tv_sec, time.tv_nsec};
}

int untrusted_stat(int at, const char *name, bool may_be_remote, struct stat *file)
{
    assert_may_block();
    struct statx found;
    int flags = AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_EMPTY_PATH;
    if (statx(at, name, flags | (may_be_remote ? 0 : AT_STATX_DONT_SYNC), STATX_BASIC_STATS,
              &found) < 0)
        return -errno;
    *file = (struct stat){
        .st_dev = makedev(found.stx_dev_major, found.stx_dev_minor),
        .st_ino = found.stx_ino,
        .st_mode = found.stx_mode,
        .st_nlink = found.stx_nlink,
        .st_uid = found.stx_uid,
        .st_gid = found.stx_gid,
        .st_size = (off_t)found.stx_size,
        .st_blocks = (blkcnt_t)found.stx_blocks,
        .st_mtim = time_of(found.stx_mtime),
        .st_ctim = time_of(found.stx_ctime),
    };
    return name[0] && found.stx_attributes & STATX_ATTR_MOUNT_ROOT ? -EXDEV : 0;
}

bool untrusted_is_mount_point(int directory)
{
    struct statx found;
    return statx(directory, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &found) == 0 &&
           found.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

/*
 * A file handle contains the inode's generation, but each filesystem puts it elsewhere. So all of
 * the handle is folded into one number.
 */
uint64_t untrusted_incarnation(int fd)
{
    union {
        struct file_handle handle;
        uint64_t words[(sizeof(struct file_handle) + MAX_HANDLE_SZ) / sizeof(uint64_t)];
    } found = {.words = {0}};
    int mount_id;
    found.handle.handle_bytes = MAX_HANDLE_SZ;
    if (name_to_handle_at(fd, "", &found.handle, &mount_id, AT_EMPTY_PATH) < 0)
        return 0;
    uint64_t folded = 0;
    for (size_t i = 0; i < sizeof found.words / sizeof *found.words; i++)
        folded ^= found.words[i];
    return folded;
}

/* Linux 6.13 has getxattrat(). Older kernels must go through /proc, which is much slower. */
static ssize_t read_acl_at(int at, const char *name, void *bytes, size_t size)
{
    struct {
        uint64_t value;
        uint32_t size;
        uint32_t flags;
    } args = {(uintptr_t)bytes, (uint32_t)size, 0};
    ssize_t result =
        syscall(SYS_getxattrat, at, name, AT_SYMLINK_NOFOLLOW, POSIX_ACL, &args, sizeof args);
    if (result >= 0 || (errno != ENOSYS && errno != EPERM))
        return result;
    char path[32 + NAME_MAX];
    snprintf(path, sizeof path, "/proc/self/fd/%d/%s", at, name);
    return lgetxattr(path, POSIX_ACL, bytes, size);
}

/* The group's bits are an ACL's mask, and the kernel ignores an ACL whose mask is empty. */
void untrusted_read_acl(int at, const char *name, struct stat *file, struct disk_acl *acl)
{
    acl->size = 0;
    if (!(file->st_mode & S_IRWXG))
        return;
    const char *path = name[0] ? name : ".";
    ssize_t size = read_acl_at(at, path, NULL, 0);
    if (size > 0)
        size = read_acl_at(at, path, acl->bytes, sizeof acl->bytes);
    if (size >= 0)
        acl->size = (size_t)size;
    else if (errno != ENODATA && errno != ENOTSUP)
        file->st_mode &= ~(mode_t)(S_IRWXG | S_IRWXO);
}
