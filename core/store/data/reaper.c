/* Keeps rule 7 of durability.c. */
#include "store/data/reaper.h"

#include "base/builder.h"
#include "base/error.h"
#include "store/disk/backing.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    BATCH_SIZE = 256
};

struct batch {
    struct node *nodes[BATCH_SIZE];
    size_t count;
};

void reaper_take(struct reaper *reaper, struct node_queue *dead)
{
    if (!STAILQ_EMPTY(dead))
        worker_wake(&reaper->worker);
    STAILQ_CONCAT(&reaper->removable, dead);
}

void reaper_take_one(struct reaper *reaper, struct node *dead)
{
    STAILQ_INSERT_TAIL(&reaper->removable, dead, among_dead);
    worker_wake(&reaper->worker);
}

static int compare_inos(const void *a, const void *b)
{
    const struct node *const *first = a;
    const struct node *const *second = b;
    return ORDER((*first)->ino, (*second)->ino);
}

static void remove_files(struct reaper *reaper, struct batch *batch)
{
    reaper->batches++;
    tree_unlock(reaper->tree);
    qsort(batch->nodes, batch->count, sizeof(struct node *), compare_inos);
    for (size_t i = 0; i < batch->count; i++) {
        int error = backing_remove(reaper->disk, batch->nodes[i]->ino);
        if (error)
            error_with_errno(error, "cannot remove backing file %" PRIu64, batch->nodes[i]->ino);
    }
    tree_lock(reaper->tree);
    for (size_t i = 0; i < batch->count; i++)
        reaper->dead_bytes -= batch->nodes[i]->allocated;
    reaper->batches--;
    pthread_cond_broadcast(&reaper->batch_ended);
}

static bool is_last_of_shard(const struct batch *batch, size_t i)
{
    return i + 1 == batch->count ||
           backing_shard(batch->nodes[i]->ino) != backing_shard(batch->nodes[i + 1]->ino);
}

/*
 * After a power cut a removed file may be back, and without a row. Recovery finds those from
 * settled_ino on, so only a removal below that number must be synced before its row goes.
 */
static void finish_shards(struct reaper *reaper, const struct batch *batch)
{
    uint64_t newest_shard = backing_shard(reaper->tree->next_ino);
    vfs_ino settled_ino = reaper->settled_ino;
    if (batch->nodes[0]->ino >= settled_ino && backing_shard(batch->nodes[0]->ino) == newest_shard)
        return;
    tree_unlock(reaper->tree);
    for (size_t i = 0; i < batch->count; i++) {
        uint64_t shard = backing_shard(batch->nodes[i]->ino);
        if (is_last_of_shard(batch, i) && shard <= backing_shard(settled_ino))
            backing_sync_shard(reaper->disk, shard);
        if (is_last_of_shard(batch, i) && shard < newest_shard)
            backing_prune_shard(reaper->disk, shard);
    }
    tree_lock(reaper->tree);
}

/* The queue is not empty. */
static void remove_batch(struct reaper *reaper)
{
    struct batch batch = {.count = 0};
    do {
        struct node *node = batch.nodes[batch.count++] = STAILQ_FIRST(&reaper->removable);
        assert(LIST_EMPTY(&node->names) && node->pins == 0);
        STAILQ_REMOVE_HEAD(&reaper->removable, among_dead);
    } while (batch.count < BATCH_SIZE && !STAILQ_EMPTY(&reaper->removable));
    remove_files(reaper, &batch);
    finish_shards(reaper, &batch);
    for (size_t i = 0; i < batch.count; i++) {
        batch.nodes[i]->is_gone = true;
        node_mark_dirty(reaper->tree, batch.nodes[i], DIRTY_NODE);
    }
}

void reaper_finish(struct reaper *reaper)
{
    while (!STAILQ_EMPTY(&reaper->removable))
        remove_batch(reaper);
    while (reaper->batches > 0)
        pthread_cond_wait(&reaper->batch_ended, &reaper->tree->lock);
}

static void run(void *context)
{
    struct reaper *reaper = context;
    if (STAILQ_EMPTY(&reaper->removable))
        worker_sleep(&reaper->worker, WORKER_FOREVER);
    else
        remove_batch(reaper);
}

void reaper_init(struct reaper *reaper, struct tree *tree, struct disk *disk)
{
    *reaper = (struct reaper){.tree = tree, .disk = disk, .batch_ended = PTHREAD_COND_INITIALIZER};
    STAILQ_INIT(&reaper->removable);
    worker_init(&reaper->worker, &tree->lock, run, reaper);
}
