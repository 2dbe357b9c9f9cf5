#include "store/data/payload.h"

enum {
    SAVE_DELAY_MS = 2000, /* with the lateness and a commit, within the promised 5 s */
    MAX_LATENESS_MS = 1000,
    STUCK_SAVES = 4,
};

void lru_remove(struct payload *payload)
{
    if (payload->is_evictable)
        TAILQ_REMOVE(&payload->data->evictable, payload, by_use);
    payload->is_evictable = false;
}

void lru_touch(struct payload *payload)
{
    const struct node *node = payload->node;
    lru_remove(payload);
    payload->is_evictable =
        node->in_memory && node->level != BFS_LEVEL_MEMORY_ONLY && node->allocated > 0;
    if (payload->is_evictable)
        TAILQ_INSERT_TAIL(&payload->data->evictable, payload, by_use);
}

void writeback_unschedule(struct payload *payload)
{
    if (payload->is_scheduled)
        TAILQ_REMOVE(&payload->data->scheduled, payload, by_due);
    payload->is_scheduled = false;
}

void writeback_request_trim(struct data *data)
{
    if (!data->needs_trim)
        worker_wake(&data->writeback);
    data->needs_trim = true;
}

/*
 * If a save is stuck on the disk, another would only wait too, and tie up a thread that could serve
 * memory.
 */
static bool is_disk_stuck(const struct data *data, int64_t now_ms)
{
    return data->saves >= STUCK_SAVES && data->last_save_ms + MAX_LATENESS_MS <= now_ms;
}

bool writeback_schedule(struct payload *payload)
{
    struct data *data = payload->data;
    int64_t now_ms = monotonic_ms();
    tree_lock(data->tree);
    if (TAILQ_EMPTY(&data->scheduled))
        worker_wake(&data->writeback);
    if (!payload->is_scheduled) {
        payload->is_scheduled = true;
        payload->due_ms = now_ms + SAVE_DELAY_MS;
        TAILQ_INSERT_TAIL(&data->scheduled, payload, by_due);
    }
    bool is_late = TAILQ_FIRST(&data->scheduled)->due_ms + MAX_LATENESS_MS <= now_ms;
    bool needs_help = is_late && !is_disk_stuck(data, now_ms);
    tree_unlock(data->tree);
    return needs_help;
}
