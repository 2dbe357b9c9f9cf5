#include "store/data/files.h"

#include "store/data/open_file.h"
#include "store/data/passthrough.h"
#include "store/data/payload.h"
#include "store/data/tiers.h"

#include <errno.h>
#include <stdlib.h>

/* A file that is truncated to nothing starts again in the tier that its level prefers. */
static int empty(struct payload *payload)
{
    int error = write_truncate(payload, 0);
    return !error && !payload->node->in_memory && payload->files == 0 ? promote(payload) : error;
}

/*
 * The kernel has the size that it was told before the open, and would cut a splice or a
 * copy_file_range() short at that.
 */
static int fetch(struct payload *payload, enum vfs_opener opener)
{
    struct node *node = payload->node;
    payload_unlock(payload);
    tree_lock(payload->tree);
    uint64_t told_size = node->size;
    tree_unlock(payload->tree);
    struct origin *origin = payload->data->origins[node->origin];
    int error = origin->kind->fetch(origin, node, (struct span){0, 0});
    tree_lock(payload->tree);
    bool was_misled = opener == VFS_FOR_KERNEL && node->size != told_size;
    tree_unlock(payload->tree);
    payload_lock(payload, TO_READ);
    return !error && was_misled ? -ESTALE : error;
}

/* Others may delete the file before its first read, so it is opened now. */
static int open_early(struct payload *payload)
{
    int fd = payload_reader(payload);
    return fd < 0 ? fd : 0;
}

static void count_open(struct vfs_file *file)
{
    struct payload *payload = file->payload;
    struct data *data = payload->data;
    struct node *node = payload->node;
    payload->files++;
    tree_lock(data->tree);
    payload_use(data, node);
    LIST_INSERT_HEAD(&data->files, file, among_open);
    payload->readers += flags_read(file->flags);
    payload->writers += flags_write(file->flags);
    node->version += flags_write(file->flags);
    if (flags_write(file->flags))
        node->reopens = 0;
    else if (node->reopens < UINT8_MAX)
        node->reopens++;
    file->allocated_at_open = node->allocated;
    lru_touch(payload);
    tree_unlock(data->tree);
    if (flags_write(file->flags))
        kernel_count_writer(&data->disk->kernel, 1);
}

/* The file's use of its payload stays, for the caller to end. */
static void count_close(struct vfs_file *file)
{
    struct payload *payload = file->payload;
    payload->files--;
    tree_lock(payload->tree);
    LIST_REMOVE(file, among_open);
    payload->readers -= flags_read(file->flags);
    payload->writers -= flags_write(file->flags);
    tree_unlock(payload->tree);
    if (flags_write(file->flags))
        kernel_count_writer(&payload->data->disk->kernel, -1);
}

int files_open(struct data *data, vfs_ino ino, int flags, enum vfs_opener opener,
               struct vfs_file **file)
{
    struct payload *payload;
    bool only_reads = !flags_write(flags) && !(flags & O_TRUNC);
    int error = only_reads ? payload_enter(data, ino & ~VFS_ALIAS_BIT, TO_READ, &payload)
                           : payload_enter(data, ino, TO_CHANGE, &payload);
    if (error)
        return error;
    struct vfs_file *opened = malloc(sizeof *opened);
    error = opened ? 0 : -ENOMEM;
    if (!error && flags & O_TRUNC)
        error = empty(payload);
    if (!error && payload_origin(payload)->fetch)
        error = fetch(payload, opener);
    if (!error && !payload_origin(payload)->holds_its_files)
        error = open_early(payload);
    if (error) {
        free(opened);
        payload_leave(payload);
        return error;
    }
    *opened = (struct vfs_file){.payload = payload, .flags = flags};
    count_open(opened);
    if (opener == VFS_FOR_KERNEL)
        error =
            io_mode_join(opened, ino & VFS_ALIAS_BIT ? &payload->alias_mode : &payload->own_mode);
    payload_leave(payload);
    if (error)
        vfs_close(opened);
    else
        *file = opened;
    return error;
}

void vfs_close(struct vfs_file *file)
{
    struct payload *payload = file->payload;
    payload_lock(payload, flags_write(file->flags) ? TO_CHANGE : TO_READ);
    if (file->mode)
        io_mode_leave(file);
    count_close(file);
    if (payload_origin(payload)->closed)
        payload_origin(payload)->closed(payload);
    payload_leave(payload);
    free(file);
}

int vfs_backing_id(const struct vfs_file *file)
{
    return file->backing_id;
}

bool vfs_needs_flush(const struct vfs_file *file)
{
    return file->backing_id && flags_write(file->flags) &&
           file->payload->tree->budget.disk_limit != BFS_NO_LIMIT;
}

int vfs_flush(struct vfs_file *file)
{
    struct payload *payload = file->payload;
    if (!vfs_needs_flush(file))
        return 0;
    payload_lock(payload, TO_CHANGE);
    passthrough_observe(payload);
    tree_lock(payload->tree);
    bool has_overrun = payload->node->allocated > file->allocated_at_open &&
                       !space_find_room(payload->data->space, 0);
    tree_unlock(payload->tree);
    int error = has_overrun ? payload_refuse_space(payload) : 0;
    payload_unlock(payload);
    return error;
}
