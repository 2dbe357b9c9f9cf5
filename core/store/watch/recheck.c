#include "store/watch/recheck.h"

#include "base/error.h"
#include "store/watch/nodes.h"
#include "store/watch/reread.h"

#include <errno.h>
#include <stdlib.h>

enum {
    STALL_MS = 2000,
    WAKE_EVERY = 16 /* answers, since waking a request costs more than reading a node */
};

/* All of it is under the tree's lock. */
struct rechecker {
    struct watched *watched;
    struct worker worker;
    struct builder queue; /* of vfs_ino; the last `asked - answered` of them are still to be read */
    uint64_t asked;
    uint64_t answered;
    pthread_cond_t has_answered;
    int64_t moved_ms; /* when it last answered, or was woken */
};

/* ---- The thread ---- */

/* The live node of a question that has been asked and not yet answered, or NULL. */
static struct node *node_asked(const struct rechecker *rechecker, uint64_t number)
{
    vfs_ino ino;
    const uint8_t *end = rechecker->queue.start + rechecker->queue.size;
    memcpy(&ino, end - (rechecker->asked - number) * sizeof ino, sizeof ino);
    return reread_find(rechecker->watched->tree, ino);
}

/* Under steady load the queue is never empty, so what has been answered is cut off its front. */
static void drop_answered(struct rechecker *rechecker)
{
    struct builder *queue = &rechecker->queue;
    size_t left = (rechecker->asked - rechecker->answered) * sizeof(vfs_ino);
    if (left > queue->size / 2)
        return;
    memmove(queue->start, queue->start + queue->size - left, left);
    queue->size = left;
}

static void step(void *context)
{
    struct rechecker *rechecker = context;
    if (rechecker->answered == rechecker->asked) {
        builder_free(&rechecker->queue);
        worker_sleep(&rechecker->worker, WORKER_FOREVER);
        return;
    }
    const struct node *node = node_asked(rechecker, rechecker->answered);
    if (node)
        reread_rights(rechecker->watched, node);
    rechecker->answered++;
    drop_answered(rechecker);
    rechecker->moved_ms = worker_now_ms();
    if (rechecker->answered == rechecker->asked || rechecker->answered % WAKE_EVERY == 0)
        pthread_cond_broadcast(&rechecker->has_answered);
}

static int start(struct watched *watched, struct rechecker **started)
{
    struct rechecker *rechecker = *started = malloc(sizeof *rechecker);
    if (!rechecker)
        return -ENOMEM;
    *rechecker = (struct rechecker){.watched = watched, .has_answered = PTHREAD_COND_INITIALIZER};
    worker_init(&rechecker->worker, &watched->tree->lock, step, rechecker);
    return worker_start(&rechecker->worker);
}

int rechecks_start(struct rechecks *rechecks, const struct watch *watch)
{
    rechecks->round = 1;
    rechecks->slot_end = watch->slot_end;
    for (unsigned slot = 1; slot < watch->slot_end; slot++) {
        struct watched *watched = watch->slots[slot];
        int error = watched && watched->watcher ? start(watched, &rechecks->slots[slot]) : 0;
        if (error)
            return error_with_errno(error, "cannot watch %s", watched->path);
    }
    return 0;
}

void rechecks_stop(struct rechecks *rechecks)
{
    for (; rechecks->slot_end > 0; rechecks->slot_end--) {
        struct rechecker *rechecker = rechecks->slots[rechecks->slot_end - 1];
        if (!rechecker)
            continue;
        worker_stop(&rechecker->worker);
        builder_free(&rechecker->queue);
        free(rechecker);
    }
}

/* ---- Requests ---- */

/* NULL unless the slot is scanned on a timer. */
static struct rechecker *rechecker_of(const struct rechecks *rechecks, unsigned slot)
{
    struct rechecker *rechecker = slot < rechecks->slot_end ? rechecks->slots[slot] : NULL;
    return rechecker && rechecker->watched->is_scanned_on_timer ? rechecker : NULL;
}

