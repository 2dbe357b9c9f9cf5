#include "store/data/keeper.h"

#include "store/data/data.h"
#include "store/data/space.h"
#include "store/index/kept.h"
#include "store/tree/life.h"

#include <sys/param.h>

/* Nothing announces that another program has filled the disk, so its free space is polled. */
enum {
    BUSY_POLL_MS = 100,
    IDLE_POLL_MS = 500
};

/* More than a disk takes between two polls. */
#define AMPLE_BYTES (UINT64_C(2) << 30)

void keeper_note_kept(struct keeper *keeper)
{
    keeper->free_bytes = 0;
    worker_wake(&keeper->worker);
}

bool keeper_may_be_outrun(const struct keeper *keeper)
{
    return index_yielding_bytes(keeper->space->index) > 0 && keeper->free_bytes < AMPLE_BYTES;
}

static int restore_reserve(struct keeper *keeper)
{
    struct block_index *index = keeper->space->index;
    uint64_t free_bytes = keeper->free_bytes;
    tree_unlock(index->tree);
    uint64_t shortfall = room_shortfall(keeper->space, &free_bytes);
    tree_lock(index->tree);
    keeper->free_bytes = free_bytes;
    uint64_t allowed = index_yielding_bytes(index) - MIN(index_yielding_bytes(index), shortfall);
    int removed = 0;
    while (index_yielding_bytes(index) > allowed && removed != KEPT_BATCH &&
           kept_give_way(index, BFS_TIER_DISK))
        removed++;
    return removed;
}

/*
 * Dropping the lock tells the kernel of removed blocks, so the thread does that before it sleeps.
 */
static void run(void *context)
{
    struct keeper *keeper = context;
    struct block_index *index = keeper->space->index;
    bool has_more = kept_remove_expired(index, index_own_kept(index));
    int evicted = restore_reserve(keeper);
    int64_t due_ms = linger_end_due(index->tree);
    bool is_busy = !LIST_EMPTY(&keeper->data->files); /* so space may go fast */
    if (index_own_kept(index)->count > 0 || index->spare.bytes > 0)
        due_ms = MIN(due_ms, monotonic_ms() + (is_busy ? BUSY_POLL_MS : IDLE_POLL_MS));
    if (!has_more && evicted < KEPT_BATCH && !index->tree->invalidated)
        worker_sleep(&keeper->worker, due_ms);
}

void keeper_init(struct keeper *keeper, struct space *space, const struct data *data)
{
    *keeper = (struct keeper){.space = space, .data = data};
    worker_init(&keeper->worker, &space->tree->lock, run, keeper);
}

void keeper_stop(struct keeper *keeper)
{
    worker_stop(&keeper->worker);
    tree_lock(keeper->space->tree);
    linger_stop(keeper->space->tree);
    tree_unlock(keeper->space->tree);
}
