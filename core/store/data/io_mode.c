#include "store/data/open_file.h"

#include "store/data/passthrough.h"
#include "store/data/payload.h"

#include <errno.h>

static struct kernel *kernel_of(const struct payload *payload)
{
    return &payload->data->disk->kernel;
}

static bool is_out_of_space(const struct vfs_file *file)
{
    const struct payload *payload = file->payload;
    if (!flags_write(file->flags) || payload->tree->budget.disk_limit == BFS_NO_LIMIT)
        return false;
    tree_lock(payload->tree);
    bool has_room = space_find_room(payload->data->space, STORE_PAGE);
    tree_unlock(payload->tree);
    return !has_room;
}

static bool may_need_kept_space(const struct payload *payload)
{
    tree_lock(payload->tree);
    bool may_need = keeper_may_be_outrun(payload->data->keeper);
    tree_unlock(payload->tree);
    return may_need;
}

/*
 * Each reducer opens a map's files for a few bytes. Once those are in the kernel's cache for the
 * mount, an open needs no backing file, and a read makes no attribute stale.
 */
static bool is_popular(const struct node *node)
{
    enum {
        POPULAR_FROM_OPENS = 8,
        MAX_CACHED_TWICE = 4 << 20
    };
    return node->reopens >= POPULAR_FROM_OPENS && node->size <= MAX_CACHED_TWICE;
}

/*
 * The daemon must see a write to sync it, to hold it to a limit, to make room for it, or to drop
 * the cached pages of an alias.
 */
static bool suits_passthrough(const struct vfs_file *file)
{
    const struct payload *payload = file->payload;
    if (!kernel_is_present(kernel_of(payload)) || payload->node->in_memory)
        return false;
    if (file->mode == &payload->alias_mode)
        return true;
    if (io_mode_is_cached(&payload->alias_mode))
        return false;
    if (!flags_write(file->flags))
        return payload->may_be_mapped || !is_popular(payload->node);
    return !(file->flags & O_DSYNC || is_out_of_space(file) || may_need_kept_space(payload));
}

/* Returns a backing id, zero if the kernel declines, or a negative errno. */
static int get_backing_id(struct payload *payload)
{
    int backing_id = kernel_take_id(kernel_of(payload), payload->node->ino);
    if (backing_id)
        return backing_id;
    int fd = payload_reader(payload);
    return fd < 0 ? fd : kernel_new_id(kernel_of(payload), fd);
}

/*
 * A passthrough write leaves cached pages as they are. They are dropped here, while no file can use
 * them. Left to an open, the drop could fall within another file's write, and lose it to a reread.
 */
static void drop_stale_pages(struct payload *payload)
{
    tree_lock(payload->tree);
    bool are_stale = payload->node->has_stale_pages;
    payload->node->has_stale_pages = false;
    tree_unlock(payload->tree);
    if (are_stale)
        kernel_drop_pages(kernel_of(payload), payload->node->ino);
}

/* A mapping of the backing file forces passthrough, since cached pages would not follow it. */
static int choose_mode(struct vfs_file *file)
{
    struct payload *payload = file->payload;
    int backing_id = suits_passthrough(file) ? get_backing_id(payload) : 0;
    if (backing_id == 0 && passthrough_has_mapping(payload)) {
        if (is_out_of_space(file))
            return payload_refuse_space(payload);
        backing_id = get_backing_id(payload);
        if (backing_id == 0)
            return payload_failure(payload, -ENOMEM, "register its backing file, which is mapped");
    }
    if (backing_id < 0)
        return backing_id;
    if (backing_id == 0 && file->mode == &payload->own_mode)
        drop_stale_pages(payload);
    file->mode->backing_id = backing_id;
    return 0;
}

int io_mode_join(struct vfs_file *file, struct io_mode *mode)
{
    struct payload *payload = file->payload;
    file->mode = mode;
    int error = 0;
    if (mode->files++ == 0)
        error = choose_mode(file);
    else if (mode->backing_id && is_out_of_space(file))
        error = payload_refuse_space(payload);
    if (error)
        return error;
    file->backing_id = mode->backing_id;
    if (!file->backing_id || !flags_write(file->flags))
        return 0;
    space_free_deleted(payload->data->space);
    return guard_expose(payload, file->flags);
}

/* The id of a file that others may delete is not kept, or it would go on holding the file's space.
 */
void io_mode_leave(struct vfs_file *file)
{
    struct payload *payload = file->payload;
    struct node *node = payload->node;
    struct io_mode *mode = file->mode;
    bool frees_id = --mode->files == 0 && mode->backing_id;
    bool is_held = payload_origin(payload)->holds_its_files;
    if (frees_id && !is_held)
        kernel_free_id(kernel_of(payload), mode->backing_id);
    else if (frees_id)
        kernel_keep_id(kernel_of(payload), node->ino, mode->backing_id);
    if (frees_id)
        mode->backing_id = 0;
    if (!is_held || (!frees_id && !file->backing_id))
        return;
    tree_lock(payload->tree);
    if (frees_id)
        writeback_request_trim(payload->data);
    node->was_mappable |= file->backing_id && flags_read(file->flags);
    node->has_stale_pages |= file->backing_id && flags_write(file->flags);
    tree_unlock(payload->tree);
}
