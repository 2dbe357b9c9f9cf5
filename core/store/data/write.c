#include "store/data/tiers.h"

#include "store/data/durability.h"
#include "store/data/passthrough.h"
#include "store/data/payload.h"
#include "store/disk/backing.h"
#include "store/index/index.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

/* Memory has the disk's limit too, so that whatever it accepts can be spilled. */
static int span_of(const struct payload *payload, uint64_t offset, uint64_t size, struct span *span)
{
    uint64_t limit = payload->data->disk->max_file_size;
    *span = (struct span){offset, offset + size};
    return offset > limit || size > limit - offset ? -EFBIG : 0;
}

/* ---- On disk ---- */

/* Returns a descriptor through which the backing file may now be changed. */
static int begin_disk_change(struct payload *payload)
{
    int error = durability_withdraw(payload);
    return error ? error : payload_writer(payload);
}

/*
 * The same, having claimed the most that filling `span` could take, which is exact for a file
 * without holes. After a failure nothing stays claimed.
 */
static int begin_disk_growth(struct payload *payload, struct span span)
{
    struct node *node = payload->node;
    uint64_t before = node->allocated;
    uint64_t touched = roundup(span.end, STORE_PAGE) - span.start / STORE_PAGE * STORE_PAGE;
    uint64_t full = roundup(MAX(node->size, span.end), STORE_PAGE);
    int error = space_claim(payload->data->space, node, MIN(before + touched, full));
    int fd = error ? error : begin_disk_change(payload);
    if (fd < 0)
        payload_set_size(payload, node->size, before);
    return fd;
}

/* Even a change that failed may have done part of its work, so the file is asked what it has. */
static int end_disk_change(struct payload *payload, int fd, int error, const char *action)
{
    struct stat file;
    if (fstat(fd, &file) < 0)
        return payload_failure(payload, -errno, action);
    tree_lock(payload->tree);
    index_resize(payload->data->index, payload->node, (uint64_t)file.st_size,
                 backing_allocated(&file, payload->preallocated_end));
    node_touch(payload->tree, payload->node);
    tree_unlock(payload->tree);
    passthrough_expect_write(payload);
    return error && error != -EOPNOTSUPP ? payload_failure(payload, error, action) : error;
}

static int write_to_disk(struct payload *payload, struct span span, const void *bytes)
{
    int fd = begin_disk_growth(payload, span);
    return fd < 0 ? fd : end_disk_change(payload, fd, payload_write(payload, span, bytes), "write");
}

static int shorten(int fd, uint64_t size)
{
    return ftruncate(fd, (off_t)size) < 0 ? -errno : 0;
}

static int truncate_on_disk(struct payload *payload, uint64_t size)
{
    int fd = begin_disk_change(payload);
    return fd < 0 ? fd : end_disk_change(payload, fd, shorten(fd, size), "truncate");
}

static int allocate(int fd, int mode, struct span span)
{
    return fallocate(fd, mode, (off_t)span.start, (off_t)(span.end - span.start)) < 0 ? -errno : 0;
}

/* Only a part of the span may be missing, so kept blocks give way to it in steps. */
static int allocate_on_disk(struct payload *payload, int mode, struct span span)
{
    enum {
        RECLAIM_STEPS = 16
    };
    bool adds_space = !(mode & FALLOC_FL_PUNCH_HOLE);
    int fd = adds_space ? begin_disk_growth(payload, span) : begin_disk_change(payload);
    if (fd < 0)
        return fd;
    int error;
    int retries = 0;
    while ((error = allocate(fd, mode, span)) == -ENOSPC &&
           space_reclaim(payload->data->space, (span.end - span.start) / RECLAIM_STEPS, &retries))
        continue;
    if (adds_space)
        payload->preallocated_end = MAX(payload->preallocated_end, span.end);
    return end_disk_change(payload, fd, error, "allocate");
}

/* ---- In memory ---- */

static void end_memory_change(struct payload *payload, struct span span, uint64_t size)
{
    tree_lock(payload->tree);
    durability_note_change(payload);
    index_resize(payload->data->index, payload->node, size, payload->pages.held * STORE_PAGE);
    node_touch(payload->tree, payload->node);
    lru_touch(payload);
    tree_unlock(payload->tree);
    save_note_change(payload, span);
}

