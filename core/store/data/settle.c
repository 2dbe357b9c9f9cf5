#include "store/data/tiers.h"

#include "base/file_io.h"
#include "base/log.h"
#include "store/data/durability.h"
#include "store/data/passthrough.h"
#include "store/data/payload.h"
#include "store/index/index.h"
#include "store/tree/node.h"

#include <errno.h>

int payload_start(struct data *data, struct node *file, enum bfs_level level)
{
    struct payload *payload = payload_use(data, file);
    if (!payload)
        return -ENOMEM;
    payload->is_unsaved = level != BFS_LEVEL_DISK_ONLY;
    index_move(data->index, file, level, payload->is_unsaved);
    if (file->in_memory)
        return 0;
    tree_unlock(data->tree);
    payload_lock(payload, TO_CHANGE);
    int fd = payload_reader(payload);
    payload_unlock(payload);
    tree_lock(data->tree);
    return fd < 0 ? fd : 0;
}

/*
 * A passthrough writer gets ENOSPC from the disk itself, so the daemon can only guess at it for the
 * log.
 */
static void warn_if_disk_is_full(struct payload *payload)
{
    const struct disk *disk = payload->data->disk;
    if (payload->guard.exposure != EXPOSED_TO_NONE && disk_is_full(disk))
        log_line(BFS_LOG_WARNING, "%s: writes may have found no space: the disk under %s is full",
                 payload_path(payload).text, disk->path);
}

/* A passthrough mapping outlives its file, and nothing tells the daemon when it ends, so it polls.
 */
static void end_writing(struct payload *payload)
{
    payload_close_writer(payload);
    warn_if_disk_is_full(payload);
    bool is_mapped = payload->may_be_mapped && lease_finds_writer(payload_reader(payload)) > 0;
    if (passthrough_observe(payload) && payload->may_be_mapped)
        kernel_drop_attributes(&payload->data->disk->kernel, payload->node->ino);
    if (is_mapped)
        writeback_schedule(payload);
    else if (payload->is_unsaved)
        save_soon(payload);
    else
        durability_closed(payload);
}

void payload_settle(struct payload *payload)
{
    if (payload->is_being_saved)
        return; /* only a reader comes here then, and its close changes nothing */
    if (payload->writers == 0)
        end_writing(payload);
    if (payload->wants_memory)
        promote(payload);
}

/* Bytes that counted against no disk until now need room there. */
static bool has_room_on_disk(struct payload *payload)
{
    tree_lock(payload->tree);
    bool fits = node_takes_disk(payload->node) ||
                space_find_room(payload->data->space, payload->node->allocated);
    tree_unlock(payload->tree);
    return fits;
}

static int move_to_level(struct payload *payload, enum bfs_level level)
{
    if (level != BFS_LEVEL_MEMORY_ONLY && !has_room_on_disk(payload))
        return payload_refuse_space(payload);
    payload_set_place(payload, level, payload->node->in_memory);
    if (level != BFS_LEVEL_DISK_ONLY)
        return promote(payload);
    return payload->node->in_memory ? spill_to_disk(payload) : 0;
}

int payload_set_level(struct payload *payload, enum bfs_level level, bool is_chosen)
{
    enum bfs_level former = payload->node->level;
    int error = move_to_level(payload, level);
    if (error) {
        payload_set_place(payload, former, payload->node->in_memory);
    } else {
        tree_lock(payload->tree);
        level_note_choice(payload->tree, payload->node, is_chosen);
        tree_unlock(payload->tree);
    }
    if (payload->is_unsaved)
        save_soon(payload);
    payload_settle(payload);
    return error;
}
