/*
 * An inventory is made while it is read, so that a large one takes no memory. Hence it can only be
 * read in order, and its size shows as zero, which also keeps it out of the kernel's cache.
 */
#include "fs/views/inventory.h"

#include "fs/views/views.h"
#include "store/ops/inventory.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

struct inventory_node {
    struct view_node node;
    struct bfs_store *store;
    vfs_ino block_dir;
};

struct inventory_reader {
    struct caller caller; /* who opened it */
    gid_t *groups;
    int group_count; /* or a negative errno */

    pthread_mutex_t lock; /* for the rest */
    uint64_t cursor;
    struct builder unread; /* made, and not yet given out */
    uint64_t offset;       /* of that in the file */
};

static int get_saved_groups(void *context, int size, gid_t *groups)
{
    const struct inventory_reader *reader = context;
    for (int i = 0; i < size && i < reader->group_count; i++)
        groups[i] = reader->groups[i];
    return reader->group_count;
}

/* A caller's groups can be asked for only during its request, and the reads come later. */
static void save_caller(struct inventory_reader *reader, struct caller caller)
{
    int count = caller.get_groups ? caller.get_groups(caller.context, 0, NULL) : 0;
    if (count > 0) {
        reader->groups = calloc((size_t)count, sizeof *reader->groups);
        if (!reader->groups || caller.get_groups(caller.context, count, reader->groups) != count)
            count = -EIO;
    }
    reader->group_count = count;
    reader->caller = caller;
    reader->caller.get_groups = get_saved_groups;
    reader->caller.context = reader;
}

static void close_inventory(struct view_node *node, void *handle)
{
    (void)node;
    struct inventory_reader *reader = handle;
    pthread_mutex_destroy(&reader->lock);
    builder_free(&reader->unread);
    free(reader->groups);
    free(reader);
}

static int open_inventory(struct view_node *node, struct caller caller, void **handle)
{
    const struct inventory_node *file = (struct inventory_node *)node;
    struct inventory_head head;
    int error = vfs_inventory_head(file->store, file->block_dir, &caller, &head);
    struct inventory_reader *reader = error < 0 ? NULL : malloc(sizeof *reader);
    if (!reader)
        return error < 0 ? error : -ENOMEM;
    *reader = (struct inventory_reader){.lock = PTHREAD_MUTEX_INITIALIZER};
    save_caller(reader, caller);
    put_bytes(&reader->unread, &head, sizeof head);
    *handle = reader;
    return 0;
}

static size_t take_unread(struct inventory_reader *reader, char *bytes, size_t size)
{
    struct builder *unread = &reader->unread;
    size_t count = view_clip(unread->size, size, 0);
    if (count == 0)
        return 0;
    memcpy(bytes, unread->start, count);
    unread->size -= count;
    memmove(unread->start, unread->start + count, unread->size);
    reader->offset += count;
    return count;
}

static ssize_t read_on(const struct inventory_node *file, struct inventory_reader *reader,
                       char *bytes, size_t size)
{
    size_t done = take_unread(reader, bytes, size);
    for (int more = 1; more && done < size;) {
        more = vfs_inventory_items(file->store, file->block_dir, &reader->caller, &reader->cursor,
                                   &reader->unread);
        if (more < 0)
            return more;
        done += take_unread(reader, bytes + done, size - done);
    }
    return (ssize_t)done;
}

static ssize_t read_inventory(struct view_node *node, void *handle, void *bytes, size_t size,
                              uint64_t offset)
{
    struct inventory_reader *reader = handle;
    pthread_mutex_lock(&reader->lock);
    ssize_t count = offset == reader->offset
                        ? read_on((struct inventory_node *)node, reader, bytes, size)
                        : -ESPIPE;
    pthread_mutex_unlock(&reader->lock);
    return count;
}

static const struct view inventory_view = {
    .open = open_inventory, .read = read_inventory, .close = close_inventory, .free = view_free};

int inventory_look_up(struct bfs_store *store, struct vfs_name at, struct view_node **found)
{
    struct inventory_head head;
    int error = vfs_inventory_head(store, at.parent, at.caller, &head);
    if (error < 0)
        return error;
    struct inventory_node file = {
        {.view = &inventory_view, .version = {{at.parent}}, .stat = view_stat(S_IFREG | 0444, 0)},
        store,
        at.parent};
    return node_copy(&file, sizeof file, found);
}
