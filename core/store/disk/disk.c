#include "store/disk/disk.h"

#include "base/error.h"
#include "base/process.h"
#include "store/disk/lock.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define RESERVE "reserve"

#ifndef STATX_MNT_ID_UNIQUE
#define STATX_MNT_ID_UNIQUE 0x4000U /* Linux 6.8 */
#endif

enum {
    RESERVE_BYTES = 8 << 20,
    FULL_BELOW_BYTES = 4 << 20, /* a disk may refuse a write with this much left */
    LOCK_TRIES = 50,
    CLOSING_LOCK_TRIES = 3000,
    LOCK_PAUSE_US = 20 * 1000
};

static const struct disk unopened = {
    .fd = -1,
    .payloads_fd = -1,
    .kernel.lock = PTHREAD_MUTEX_INITIALIZER,
    .shard_lock = PTHREAD_MUTEX_INITIALIZER,
};

bool disk_holds(const struct disk *disk, const char *name)
{
    return faccessat(disk->fd, name, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool is_closing(const struct disk *disk)
{
    struct stat marker;
    return fstatat(disk->fd, DISK_MARKER, &marker, 0) == 0 && marker.st_size == 0;
}

/* A daemon holds its lock a moment after a kill, and after umount(8) until all is on disk. */
static int lock(const struct disk *disk)
{
    for (int try = 0, tries = LOCK_TRIES; try < tries; try++) {
        if (flock(disk->fd, LOCK_EX | LOCK_NB) == 0)
            return 0;
        if (errno != EWOULDBLOCK)
            return error_with_errno(-errno, "cannot lock the store %s", disk->path);
        if (is_closing(disk))
            tries = CLOSING_LOCK_TRIES;
        usleep(LOCK_PAUSE_US);
    }
    return error_explain(-EBUSY, "the store %s is in use by another process", disk->path);
}

/* The root of a disk that is given over to the store has a lost+found. */
static int is_foreign(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
           strcmp(entry->d_name, "lost+found") != 0;
}

static int check_empty(const struct disk *disk)
{
    DIR *directory = opendir(disk->path);
    if (!directory)
        return error_with_errno(-errno, "cannot list %s", disk->path);
    const struct dirent *entry;
    while ((entry = readdir(directory)) && !is_foreign(entry))
        continue;
    int error = 0;
    if (entry)
        error = error_explain(-ENOTEMPTY, "%s is not a store, and not empty: it holds %s",
                              disk->path, entry->d_name);
    closedir(directory);
    return error;
}

int disk_lock(struct disk *disk, const char *path)
{
    *disk = unopened;
    disk->path = realpath(path, NULL);
    if (!disk->path)
        return error_with_errno(-errno, "cannot find the store %s", path);
    disk->fd = open(disk->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (disk->fd < 0)
        return error_with_errno(-errno, "cannot open the store %s", path);
    int error = lock(disk);
    disk->has_reserve = disk_holds(disk, RESERVE);
    return error;
}

int disk_claim(struct disk *disk, const char *path)
{
    *disk = unopened;
    if (mkdir(path, 0700) < 0 && errno != EEXIST)
        return error_with_errno(-errno, "cannot create the store %s", path);
    int error = disk_lock(disk, path);
    if (error || disk_holds(disk, DISK_CATALOG) || disk_holds(disk, DISK_PAYLOADS))
        return error;
    return check_empty(disk);
}

static int sync_parent(const struct disk *disk)
{
    int parent = openat(disk->fd, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (parent < 0)
        return syncfs(disk->fd); /* a parent that we may pass through, but not read */
    int result = fsync(parent);
    close(parent);
    return result;
}

/* Backing files have no owners or modes of their own, so nobody else may enter. */
static int make_private_payloads(const struct disk *disk)
{
    if (fchmod(disk->fd, 0700) == 0 && mkdirat(disk->fd, DISK_PAYLOADS, 0700) == 0 &&
        fsync(disk->fd) == 0 && sync_parent(disk) == 0)
        return 0;
    int error = error_with_errno(-errno, "cannot set up the store %s", disk->path);
    unlinkat(disk->fd, DISK_PAYLOADS, AT_REMOVEDIR); /* or the next try would not sync it */
    return error;
}

/* New backing files inherit the flag, if the disk has it, so reading them writes nothing. */
static void spare_access_times(const struct disk *disk)
{
    int flags;
    if (ioctl(disk->payloads_fd, FS_IOC_GETFLAGS, &flags) == 0 && !(flags & FS_NOATIME_FL))
        ioctl(disk->payloads_fd, FS_IOC_SETFLAGS, &(int){flags | FS_NOATIME_FL});
}

/* A full disk must not keep the store from opening, or nobody could delete from it. */
static void mark_in_use(const struct disk *disk)
{
    int fd = openat(disk->fd, DISK_MARKER, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    dprintf(fd, "%d\n", getpid());
    close(fd);
}

/* No call reports the limit, but a disk refuses to seek beyond it. */
static uint64_t largest_offset(int fd, uint64_t at_most)
{
    uint64_t low = 0;
    while (low < at_most) {
        uint64_t middle = low + (at_most - low + 1) / 2;
        if (lseek(fd, (off_t)middle, SEEK_SET) < 0)
            at_most = middle - 1;
        else
            low = middle;
    }
    return low;
}

static uint64_t max_file_size(const struct disk *disk)
{
    uint64_t size = (UINT64_C(1) << 44) - STORE_PAGE;
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0)
        size = MIN(size, limit.rlim_cur);
    int fd = openat(disk->fd, DISK_MARKER, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return size;
    size = largest_offset(fd, size);
    close(fd);
    return size;
}

int disk_furnish(struct disk *disk)
{
    int error = disk_holds(disk, DISK_PAYLOADS) ? 0 : make_private_payloads(disk);
    if (error)
        return error;
    disk->payloads_fd = openat(disk->fd, DISK_PAYLOADS, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (disk->payloads_fd < 0)
        return error_with_errno(-errno, "cannot open %s/" DISK_PAYLOADS, disk->path);
    struct stat folder = {0};
    fstat(disk->fd, &folder);
    /* A copy of a store may have lost its mode, and the catalog has every user's names. */
    if (folder.st_mode & (S_IRWXG | S_IRWXO) && fchmod(disk->fd, 0700) < 0)
        return error_with_errno(-errno, "cannot close the store %s to other users", disk->path);
    disk->device = folder.st_dev;
    disk->inode = folder.st_ino;
    spare_access_times(disk);
    mark_in_use(disk);
    disk->max_file_size = max_file_size(disk);
    return 0;
}

void disk_mark_closing(const struct disk *disk)
{
    int fd = openat(disk->fd, DISK_MARKER, O_WRONLY | O_TRUNC | O_CLOEXEC);
    if (fd >= 0)
        close(fd);
}

void disk_mark_clean(const struct disk *disk)
{
    unlinkat(disk->fd, DISK_MARKER, 0);
}

void disk_release(struct disk *disk)
{
    if (disk->payloads_fd >= 0)
        close(disk->payloads_fd);
    if (disk->fd >= 0)
        close(disk->fd);
    kernel_set(&disk->kernel, NULL);
    free(disk->path);
}

bool disk_spend_reserve(struct disk *disk)
{
    disk->has_reserve = false;
    return (unlinkat(disk->fd, RESERVE, 0) == 0 || errno == ENOENT) && fsync(disk->fd) == 0;
}

int disk_measure(const struct disk *disk, struct statvfs *room)
{
    assert_may_block();
    return fstatvfs(disk->fd, room) < 0 ? -errno : 0;
}

int disk_sync(const struct disk *disk)
{
    assert_may_block();
    if (syncfs(disk->payloads_fd) == 0)
        return 0;
    return error_with_errno(-errno, "cannot sync the disk under %s", disk->path);
}

uint64_t disk_size_of(const struct disk *disk, const char *name)
{
    assert_may_block();
    struct stat file;
    return fstatat(disk->fd, name, &file, 0) == 0 ? (uint64_t)file.st_size : 0;
}

bool disk_is_full(const struct disk *disk)
{
    struct statvfs room;
    return disk_measure(disk, &room) == 0 && room.f_bavail * room.f_frsize < FULL_BELOW_BYTES;
}

void disk_restore_reserve(struct disk *disk)
{
    struct statvfs room;
    if (disk->has_reserve || disk_measure(disk, &room) < 0 ||
        room.f_bavail * room.f_frsize < 2UL * RESERVE_BYTES)
        return;
    int fd = openat(disk->fd, RESERVE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    disk->has_reserve = posix_fallocate(fd, 0, RESERVE_BYTES) == 0;
    close(fd);
}

bool disk_is_store(const struct disk *disk, const struct stat *directory)
{
    return directory->st_dev == disk->device && directory->st_ino == disk->inode;
}

static bool find_mount(int at, const char *path, struct statx *file)
{
    int flags = AT_EMPTY_PATH | AT_NO_AUTOMOUNT;
    return statx(at, path, flags, STATX_INO | STATX_MNT_ID_UNIQUE, file) == 0 &&
           (file->stx_mask & STATX_MNT_ID_UNIQUE);
}

/* Succeeds only if process 1 has the same file at the same path. */
static bool find_inits_mount(int fd, const struct statx *own, struct statx *file)
{
    static const char root[] = "/proc/1/root";
    char link[sizeof "/proc/self/fd/2147483647"];
    char path[sizeof root + PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return readlink(link, stpcpy(path, root), PATH_MAX) > 0 && find_mount(AT_FDCWD, path, file) &&
           file->stx_dev_major == own->stx_dev_major && file->stx_dev_minor == own->stx_dev_minor &&
           file->stx_ino == own->stx_ino;
}

/*
 * Any mount that lasts keeps the disk's unsynced bytes alive. A container's own mounts are new at
 * each start, so the node's says more.
 */
void mount_id_of(int fd, char name[DISK_MOUNT_SIZE])
{
    char boot[BOOT_ID_SIZE];
    struct statx own;
    struct statx inits;
    name[0] = '\0';
    if (boot_id(boot) == 0 && find_mount(fd, "", &own))
        snprintf(name, DISK_MOUNT_SIZE, "%s/%llu", boot,
                 find_inits_mount(fd, &own, &inits) ? inits.stx_mnt_id : own.stx_mnt_id);
}
