/*
 * Backing files: payloads/SHARD/INO, where SHARD is INO / 4096, both in decimal.
 *
 * Files made at about the same time share a shard, so recovery has few of them to search. These
 * calls do I/O, so they are made without the tree's lock. They leave the logging to their callers.
 */
#pragma once

#include "store/disk/disk.h"

#include <sys/stat.h>

/* In payloads/, and only while backing_renew() runs. */
#define BACKING_COPY "copy"

/* A path from payloads/. */
struct backing_name {
    char text[48];
};

uint64_t backing_shard(vfs_ino ino);
struct backing_name backing_name_of(vfs_ino ino);

/* Returns a descriptor. With O_CREAT it makes the shard too. */
int backing_open(struct disk *disk, vfs_ino ino, int flags);

/* A file that is not there is no error. */
int backing_remove(struct disk *disk, vfs_ino ino);

/* Makes a shard, the names in it, and their absence durable. */
int backing_sync_shard(struct disk *disk, uint64_t shard);

/* Removes a shard if it is empty. */
void backing_prune_shard(const struct disk *disk, uint64_t shard);

/* Replaces the file, durably, by a copy that no descriptor from before can reach. */
int backing_renew(struct disk *disk, vfs_ino ino);

/* Removes what a crash in the middle of that has left. */
void backing_remove_copy(const struct disk *disk);

/* Visits each file from number `first` on. A result other than zero ends the walk. */
typedef int backing_visitor(struct disk *disk, vfs_ino ino, void *context);
int backing_visit(struct disk *disk, vfs_ino first, backing_visitor *visit, void *context);

/* Transfer all of `span` or fail; a file that ends too early is -EIO. */
int backing_write(int fd, struct span span, const void *bytes);
int backing_read(int fd, struct span span, void *bytes);

/* The first stretch of data at or after `offset`. -ENXIO if there is none. */
int backing_next_data(int fd, uint64_t offset, struct span *data);

/* Sums the file's data, and where it lies. Holes cost nothing. */
int backing_digest(int fd, uint64_t *digest);

/* The space that counts as the file's own: not what a disk adds for its own reasons. */
uint64_t backing_allocated(const struct stat *file, uint64_t preallocated_end);
