#include "store/data/passthrough.h"

#include "base/file_io.h"
#include "store/data/durability.h"
#include "store/data/payload.h"
#include "store/disk/backing.h"
#include "store/index/index.h"

#include <bsd/sys/time.h>

static bool was_written(const struct payload *payload, const struct stat *file)
{
    if ((uint64_t)file->st_size != payload->node->size)
        return true;
    return file->st_size > 0 && timespeccmp(&file->st_mtim, &payload->seen_mtime, !=);
}

bool passthrough_observe(struct payload *payload)
{
    struct stat file;
    if (payload->guard.exposure == EXPOSED_TO_NONE || fstat(payload_reader(payload), &file) < 0 ||
        !was_written(payload, &file))
        return false;
    payload->seen_mtime = file.st_mtim;
    tree_lock(payload->tree);
    durability_note_change(payload);
    index_resize(payload->data->index, payload->node, (uint64_t)file.st_size,
                 backing_allocated(&file, payload->preallocated_end));
    node_note_write(payload->node, file.st_mtim);
    tree_unlock(payload->tree);
    return true;
}

/* Two writes within one tick leave the same mtime, so the backing file's is set into the past. */
void passthrough_expect_write(struct payload *payload)
{
    if (payload->guard.exposure == EXPOSED_TO_NONE || payload->node->size == 0)
        return;
    struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = time(NULL) - 2}};
    if (futimens(payload_reader(payload), times) == 0)
        payload->seen_mtime = times[1];
}

/*
 * The lease that tests for a mapping also counts the daemon's own descriptors, so all but one are
 * closed first.
 */
bool passthrough_has_mapping(struct payload *payload)
{
    tree_lock(payload->tree);
    bool was_mappable = payload->node->was_mappable;
    tree_unlock(payload->tree);
    if (!was_mappable)
        return false;
    kernel_drop_id(&payload->data->disk->kernel, payload->node->ino);
    payload_close_writer(payload);
    int fd = payload_reader(payload);
    if (fd < 0 || lease_finds_other_user(fd) > 0)
        return true;
    tree_lock(payload->tree);
    payload->node->was_mappable = false;
    tree_unlock(payload->tree);
    return false;
}

void passthrough_refresh(struct data *data, struct node *node)
{
    struct payload *payload = payload_of(node);
    if (!payload || payload->guard.exposure == EXPOSED_TO_NONE)
        return;
    payload_use(data, node);
    tree_unlock(data->tree);
    payload_lock(payload, TO_CHANGE);
    passthrough_observe(payload);
    payload_leave(payload);
    tree_lock(data->tree);
}
