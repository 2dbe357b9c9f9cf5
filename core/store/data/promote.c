#include "store/data/tiers.h"

#include "store/data/durability.h"
#include "store/data/passthrough.h"
#include "store/data/payload.h"
#include "store/disk/backing.h"

#include <errno.h>
#include <sys/param.h>

static int load_span(struct payload *payload, int fd, struct span data)
{
    struct pool *pool = data_pool(payload->data);
    int error = pages_write(&payload->pages, pool, data, NULL);
    char *memory;
    struct span part;
    for (; !error && (memory = pages_next(&payload->pages, pool, data, &part));
         data.start = part.end)
        error = backing_read(fd, part, memory);
    return error;
}

/* Reads all of the backing file into memory, or nothing. -ENOSPC if the pool is short. */
static int load(struct payload *payload)
{
    int fd = payload_reader(payload);
    int error = MIN(fd, 0);
    for (struct span data = {0, 0}; !error;) {
        error = backing_next_data(fd, data.end, &data);
        if (!error)
            error = load_span(payload, fd, data);
    }
    if (error != -ENXIO) {
        pages_free(&payload->pages, data_pool(payload->data));
        return error;
    }
    payload_set_size(payload, payload->node->size, payload->pages.held * STORE_PAGE);
    payload_set_place(payload, payload->node->level, true);
    return 0;
}

/*
 * An open file may be using passthrough, and a mapping may be of the backing file itself. Either
 * would miss every later write if the bytes left the disk.
 */
static bool can_promote(struct payload *payload)
{
    return payload->files == 0 && !payload->may_be_mapped &&
           payload->node->level != BFS_LEVEL_DISK_ONLY && !passthrough_has_mapping(payload);
}

/* -ENOSPC if no room can be made. */
static int load_with_room(struct payload *payload)
{
    while (can_promote(payload) && !payload->node->in_memory) {
        uint64_t size = payload->node->allocated;
        int error = size > payload->tree->budget.memory_limit ? -ENOSPC : load(payload);
        if (error && !(error == -ENOSPC && spill_another(payload, size)))
            return error;
    }
    return 0;
}

static int drop_backing(struct payload *payload)
{
    int error = durability_withdraw(payload);
    if (!error)
        error = backing_remove(payload->data->disk, payload->node->ino);
    if (error)
        return payload_failure(payload, error, "remove its backing file");
    payload_close_backing(payload);
    payload->name_is_synced = false;
    save_note_change(payload, (struct span){0, UINT64_MAX});
    tree_lock(payload->tree);
    payload->node->has_backing = false;
    tree_unlock(payload->tree);
    return 0;
}

int promote(struct payload *payload)
{
    const struct node *node = payload->node;
    int error = load_with_room(payload);
    bool is_memory_only = node->level == BFS_LEVEL_MEMORY_ONLY;
    bool is_done = node->in_memory && payload->files == 0;
    payload->wants_memory = !error && !is_done && node->level != BFS_LEVEL_DISK_ONLY;
    if (payload->wants_memory && payload->files == 0)
        writeback_schedule(payload); /* to try again, as no request comes when a mapping ends */
    if (error == -ENOSPC)
        return is_memory_only ? spill_refuse(payload) : 0;
    return !error && is_memory_only && is_done && node->has_backing ? drop_backing(payload) : error;
}
