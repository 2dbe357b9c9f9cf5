#include "store/data/payload.h"

#include "base/error.h"
#include "store/index/index.h"
#include "store/tree/life.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static struct payload *create(struct data *data, struct node *file)
{
    file->payload = malloc(sizeof *file->payload);
    if (file->payload)
        *file->payload = (struct payload){
            .sync_lock = PTHREAD_MUTEX_INITIALIZER,
            .lock = PTHREAD_MUTEX_INITIALIZER,
            .save_ended = PTHREAD_COND_INITIALIZER,
            .data = data,
            .tree = data->tree,
            .node = file,
            .read_fd = -1,
            .write_fd = -1,
            .preallocated_end = file->allocated,
        };
    return file->payload;
}

struct payload *payload_use(struct data *data, struct node *file)
{
    assert_locked(data->tree);
    struct payload *payload = file->payload ? file->payload : create(data, file);
    if (payload) {
        payload->users++;
        node_pin(file);
    }
    return payload;
}

static void close_descriptor(int *fd)
{
    if (*fd < 0)
        return;
    assert_may_block();
    close(*fd);
    *fd = -1;
}

void payload_close_writer(struct payload *payload)
{
    close_descriptor(&payload->write_fd);
}

void payload_close_backing(struct payload *payload)
{
    close_descriptor(&payload->read_fd);
    close_descriptor(&payload->write_fd);
    if (payload->keeps_descriptors)
        payload->data->descriptor_slots++;
    payload->keeps_descriptors = false;
}

void payload_free(struct payload *payload)
{
    if (!payload)
        return;
    lru_remove(payload);
    writeback_unschedule(payload);
    payload_close_backing(payload);
    if (payload->node->in_memory)
        writeback_request_trim(payload->data);
    pages_free(&payload->pages, data_pool(payload->data));
    payload->node->payload = NULL;
    free(payload);
}

void payload_lock(struct payload *payload, enum payload_purpose purpose)
{
    lock_acquire(&payload->lock, PAYLOAD_LOCK);
    while (purpose == TO_CHANGE && payload->is_being_saved)
        pthread_cond_wait(&payload->save_ended, &payload->lock);
}

void payload_unlock(struct payload *payload)
{
    if (!payload->is_being_saved && !payload->keeps_descriptors)
        payload_close_backing(payload);
    lock_release(&payload->lock, PAYLOAD_LOCK);
}

void payload_begin_save(struct payload *payload)
{
    assert(payload->node->in_memory && !payload->is_being_saved);
    payload->is_being_saved = true;
    pthread_mutex_unlock(&payload->lock);
}

void payload_end_save(struct payload *payload)
{
    pthread_mutex_lock(&payload->lock);
    payload->is_being_saved = false;
    pthread_cond_broadcast(&payload->save_ended);
}

static int use_by_number(struct data *data, vfs_ino ino, enum payload_purpose purpose,
                         struct payload **payload)
{
    struct node *node;
    int error = node_find_writable(data->tree, ino, &node);
    if (error && !(purpose == TO_READ && node && !data_holds(data, node)))
        return error;
    if (!data->origins[node->origin])
        return -ESTALE;
    if (!S_ISREG(node->mode))
        return S_ISDIR(node->mode) ? -EISDIR : -EINVAL;
    *payload = payload_use(data, node);
    return *payload ? 0 : -ENOMEM;
}

int payload_enter(struct data *data, vfs_ino ino, enum payload_purpose purpose,
                  struct payload **payload)
{
    tree_lock(data->tree);
    int error = use_by_number(data, ino, purpose, payload);
    tree_unlock(data->tree);
    if (!error)
        payload_lock(*payload, purpose);
    return error;
}

void payload_leave(struct payload *payload)
{
    struct tree *tree = payload->tree;
    struct node *node = payload->node;
    if (payload->files == 0 && !payload->is_being_saved)
        payload_close_backing(payload);
    payload_unlock(payload);
    tree_lock(tree);
    if (--payload->users == 0 && !node->in_memory && !payload->may_be_mapped &&
        !payload->wants_memory)
        payload_free(payload);
    node_release(tree, node, 1);
    tree_unlock(tree);
}

void payload_set_size(struct payload *payload, uint64_t size, uint64_t allocated)
{
    assert(lock_is_held(PAYLOAD_LOCK));
    tree_lock(payload->tree);
    index_resize(payload->data->index, payload->node, size, allocated);
    tree_unlock(payload->tree);
}

struct path_text payload_path(struct payload *payload)
{
    tree_lock(payload->tree);
    struct path_text path = node_path(payload->node);
    tree_unlock(payload->tree);
    return path;
}

int payload_failure(struct payload *payload, int error, const char *action)
{
    if (error == -ENOSPC)
        return error_explain(error, "%s: cannot %s: no space: the disk under %s is full",
                             payload_path(payload).text, action, payload->data->disk->path);
    return error_with_errno(error, "%s: cannot %s", payload_path(payload).text, action);
}

int payload_refuse_space(struct payload *payload)
{
    tree_lock(payload->tree);
    int error = space_refuse(payload->data->space, node_path(payload->node).text);
    tree_unlock(payload->tree);
    return error;
}
