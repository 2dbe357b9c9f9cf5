#include "store/watch/recheck.h"

#include "store/watch/nodes.h"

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
    rechecker->moved_ms = monotonic_ms();
    if (rechecker->answered == rechecker->asked || rechecker->answered % WAKE_EVERY == 0)
        pthread_cond_broadcast(&rechecker->has_answered);
}

int rechecker_start(struct watched *watched)
{
    struct rechecker *rechecker = watched->rechecker = malloc(sizeof *rechecker);
    if (!rechecker)
        return -ENOMEM;
    *rechecker = (struct rechecker){.watched = watched, .has_answered = PTHREAD_COND_INITIALIZER};
    worker_init(&rechecker->worker, &watched->tree->lock, step, rechecker);
    return worker_start(&rechecker->worker);
}

void rechecker_stop(struct watched *watched)
{
    if (!watched->rechecker)
        return;
    worker_stop(&watched->rechecker->worker);
    builder_free(&watched->rechecker->queue);
    free(watched->rechecker);
    watched->rechecker = NULL;
}

/* ---- Requests ---- */

/* NULL unless the directory, which may be NULL, is scanned on a timer. */
static struct rechecker *rechecker_of(const struct watched *watched)
{
    return watched && watched->is_scanned_on_timer ? watched->rechecker : NULL;
}

static bool is_stalled(const struct rechecker *rechecker)
{
    return rechecker->answered < rechecker->asked &&
           monotonic_ms() >= rechecker->moved_ms + STALL_MS;
}

static bool enqueue(struct rechecker *rechecker, const struct node *node)
{
    size_t size = rechecker->queue.size;
    put_bytes(&rechecker->queue, &node->ino, sizeof node->ino);
    if (rechecker->queue.size == size)
        return false;
    if (rechecker->asked++ == rechecker->answered)
        rechecker->moved_ms = monotonic_ms();
    worker_wake(&rechecker->worker);
    return true;
}

/* Whether this is the first time in the present round that `last` is asked about. */
static bool is_new_round(const struct watch *watch, uint64_t *last)
{
    uint64_t former = *last;
    *last = watch->round;
    return *last != former;
}

static void add_file(struct rechecker *rechecker, struct node *file)
{
    if (is_stalled(rechecker) || !enqueue(rechecker, file))
        nodes_close_to_others(rechecker->watched, file);
}

void rechecks_add(struct watch *watch, struct node *node)
{
    struct rechecker *rechecker = rechecker_of(watch->slots[node->origin]);
    if (!rechecker || !reread_find(rechecker->watched->tree, node->ino))
        return;
    if (!S_ISDIR(node->mode)) {
        add_file(rechecker, node);
        node = LIST_FIRST(&node->names)->parent;
    }
    if (is_stalled(rechecker))
        return;
    for (; node_is_foreign(node) && is_new_round(watch, &dir_info(node)->recheck_round);
         node = node->directory->parent)
        if (!enqueue(rechecker, node))
            nodes_close_to_others(rechecker->watched, node);
}

void rechecks_add_with_subdirs(struct watch *watch, struct node *manager_dir)
{
    if (!rechecker_of(watch->slots[manager_dir->origin]) ||
        !is_new_round(watch, &dir_info(manager_dir)->subdirs_round))
        return;
    rechecks_add(watch, manager_dir);
    for (struct entry *entry = NULL; (entry = entry_next(manager_dir, entry));)
        if (S_ISDIR(entry->node->mode))
            rechecks_add(watch, entry->node);
}

void rechecks_add_managers(struct watch *watch)
{
    if (!is_new_round(watch, &watch->managers_round))
        return;
    for (struct watched *watched = NULL; (watched = watched_next(watch, watched));)
        rechecks_add(watch, watched->node);
    const struct node *managers = node_find(watch->data->tree, VFS_MANAGERS);
    for (struct entry *entry = NULL; (entry = entry_next(managers, entry));)
        rechecks_add(watch, index_manager_attributes(entry->node));
}

static void close_unread_files(struct rechecker *rechecker)
{
    for (uint64_t number = rechecker->answered; number < rechecker->asked; number++) {
        struct node *node = node_asked(rechecker, number);
        if (node && !S_ISDIR(node->mode))
            nodes_close_to_others(rechecker->watched, node);
    }
}

void rechecker_await(struct watched *watched)
{
    struct rechecker *rechecker = rechecker_of(watched);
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
