/* Keeps rule 6 of durability.c: the changes are copied under the lock, and written outside it. */
#include "store/data/committer.h"

#include "base/error.h"
#include "base/store_folder.h"

#include <errno.h>
#include <malloc.h>
#include <string.h>

enum {
    COMMIT_DELAY_MS = 500, /* a file that lives for less than this never costs a row */
    COMMIT_BATCH = 8192,   /* nodes, which bounds how long the copying holds the lock */
    URGENT_DEAD_BYTES = 16 << 20,
};

/* All that one commit writes. */
struct transaction {
    struct store_row row;
    bool has_row_news;
    struct change *changes;
    struct node_queue dead;
    bool frees_dead_early; /* the disk is full, and recovery knows that files may be missing */
};

/* ---- What others ask ---- */

void committer_note_dirty(struct committer *committer)
{
    size_t count = committer->tree->dirty_count;
    if (count == 1 || count == COMMIT_BATCH)
        worker_wake(&committer->worker);
}

void committer_hurry(struct committer *committer)
{
    committer->is_urgent = true;
    worker_wake(&committer->worker);
}

void committer_take_dead(struct committer *committer, struct node *node)
{
    node->is_gone = !node->has_backing;
    if (node->is_gone)
        return;
    committer->reaper.dead_bytes += node->allocated;
    if (!node->is_cataloged) {
        reaper_take_one(&committer->reaper, node);
        return;
    }
    STAILQ_INSERT_TAIL(&committer->dead, node, among_dead);
    if (committer->reaper.dead_bytes >= URGENT_DEAD_BYTES)
        committer_hurry(committer);
}

static bool has_work(const struct committer *committer)
{
    return committer->tree->dirty || committer->is_row_dirty;
}

int committer_wait(struct committer *committer)
{
    assert_locked(committer->tree);
    uint64_t wanted = committer->begun + has_work(committer);
    if (has_work(committer))
        committer_hurry(committer);
    while (committer->ended < wanted)
        pthread_cond_wait(&committer->has_ended, &committer->tree->lock);
    return committer->succeeded >= wanted ? 0 : committer->last_error;
}

/* A commit that is under way has taken its deleted nodes out of the queue already. */
void committer_remove_dead(struct committer *committer)
{
    if (!STAILQ_EMPTY(&committer->dead) || committer->ended < committer->begun)
        committer_wait(committer);
    reaper_finish(&committer->reaper);
}

/* ---- One commit ---- */

static int take_next_change(struct committer *committer, struct transaction *transaction)
{
    struct tree *tree = committer->tree;
    struct node *node = tree->dirty;
    if (node->is_gone && !node->is_cataloged) {
        node_free(node_pop_dirty(tree));
        return 0;
    }
    struct change *change = change_of(node);
    if (!change)
        return -ENOMEM;
    node_pop_dirty(tree);
    node->is_cataloged = true;
    node->is_promised |= change->rows.node.epoch != EPOCH_NONE;
    change->next = transaction->changes;
    transaction->changes = change;
    return 0;
}

static int gather(struct committer *committer, struct transaction *transaction)
{
    *transaction =
        (struct transaction){.row = committer->row, .has_row_news = committer->is_row_dirty};
    transaction->row.next_ino = committer->tree->next_ino;
    assert(transaction->row.synced_epoch < transaction->row.epoch); /* rule 1 */
    committer->is_row_dirty = false;
    STAILQ_INIT(&transaction->dead);
    STAILQ_CONCAT(&transaction->dead, &committer->dead);
    int error = 0;
    while (committer->tree->dirty && !error)
        error = take_next_change(committer, transaction);
    return error;
}

static int write_rows(struct catalog *catalog, const struct transaction *transaction)
{
    int error = catalog_begin(catalog, &transaction->row);
    for (const struct change *change = transaction->changes; change && !error;
         change = change->next)
        error = catalog_put(catalog, &change->rows);
    return catalog_end(catalog, error);
}

static int write_transaction(struct committer *committer, struct transaction *transaction)
{
    if (!transaction->changes && !transaction->has_row_news)
        return 0;
    int error = write_rows(committer->catalog, transaction);
    if (!error)
        disk_restore_reserve(committer->disk);
    if (error != -ENOSPC)
        return error;
    bool had_reserve = committer->disk->has_reserve;
    transaction->frees_dead_early = disk_spend_reserve(committer->disk);
    return had_reserve ? write_rows(committer->catalog, transaction) : error;
}

static void confirm(struct committer *committer, struct transaction *transaction)
{
    for (const struct change *change = transaction->changes; change; change = change->next) {
        if (change->rows.is_removal)
            node_free(change->node);
        else
            change->node->is_promised = change->rows.node.epoch != EPOCH_NONE;
    }
    reaper_take(&committer->reaper, &transaction->dead);
    committer->succeeded = committer->begun;
}

static void put_back(struct committer *committer, struct transaction *transaction, int error)
{
    for (const struct change *change = transaction->changes; change; change = change->next)
        node_mark_dirty(committer->tree, change->node, change->dirty);
    if (transaction->frees_dead_early)
        reaper_take(&committer->reaper, &transaction->dead);
    STAILQ_CONCAT(&committer->dead, &transaction->dead);
    committer->is_row_dirty = true;
    committer->failures++;
    committer->last_error = error;
}

