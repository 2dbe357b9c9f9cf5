#include "store/data/tiers.h"

#include "store/data/durability.h"
#include "store/data/payload.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

static struct span join(struct span a, struct span b)
{
    if (a.start == a.end || b.start == b.end)
        return a.start == a.end ? b : a;
    return (struct span){MIN(a.start, b.start), MAX(a.end, b.end)};
}

void save_note_change(struct payload *payload, struct span span)
{
    payload->unsaved = join(payload->unsaved, span);
    payload->is_unsaved = true;
    if (payload->node->level != BFS_LEVEL_MEMORY_ONLY)
        writeback_schedule(payload);
}

static int write_unsaved(struct payload *payload)
{
    int error = durability_withdraw(payload);
    int fd = error ? error : payload_writer(payload);
    if (fd < 0)
        return fd;
    uint64_t size = payload->node->size;
    struct span rest = {payload->unsaved.start, MIN(payload->unsaved.end, size)};
    struct span part;
    uint64_t written_end = 0;
    const char *memory;
    while ((memory = pages_next(&payload->pages, data_pool(payload->data), rest, &part))) {
        error = payload_write(payload, part, memory);
        if (error)
            return error;
        written_end = rest.start = part.end;
    }
    return written_end < size && ftruncate(fd, (off_t)size) < 0 ? -errno : 0;
}

/*
 * A payload that could not be spilled was taken out of the queue for spilling. It rejoins once it
 * is saved.
 */
static int write_back(struct payload *payload)
{
    struct data *data = payload->data;
    tree_lock(data->tree);
    data->saves++;
    tree_unlock(data->tree);
    payload_begin_save(payload);
    int error = write_unsaved(payload);
    payload_end_save(payload);
    tree_lock(data->tree);
    data->saves--;
    data->last_save_ms = monotonic_ms();
    if (!error && payload->save_failed)
        lru_touch(payload);
    tree_unlock(data->tree);
    return error;
}

int save_now(struct payload *payload)
{
    if (!payload->is_unsaved || payload->node->level == BFS_LEVEL_MEMORY_ONLY)
        return 0;
    int error = write_back(payload);
    if (error && !payload->save_failed)
        payload_failure(payload, error, "copy it from memory to disk");
    payload->save_failed = error != 0;
    if (error)
        return error;
    payload->is_unsaved = false;
    payload->unsaved = (struct span){0, 0};
    if (payload->writers == 0)
        durability_closed(payload);
    return 0;
}

/* Writers that outrun the writeback thread must help, or closed files would be saved too late. */
void save_soon(struct payload *payload)
{
    if (payload->node->level != BFS_LEVEL_MEMORY_ONLY && writeback_schedule(payload))
        save_now(payload);
}