/* -EAGAIN if the pool lacks room for `needed` bytes, which is what the file would then take. */
static int try_to_fill(struct payload *payload, struct span span, const void *bytes,
                       uint64_t needed)
{
    if (needed > payload->tree->budget.memory_limit)
        return -EAGAIN;
    int error = space_claim(payload->data->space, payload->node, needed);
    if (error)
        return error;
    error = pages_write(&payload->pages, data_pool(payload->data), span, bytes);
    if (error)
        payload_set_size(payload, payload->node->size, payload->pages.held * STORE_PAGE);
    return error == -ENOSPC ? -EAGAIN : error;
}

/* Covers `span` with pages, and with `bytes` if there are any, unless the payload has to spill. */
static int fill_memory(struct payload *payload, struct span span, const void *bytes)
{
    while (payload->node->in_memory) {
        uint64_t needed = (payload->pages.held + pages_missing(&payload->pages, span)) * STORE_PAGE;
        int error = try_to_fill(payload, span, bytes, needed);
        if (error != -EAGAIN)
            return error;
        error = spill_make_room(payload, needed);
        if (error)
            return error;
    }
    return 0;
}

/* A save writes only the pages that memory has, so the backing file must lose these bytes now. */
static int erase_backing(struct payload *payload, struct span span)
{
    int fd = begin_disk_change(payload);
    if (fd < 0)
        return fd;
    int error = span.end == UINT64_MAX
                    ? shorten(fd, span.start)
                    : allocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, span);
    return error ? payload_failure(payload, error, "shorten its backing file") : 0;
}

static int erase_memory(struct payload *payload, struct span span, uint64_t size)
{
    int error = payload->node->has_backing ? erase_backing(payload, span) : 0;
    if (!error)
        error = pages_erase(&payload->pages, data_pool(payload->data), span);
    if (!error)
        end_memory_change(payload, (struct span){0, 0}, size);
    return error;
}

/* ---- Either ---- */

int write_truncate(struct payload *payload, uint64_t size)
{
    struct node *node = payload->node;
    if (size > payload->data->disk->max_file_size)
        return -EFBIG;
    int error = node->in_memory ? erase_memory(payload, (struct span){size, UINT64_MAX}, size)
                                : truncate_on_disk(payload, size);
    tree_lock(payload->tree);
    node->version++;
    if (!error && size == 0)
        epoch_lift_doubt(node);
    tree_unlock(payload->tree);
    return error;
}

int write_bytes(struct payload *payload, const void *bytes, size_t size, uint64_t offset)
{
    struct span span;
    int error = span_of(payload, offset, size, &span);
    if (error || size == 0)
        return error;
    error = fill_memory(payload, span, bytes);
    if (error || !payload->node->in_memory)
        return error ? error : write_to_disk(payload, span, bytes);
    end_memory_change(payload, span, MAX(payload->node->size, span.end));
    return 0;
}

static int allocate_span(struct payload *payload, int mode, struct span span)
{
    int error = mode & FALLOC_FL_PUNCH_HOLE ? 0 : fill_memory(payload, span, NULL);
    if (error || !payload->node->in_memory)
        return error ? error : allocate_on_disk(payload, mode, span);
    uint64_t size = payload->node->size;
    if (mode & FALLOC_FL_PUNCH_HOLE)
        return erase_memory(payload, span, size);
    if (mode & FALLOC_FL_ZERO_RANGE)
        pages_clear(&payload->pages, data_pool(payload->data), span);
    end_memory_change(payload, span, mode & FALLOC_FL_KEEP_SIZE ? size : MAX(size, span.end));
    return 0;
}

int write_allocate(struct payload *payload, int mode, uint64_t offset, uint64_t size)
{
    if (mode & ~(FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE | FALLOC_FL_ZERO_RANGE))
        return -EOPNOTSUPP;
    struct span span;
    int error = span_of(payload, offset, size, &span);
    if (error)
        return error;
    passthrough_observe(payload);
    return allocate_span(payload, mode, span);
}
