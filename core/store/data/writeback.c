#include "store/data/data.h"

#include "store/data/open_file.h"
#include "store/data/payload.h"
#include "store/data/tiers.h"
#include "store/tree/life.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    TRIM_DELAY_MS = 5000
};

static void write_back(struct data *data, struct payload *payload)
{
    writeback_unschedule(payload);
    payload_use(data, payload->node);
    tree_unlock(data->tree);
    payload_lock(payload, TO_CHANGE);
    if (save_now(payload) < 0)
        writeback_schedule(payload);
    else
        payload_settle(payload);
    payload_leave(payload);
    tree_lock(data->tree);
}

/* Pages and backing ids go back to the system only when things are quiet: a busy store reuses them.
 */
static void trim_if_quiet(struct data *data)
{
    if (worker_sleep(&data->writeback, monotonic_ms() + TRIM_DELAY_MS))
        return;
    data->needs_trim = false;
    tree_unlock(data->tree);
    pool_trim(data_pool(data));
    kernel_drop_all_ids(&data->disk->kernel);
    tree_lock(data->tree);
}

static void run(void *context)
{
    struct data *data = context;
    struct payload *next = TAILQ_FIRST(&data->scheduled);
    if (next && next->due_ms <= monotonic_ms())
        write_back(data, next);
    else if (!next && data->needs_trim)
        trim_if_quiet(data);
    else
        worker_sleep(&data->writeback, next ? next->due_ms : WORKER_FOREVER);
}

void data_init(struct data *data, struct checkpointer *checkpointer, struct keeper *keeper)
{
    struct space *space = keeper->space;
    *data = (struct data){
        .tree = space->tree,
        .index = space->index,
        .disk = space->committer->disk,
        .committer = space->committer,
        .checkpointer = checkpointer,
        .space = space,
        .keeper = keeper,
        .descriptor_slots = sysconf(_SC_OPEN_MAX) / 4, /* of two each, which leaves half free */
    };
    TAILQ_INIT(&data->evictable);
    TAILQ_INIT(&data->scheduled);
    worker_init(&data->writeback, &data->tree->lock, run, data);
}

static int save_node(struct data *data, struct node *node)
{
    struct payload *payload = payload_of(node);
    if (!payload || LIST_EMPTY(&node->names))
        return 0;
    payload_use(data, node);
    tree_unlock(data->tree);
    payload_lock(payload, TO_CHANGE);
    int error = save_now(payload);
    if (payload->may_be_mapped)
        payload_settle(payload);
    payload_leave(payload);
    tree_lock(data->tree);
    return error;
}

int data_save_all(struct data *data)
{
    int first_error = 0;
    for (struct node *node = NULL; (node = node_step(data->tree, node));) {
        int error = save_node(data, node);
        first_error = first_error ? first_error : error;
    }
    return first_error;
}

void data_free(struct data *data)
{
    struct vfs_file *file;
    struct vfs_file *next;
    LIST_FOREACH_SAFE(file, &data->files, among_open, next)
        free(file);
    for (struct node *node = NULL; (node = node_after(data->tree, node));)
        payload_free(payload_of(node));
}