bool rechecks_are_needed(const struct rechecks *rechecks)
{
    for (unsigned slot = 1; slot < rechecks->slot_end; slot++)
        if (rechecker_of(rechecks, slot))
            return true;
    return false;
}

static bool is_stalled(const struct rechecker *rechecker)
{
    return rechecker->answered < rechecker->asked &&
           worker_now_ms() >= rechecker->moved_ms + STALL_MS;
}

static bool enqueue(struct rechecker *rechecker, const struct node *node)
{
    size_t size = rechecker->queue.size;
    put_bytes(&rechecker->queue, &node->ino, sizeof node->ino);
    if (rechecker->queue.size == size)
        return false;
    if (rechecker->asked++ == rechecker->answered)
        rechecker->moved_ms = worker_now_ms();
    worker_wake(&rechecker->worker);
    return true;
}

/* Whether this is the first time in the present round that `last` is asked about. */
static bool is_new_round(const struct rechecks *rechecks, uint64_t *last)
{
    uint64_t former = *last;
    *last = rechecks->round;
    return *last != former;
}

static void add_file(struct rechecker *rechecker, struct node *file)
{
    if (is_stalled(rechecker) || !enqueue(rechecker, file))
        nodes_close_to_others(rechecker->watched, file);
}

void rechecks_add(struct rechecks *rechecks, struct node *node)
{
    struct rechecker *rechecker = rechecker_of(rechecks, node->watched);
    if (!rechecker || !reread_find(rechecker->watched->tree, node->ino))
        return;
    if (!S_ISDIR(node->mode)) {
        add_file(rechecker, node);
        node = LIST_FIRST(&node->names)->parent;
    }
    if (is_stalled(rechecker))
        return;
    for (; node->watched && is_new_round(rechecks, &dir_info(node)->recheck_round);
         node = node->directory->parent)
        if (!enqueue(rechecker, node))
            nodes_close_to_others(rechecker->watched, node);
}

void rechecks_add_with_subdirs(struct rechecks *rechecks, struct node *manager_dir)
{
    if (!rechecker_of(rechecks, manager_dir->watched) ||
        !is_new_round(rechecks, &dir_info(manager_dir)->subdirs_round))
        return;
    rechecks_add(rechecks, manager_dir);
    for (struct entry *entry = NULL; (entry = entry_next(manager_dir, entry));)
        if (S_ISDIR(entry->node->mode))
            rechecks_add(rechecks, entry->node);
}

void rechecks_add_managers(struct rechecks *rechecks, const struct tree *tree)
{
    if (!is_new_round(rechecks, &rechecks->managers_round))
        return;
    for (unsigned slot = 1; slot < rechecks->slot_end; slot++)
        if (rechecks->slots[slot])
            rechecks_add(rechecks, rechecks->slots[slot]->watched->node);
    const struct node *managers = node_find(tree, VFS_MANAGERS);
    for (struct entry *entry = NULL; (entry = entry_next(managers, entry));)
        rechecks_add(rechecks, index_manager_attributes(entry->node));
}

static void close_unread_files(struct rechecker *rechecker)
{
    for (uint64_t number = rechecker->answered; number < rechecker->asked; number++) {
        struct node *node = node_asked(rechecker, number);
        if (node && !S_ISDIR(node->mode))
            nodes_close_to_others(rechecker->watched, node);
    }
}

void rechecks_await(struct rechecks *rechecks, unsigned slot)
{
    struct rechecker *rechecker = rechecker_of(rechecks, slot);
    if (!rechecker)
        return;
    for (uint64_t ticket = rechecker->asked; rechecker->answered < ticket;) {
        if (is_stalled(rechecker)) {
            close_unread_files(rechecker);
            return;
        }
        int64_t due_ms = rechecker->moved_ms + STALL_MS;
        pthread_cond_clockwait(&rechecker->has_answered, rechecker->worker.lock, CLOCK_MONOTONIC,
                               &(struct timespec){due_ms / 1000, due_ms % 1000 * 1000000});
    }
}

void rechecks_await_all(struct rechecks *rechecks)
{
    for (unsigned slot = 1; slot < rechecks->slot_end; slot++)
        rechecks_await(rechecks, slot);
}
