#include "store/disk/backing.h"

#include "base/file_io.h"
#include "store/disk/lock.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    FILES_PER_SHARD = 4096,
    DIGEST_CHUNK = 64 * 1024
};

uint64_t backing_shard(vfs_ino ino)
{
    return ino / FILES_PER_SHARD;
}

static struct backing_name shard_name(uint64_t shard)
{
    struct backing_name name;
    snprintf(name.text, sizeof name.text, "%" PRIu64, shard);
    return name;
}

struct backing_name backing_name_of(vfs_ino ino)
{
    struct backing_name name;
    snprintf(name.text, sizeof name.text, "%" PRIu64 "/%" PRIu64, backing_shard(ino), ino);
    return name;
}

static int open_below(const struct disk *disk, const char *name, int flags)
{
    assert_may_block();
    int fd = openat(disk->payloads_fd, name, flags | O_CLOEXEC, 0600);
    return fd < 0 ? -errno : fd;
}

static int make_shard(struct disk *disk, uint64_t shard)
{
    pthread_mutex_lock(&disk->shard_lock);
    bool failed = mkdirat(disk->payloads_fd, shard_name(shard).text, 0700) < 0;
    int error = failed && errno != EEXIST ? -errno : 0;
    disk->are_shards_synced &= failed;
    pthread_mutex_unlock(&disk->shard_lock);
    return error;
}

/* The reaper may prune a shard between its making and its first file, hence the loop. */
int backing_open(struct disk *disk, vfs_ino ino, int flags)
{
    for (;;) {
        int fd = open_below(disk, backing_name_of(ino).text, flags);
        if (fd != -ENOENT || !(flags & O_CREAT))
            return fd;
        int error = make_shard(disk, backing_shard(ino));
        if (error)
            return error;
    }
}

int backing_remove(struct disk *disk, vfs_ino ino)
{
    kernel_drop_id(&disk->kernel, ino);
    bool failed = unlinkat(disk->payloads_fd, backing_name_of(ino).text, 0) < 0;
    return failed && errno != ENOENT ? -errno : 0;
}

static int sync_list_of_shards(struct disk *disk)
{
    pthread_mutex_lock(&disk->shard_lock);
    int error = disk->are_shards_synced || fsync(disk->payloads_fd) == 0 ? 0 : -errno;
    disk->are_shards_synced = error == 0;
    pthread_mutex_unlock(&disk->shard_lock);
    return error;
}

int backing_sync_shard(struct disk *disk, uint64_t shard)
{
    int error = sync_list_of_shards(disk);
    int fd = error ? error : open_below(disk, shard_name(shard).text, O_RDONLY | O_DIRECTORY);
    if (fd < 0)
        return fd;
    error = fsync(fd) < 0 ? -errno : 0;
    close(fd);
    return error;
}

void backing_prune_shard(const struct disk *disk, uint64_t shard)
{
    unlinkat(disk->payloads_fd, shard_name(shard).text, AT_REMOVEDIR);
}

static int copy_and_sync(int from, int to)
{
    ssize_t copied;
    while ((copied = copy_file_range(from, NULL, to, NULL, INT_MAX, 0)) > 0)
        continue;
    return copied < 0 || fsync(to) < 0 ? -errno : 0;
}

void backing_remove_copy(const struct disk *disk)
{
    unlinkat(disk->payloads_fd, BACKING_COPY, 0);
}

int backing_renew(struct disk *disk, vfs_ino ino)
{
    int payloads = disk->payloads_fd;
    int from = backing_open(disk, ino, O_RDONLY);
    if (from < 0)
        return from;
    int to = open_below(disk, BACKING_COPY, O_WRONLY | O_CREAT | O_TRUNC);
    int error = to < 0 ? to : copy_and_sync(from, to);
    close(from);
    if (to >= 0)
        close(to);
    if (!error && renameat(payloads, BACKING_COPY, payloads, backing_name_of(ino).text) < 0)
        error = -errno;
    if (error)
        backing_remove_copy(disk);
    return error ? error : backing_sync_shard(disk, backing_shard(ino));
}

struct walk {
    vfs_ino first;
    backing_visitor *visit;
    void *context;
};

static int visit_numbers(struct disk *disk, const char *folder, backing_visitor *visit,
                         struct walk *walk)
{
    struct dirent **entries;
    int count = scandirat(disk->payloads_fd, folder, &entries, NULL, NULL);
    if (count < 0)
        return -errno;
    int result = 0;
    for (int i = 0; i < count; i++) {
        char *end;
        uint64_t number = strtoull(entries[i]->d_name, &end, 10);
        if (result == 0 && *end == '\0')
            result = visit(disk, number, walk);
        free(entries[i]);
    }
    free(entries);
    return result;
}

static int visit_file(struct disk *disk, vfs_ino ino, void *context)
{
    const struct walk *walk = context;
    return ino < walk->first ? 0 : walk->visit(disk, ino, walk->context);
}

static int visit_shard(struct disk *disk, uint64_t shard, void *context)
{
    struct walk *walk = context;
    if (shard < backing_shard(walk->first))
        return 0;
    return visit_numbers(disk, shard_name(shard).text, visit_file, walk);
}

int backing_visit(struct disk *disk, vfs_ino first, backing_visitor *visit, void *context)
{
    return visit_numbers(disk, ".", visit_shard, &(struct walk){first, visit, context});
}

int backing_write(int fd, struct span span, const void *bytes)
{
    assert_may_block();
    for (uint64_t at = span.start; at < span.end;) {
        ssize_t done =
            pwrite(fd, (const char *)bytes + (at - span.start), span.end - at, (off_t)at);
        if (done < 0)
            return -errno;
        at += (uint64_t)done;
    }
    return 0;
}

int backing_read(int fd, struct span span, void *bytes)
{
    assert_may_block();
    return read_exactly_at(fd, bytes, span.end - span.start, span.start);
}

int backing_next_data(int fd, uint64_t offset, struct span *data)
{
    off_t start = lseek(fd, (off_t)offset, SEEK_DATA);
    off_t end = start < 0 ? start : lseek(fd, start, SEEK_HOLE);
    *data = (struct span){(uint64_t)start, (uint64_t)end};
    return end < 0 ? -errno : 0;
}

/* Zeros add nothing, because a disk may call them data today and a hole after a remount. */
static uint64_t digest_chunk(const char chunk[DIGEST_CHUNK], size_t size, uint64_t offset)
{
    bool is_zeros = chunk[0] == 0 && memcmp(chunk, chunk + 1, size - 1) == 0;
    return is_zeros ? 0 : XXH3_64bits_withSeed(chunk, size, offset);
}

int backing_digest(int fd, uint64_t *digest)
{
    char chunk[DIGEST_CHUNK];
    struct span data = {0, 0};
    *digest = 0;
    for (uint64_t at = 0;; at += DIGEST_CHUNK) {
        int error = at < data.end ? 0 : backing_next_data(fd, at, &data);
        if (error)
            return error == -ENXIO ? 0 : error;
        at = MAX(at, data.start - data.start % DIGEST_CHUNK);
        ssize_t size = pread(fd, chunk, sizeof chunk, (off_t)at);
        if (size <= 0)
            return size < 0 ? -errno : 0;
        *digest += digest_chunk(chunk, (size_t)size, at);
    }
}

uint64_t backing_allocated(const struct stat *file, uint64_t preallocated_end)
{
    uint64_t end = MAX((uint64_t)file->st_size, preallocated_end);
    return MIN((uint64_t)file->st_blocks * S_BLKSIZE, roundup(end, STORE_PAGE));
}