static bool deletes_rows(const struct change *change)
{
    while (change && !change->rows.is_removal &&
           !(change->rows.had_rows && change->rows.replaces_xattrs))
        change = change->next;
    return change;
}

static void commit_once(struct committer *committer)
{
    struct transaction transaction;
    size_t count = committer->tree->dirty_count;
    committer->begun++;
    committer->is_urgent = false;
    int error = gather(committer, &transaction);
    tree_unlock(committer->tree);
    if (!error)
        error = write_transaction(committer, &transaction);
    tree_lock(committer->tree);
    if (error)
        put_back(committer, &transaction, error);
    else
        confirm(committer, &transaction);
    committer->ended = committer->begun;
    pthread_cond_broadcast(&committer->has_ended);
    tree_unlock(committer->tree);
    if (!error && deletes_rows(transaction.changes))
        catalog_shrink(committer->catalog);
    change_free_all(transaction.changes);
    if (count >= COMMIT_BATCH)
        malloc_trim(0); /* glibc would keep the copies' memory for this thread alone */
    tree_lock(committer->tree);
}

/* ---- The thread ---- */

/* After a failure the backlog stays large, and must not make the retries spin. */
static bool is_due(const struct committer *committer)
{
    return committer->is_urgent || (committer->tree->dirty_count >= COMMIT_BATCH &&
                                    committer->succeeded == committer->ended);
}

static void run(void *context)
{
    struct committer *committer = context;
    if (!has_work(committer)) {
        worker_sleep(&committer->worker, WORKER_FOREVER);
        return;
    }
    int64_t due_ms = monotonic_ms() + COMMIT_DELAY_MS;
    while (!is_due(committer) && worker_sleep(&committer->worker, due_ms))
        continue;
    if (!committer->worker.is_stopping)
        commit_once(committer);
}

void committer_init(struct committer *committer, struct tree *tree, struct disk *disk)
{
    *committer =
        (struct committer){.tree = tree, .disk = disk, .has_ended = PTHREAD_COND_INITIALIZER};
    STAILQ_INIT(&committer->dead);
    worker_init(&committer->worker, &tree->lock, run, committer);
    reaper_init(&committer->reaper, tree, disk);
}

static bool lacks_inodes(const struct disk *disk)
{
    struct statvfs room;
    return disk_measure(disk, &room) == 0 && room.f_files > 0 && room.f_favail == 0;
}

/* If SQLite cannot create a file, it tries to read it, and reports only that this has failed. */
static int open_catalog(struct committer *committer)
{
    const struct disk *disk = committer->disk;
    struct error_catch failure = {.visit = NULL};
    error_catch(&failure);
    int error = catalog_open(disk, &committer->catalog);
    error_release(&failure);
    if (error == -EIO && (disk_is_full(disk) || lacks_inodes(disk)))
        return error_explain(-ENOSPC,
                             "the catalog %s/" DISK_CATALOG " cannot be opened: its disk is full",
                             disk->path);
    if (failure.first.code)
        error_explain(failure.first.code, "%s", failure.first.cause);
    return error;
}

/* Even reading needs room, for SQLite's log and shared index. */
int committer_open_catalog(struct committer *committer)
{
    int error = open_catalog(committer);
    if (error == -ENOSPC && committer->disk->has_reserve && disk_spend_reserve(committer->disk))
        error = open_catalog(committer);
    return error;
}

bool committer_load_row(struct committer *committer, const struct store_row *row)
{
    committer->row = *row;
    committer->reaper.settled_ino = row->settled_ino;
    char *now = committer->row.disk_mount;
    mount_id_of(committer->disk->fd, now);
    return now[0] && strcmp(now, row->disk_mount) == 0;
}

void committer_load_node(struct node *node, const struct node_row *row)
{
    node->is_cataloged = true;
    if (!S_ISREG(node->mode))
        return;
    node->has_backing = !node_is_foreign(node); /* until recovery finds otherwise */
    node->epoch = row->epoch;
    node->is_promised = row->epoch != EPOCH_NONE;
    node->sync_failed = row->epoch == EPOCH_DOUBTED;
}

int committer_start(struct committer *committer)
{
    int error = worker_start(&committer->worker);
    if (error)
        return error;
    tree_lock(committer->tree);
    committer->is_row_dirty = true;
    error = committer_wait(committer);
    tree_unlock(committer->tree);
    return error ? error : worker_start(&committer->reaper.worker);
}

void committer_destroy(struct committer *committer)
{
    worker_stop(&committer->reaper.worker);
    worker_stop(&committer->worker);
    while (committer->tree->dirty) {
        struct node *node = node_pop_dirty(committer->tree);
        if (node->is_gone)
            node_free(node);
    }
    STAILQ_CONCAT(&committer->dead, &committer->reaper.removable);
    struct node *node;
    struct node *next;
    STAILQ_FOREACH_SAFE(node, &committer->dead, among_dead, next)
        node_free(node);
    catalog_close(committer->catalog);
}
