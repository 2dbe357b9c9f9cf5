/* Keeps rules 1, 5 and 8 of durability.c. */
#include "store/data/checkpoint.h"

/*
 * Spark deletes most files sooner than this, so they are never synced. Others are within the
 * promised two minutes.
 */
enum {
    CHECKPOINT_DELAY_MS = 45 * 1000
};

void checkpoint_request(struct checkpointer *checkpointer)
{
    if (!checkpointer->is_needed)
        worker_wake(&checkpointer->worker);
    checkpointer->is_needed = true;
}

void epoch_mark_complete(struct checkpointer *checkpointer, struct node *file)
{
    struct committer *committer = checkpointer->committer;
    assert(file->has_backing); /* rule 1 */
    file->epoch = file->sync_failed ? EPOCH_DOUBTED : committer->row.epoch;
    node_mark_dirty(committer->tree, file, DIRTY_NODE);
    checkpoint_request(checkpointer);
}

void epoch_mark_changed(struct tree *tree, struct node *file)
{
    file->epoch = EPOCH_NONE;
    node_mark_dirty(tree, file, DIRTY_NODE);
}

void epoch_mark_synced(struct tree *tree, struct node *file)
{
    assert((file->has_backing || node_is_foreign(file)) && !file->sync_failed); /* rules 1 and 5 */
    file->epoch = EPOCH_SYNCED;
    node_mark_dirty(tree, file, DIRTY_NODE);
}

void epoch_doubt(struct checkpointer *checkpointer, struct node *file)
{
    file->sync_failed = true;
    if (file->epoch != EPOCH_NONE)
        epoch_mark_complete(checkpointer, file);
}

void epoch_doubt_all(struct checkpointer *checkpointer)
{
    const struct committer *committer = checkpointer->committer;
    for (struct node *node = NULL; (node = node_after(committer->tree, node));)
        if (node->has_backing && node->epoch > committer->row.synced_epoch)
            epoch_doubt(checkpointer, node);
}

void epoch_lift_doubt(struct node *file)
{
    file->sync_failed = false;
}

static int sync_disk(struct checkpointer *checkpointer)
{
    struct committer *committer = checkpointer->committer;
    tree_unlock(committer->tree);
    int error = disk_sync(committer->disk);
    tree_lock(committer->tree);
    if (error)
        epoch_doubt_all(checkpointer);
    return error;
}

static int take_checkpoint(struct checkpointer *checkpointer)
{
    struct committer *committer = checkpointer->committer;
    vfs_ino first_without_row = committer->reaper.settled_ino = committer->tree->next_ino;
    sync_epoch ended = committer->row.epoch++;
    int error = committer_wait(committer);
    if (!error)
        error = sync_disk(checkpointer);
    if (error)
        return error;
    committer->row.synced_epoch = ended;
    committer->row.settled_ino = first_without_row;
    committer->is_row_dirty = true;
    return committer_wait(committer);
}

int checkpoint_now(struct checkpointer *checkpointer)
{
    while (checkpointer->is_under_way)
        pthread_cond_wait(&checkpointer->has_ended, &checkpointer->committer->tree->lock);
    if (!checkpointer->is_needed)
        return committer_wait(checkpointer->committer);
    checkpointer->is_needed = false;
    checkpointer->is_under_way = true;
    int error = take_checkpoint(checkpointer);
    checkpointer->is_under_way = false;
    pthread_cond_broadcast(&checkpointer->has_ended);
    if (error)
        checkpoint_request(checkpointer);
    return error;
}

static void run(void *context)
{
    struct checkpointer *checkpointer = context;
    if (!checkpointer->is_needed) {
        worker_sleep(&checkpointer->worker, WORKER_FOREVER);
        return;
    }
    int64_t due_ms = monotonic_ms() + CHECKPOINT_DELAY_MS;
    while (worker_sleep(&checkpointer->worker, due_ms))
        continue;
    if (!checkpointer->worker.is_stopping)
        checkpoint_now(checkpointer);
}

void checkpointer_init(struct checkpointer *checkpointer, struct committer *committer)
{
    *checkpointer =
        (struct checkpointer){.committer = committer, .has_ended = PTHREAD_COND_INITIALIZER};
    worker_init(&checkpointer->worker, &committer->tree->lock, run, checkpointer);
}
