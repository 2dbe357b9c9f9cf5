/*
 * A store's folder on its disk, and one process's claim on it.
 *
 *   catalog.db   names and attributes
 *   payloads/    backing files
 *   reserve      space that is given up when the catalog needs it on a full disk
 *   mounted      the owner's pid, or empty while it closes; only a clean close removes it
 *   damaged.X    a catalog that fsck has replaced
 *
 * These do I/O, and so are called without the tree's lock. Every failure is logged with its cause.
 */
#pragma once

#include "base/store_folder.h"
#include "store/disk/kernel.h"

#include <stdint.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#define DISK_MARKER "mounted"
#define DISK_MOUNT_SIZE 64

/* The unit in which the store counts space, in memory and on disk alike. */
#define STORE_PAGE UINT64_C(4096)

/* The bytes of a file from `start` up to, but without, `end`. */
struct span {
    uint64_t start;
    uint64_t end;
};

struct disk {
    char *path; /* absolute */
    int fd;     /* holds the lock */
    dev_t device;
    ino_t inode;
    int payloads_fd;
    bool has_reserve;       /* the committer's alone, once it runs */
    uint64_t max_file_size; /* what this process can write to the disk, and at most ext4's 16 TiB */
    struct kernel kernel;

    pthread_mutex_t shard_lock;
    bool are_shards_synced; /* the name of each folder of backing files is durable */
};

/*
 * Makes the folder if it is missing, and locks it. Nothing in it is changed. Fails with -EBUSY,
 * or -ENOTEMPTY if it holds something else. Call disk_release() whatever the result.
 */
int disk_claim(struct disk *disk, const char *path);

/* The same for a folder that must exist, whatever it holds. */
int disk_lock(struct disk *disk, const char *path);

/* For DISK_PAYLOADS, this tells whether the store ever got as far as holding files. */
bool disk_holds(const struct disk *disk, const char *name);

/* Makes the rest of the folder's contents. Call it once the catalog has proved to be a store's. */
int disk_furnish(struct disk *disk);

void disk_mark_closing(const struct disk *disk);
void disk_mark_clean(const struct disk *disk);
void disk_release(struct disk *disk);

/* Whether the disk has so little left that a write may have failed. */
bool disk_is_full(const struct disk *disk);

/* As fstatvfs() and syncfs(). A failure of the first is not logged. */
int disk_measure(const struct disk *disk, struct statvfs *room);
int disk_sync(const struct disk *disk);

/* Of a file in the folder; zero if there is none. */
uint64_t disk_size_of(const struct disk *disk, const char *name);

/* Frees the reserve, if there is one. Returns whether it is durably gone. */
bool disk_spend_reserve(struct disk *disk);

/* Takes the reserve back, if the disk has room to spare. Call it only just after a commit. */
void disk_restore_reserve(struct disk *disk);

bool disk_is_store(const struct disk *disk, const struct stat *directory);

/*
 * Names this boot and a mount of the disk that `fd` is on, so the name changes if the disk was
 * unmounted. Empty where the kernel cannot tell mounts apart.
 */
void mount_id_of(int fd, char name[DISK_MOUNT_SIZE]);
