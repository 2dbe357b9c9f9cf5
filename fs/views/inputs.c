#include "fs/views/inputs.h"

#include "base/cancel.h"
#include "block/buffer_kinds.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

struct input_block {
    char *name;
    struct vfs_range range;
};

static int read_file(void *file, void *bytes, size_t size, uint64_t offset)
{
    if (cancel_check() < 0)
        return -EINTR;
    ssize_t count = vfs_read(file, bytes, size, offset);
    if (count < 0)
        return (int)count;
    return (size_t)count == size ? 0 : -ESTALE;
}

static void close_file(void *file)
{
    vfs_close(file);
}

static int open_range(struct bfs_store *store, const struct vfs_range *range,
                      struct bfs_buffer **buffer)
{
    if (range->size == 0)
        return bfs_buffer_borrow("", 0, buffer);
    struct vfs_file *file;
    struct bfs_buffer *whole;
    int error = vfs_open(store, range->data, O_RDONLY, VFS_FOR_DAEMON, &file);
    if (error == 0)
        error = buffer_of_reader((struct buffer_reader){read_file, close_file, file},
                                 range->offset + range->size, &whole);
    return error ? error : buffer_take_part(whole, range->offset, range->size, buffer);
}

/*
 * The version includes the modification time, because a writer that keeps a file open can change
 * its bytes without changing its size or the store's version of it.
 */
static void fold_into_version(struct inputs *inputs, const struct vfs_range *range,
                              const struct stat *stat)
{
    uint64_t *parts = inputs->version.parts;
    uint64_t facts[] = {
        parts[0],
        parts[1],
        range->index,
        range->data,
        range->offset,
        range->size,
        range->index_version,
        range->data_version,
        (uint64_t)stat->st_mtim.tv_sec,
        (uint64_t)stat->st_mtim.tv_nsec,
    };
    XXH128_hash_t hash = XXH3_128bits(facts, sizeof facts);
    parts[0] = hash.low64;
    parts[1] = hash.high64;
}

static int add(struct inputs *inputs, const char *name, const struct vfs_range *range,
               const struct stat *stat)
{
    if (inputs->count == inputs->capacity) {
        size_t capacity = inputs->capacity * 2 + 1;
        struct input_block *found = reallocarray(inputs->found, capacity, sizeof *found);
        if (!found)
            return -ENOMEM;
        inputs->found = found;
        inputs->capacity = capacity;
    }
    char *copy = strdup(name);
    if (!copy)
        return -ENOMEM;
    if (inputs->count == 0)
        inputs->stat = *stat;
    inputs->found[inputs->count++] = (struct input_block){copy, *range};
    fold_into_version(inputs, range, stat);
    return 0;
}

/*
 * The computed file has the first block's owner and mode, and the kernel checks only those. So
 * whoever may read the first block must be allowed to read each of the others.
 */
static bool is_as_readable(const struct stat *stat, const struct stat *first)
{
    enum {
        READ_BITS = S_IRUSR | S_IRGRP | S_IROTH
    };
    return (stat->st_mode & READ_BITS) == READ_BITS ||
           (stat->st_uid == first->st_uid && stat->st_gid == first->st_gid &&
            (first->st_mode & ~stat->st_mode & READ_BITS) == 0);
}

static int find(struct bfs_store *store, struct vfs_name at, struct vfs_range *range,
                struct stat *stat)
{
    int error = vfs_find_whole(store, at, range, stat);
    return error == -ENOENT ? vfs_find_range(store, at, range, stat) : error;
}

static int find_fetched(struct bfs_store *store, struct vfs_name at, struct vfs_range *range,
                        struct stat *stat)
{
    int error = find(store, at, range, stat);
    if (error || !range->is_unfetched)
        return error;
    error = vfs_fetch(store, range);
    if (!error)
        error = find(store, at, range, stat);
    return !error && range->is_unfetched ? -ESTALE : error;
}

static int search_block_dir(void *context, const char *name, struct bfs_buffer **buffer)
{
    const struct inputs_search *search = context;
    struct inputs *inputs = search->inputs;
    struct vfs_name at = {search->block_dir, name, search->caller};
    struct vfs_range range;
    struct stat stat;
    int error = find_fetched(inputs->store, at, &range, &stat);
    if (error == 0) /* even the computed file's size tells of its bytes */
        error = vfs_check_readable(inputs->store, range.data, search->caller);
    if (error == 0 && inputs->count > 0 && !is_as_readable(&stat, &inputs->stat))
        inputs->stat.st_mode &= ~(mode_t)ALLPERMS;
    if (error == 0)
        error = add(inputs, name, &range, &stat);
    return error < 0 ? error : open_range(inputs->store, &range, buffer);
}

struct finder inputs_searcher(struct inputs_search *search)
{
    return (struct finder){search_block_dir, search};
}

/* Names are mostly asked for in the order in which they were added. */
static int replay_one(void *context, const char *name, struct bfs_buffer **buffer)
{
    struct inputs_replay *replay = context;
    const struct inputs *inputs = replay->inputs;
    for (size_t tried = 0; tried < inputs->count; tried++) {
        const struct input_block *input = &inputs->found[replay->next++ % inputs->count];
        if (strcmp(input->name, name) == 0)
            return open_range(inputs->store, &input->range, buffer);
    }
    return -ENOENT;
}

struct finder inputs_replayer(struct inputs_replay *replay)
{
    return (struct finder){replay_one, replay};
}

bool inputs_are_current(const struct inputs *inputs)
{
    for (size_t i = 0; i < inputs->count; i++)
        if (!vfs_range_is_current(inputs->store, &inputs->found[i].range))
            return false;
    return true;
}

void inputs_expect_open(const struct inputs *inputs)
{
    for (size_t i = 0; i < inputs->count; i++)
        vfs_range_expect_open(inputs->store, &inputs->found[i].range);
}

size_t inputs_bytes(const struct inputs *inputs)
{
    size_t bytes = inputs->capacity * sizeof *inputs->found;
    for (size_t i = 0; i < inputs->count; i++)
        bytes += strlen(inputs->found[i].name) + 1;
    return bytes;
}

void inputs_free(struct inputs *inputs)
{
    for (size_t i = 0; i < inputs->count; i++)
        free(inputs->found[i].name);
    free(inputs->found);
}
