#include "store/data/tiers.h"

#include "base/error.h"
#include "store/data/payload.h"
#include "store/index/index.h"
#include "store/index/kept.h"

#include <errno.h>
#include <inttypes.h>

void payload_set_place(struct payload *payload, enum bfs_level level, bool in_memory)
{
    tree_lock(payload->tree);
    index_move(payload->data->index, payload->node, level, in_memory);
    lru_touch(payload);
    tree_unlock(payload->tree);
}

int spill_to_disk(struct payload *payload)
{
    int error = save_now(payload);
    if (error)
        return error;
    assert(!payload->is_unsaved);
    pages_free(&payload->pages, data_pool(payload->data));
    payload_set_place(payload, payload->node->level, false);
    return 0;
}

/* Another thread may have spilled it, or changed its level, since it was chosen. */
static int spill(struct payload *payload)
{
    if (!payload->node->in_memory || payload->node->level == BFS_LEVEL_MEMORY_ONLY)
        return 0;
    int error = spill_to_disk(payload);
    tree_lock(payload->tree);
    payload->data->spills += error == 0;
    tree_unlock(payload->tree);
    return error;
}

/* The victim stays queued, so that a writer who finds no other waits for it and is not refused. */
static struct payload *use_victim(struct data *data, const struct payload *spared)
{
    tree_lock(data->tree);
    struct payload *victim = TAILQ_FIRST(&data->evictable);
    if (victim && victim == spared)
        victim = TAILQ_NEXT(victim, by_use);
    if (victim) {
        payload_use(data, victim->node);
        lru_touch(victim);
    }
    tree_unlock(data->tree);
    return victim;
}

/*
 * If the victim cannot be saved, the writer who needs the room should not fail. So the victim
 * leaves the queue, and the next one is tried.
 */
static void evict(struct payload *victim)
{
    payload_lock(victim, TO_CHANGE);
    if (spill(victim) < 0) {
        tree_lock(victim->tree);
        lru_remove(victim);
        tree_unlock(victim->tree);
    }
    payload_leave(victim);
}

bool spill_another(struct payload *payload, uint64_t size)
{
    bool could_fit = size <= payload->tree->budget.memory_limit;
    struct payload *victim = could_fit ? use_victim(payload->data, payload) : NULL;
    if (!victim)
        return false;
    payload_unlock(payload);
    evict(victim);
    payload_lock(payload, TO_CHANGE);
    return true;
}

int spill_refuse(struct payload *payload)
{
    return error_explain(-ENOSPC,
                         "%s: no space for MEMORY_ONLY bytes under the limit memory=%" PRIu64,
                         payload_path(payload).text, payload->tree->budget.memory_limit);
}

int spill_make_room(struct payload *payload, uint64_t size)
{
    if (spill_another(payload, size))
        return 0;
    if (payload->node->level != BFS_LEVEL_MEMORY_ONLY)
        return spill(payload);
    tree_lock(payload->tree);
    bool has_freed = size <= payload->tree->budget.memory_limit &&
                     kept_give_way(payload->data->index, BFS_TIER_MEMORY);
    tree_unlock(payload->tree);
    return has_freed ? 0 : spill_refuse(payload);
}

void spill_for_budget(struct data *data)
{
    bool has_spilled = false;
    struct payload *victim;
    while (pool_is_overdrawn(data_pool(data)) && (victim = use_victim(data, NULL))) {
        evict(victim);
        has_spilled = true;
    }
    if (has_spilled)
        pool_trim(data_pool(data));
}
