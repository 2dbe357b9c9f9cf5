/* Keeps rules 1 and 5 of durability.c. */
#include "store/data/durability.h"

#include "base/error.h"
#include "store/data/open_file.h"
#include "store/data/passthrough.h"
#include "store/data/payload.h"
#include "store/data/tiers.h"
#include "store/disk/backing.h"

#include <errno.h>
#include <unistd.h>

/* Rule 5 is for a sync that the disk has failed, not for a shard that could not be opened. */
static bool may_have_lost_bytes(int error)
{
    return error && error != -EMFILE && error != -ENFILE;
}

static int sync_name(struct data *data, vfs_ino ino)
{
    int error = backing_sync_shard(data->disk, backing_shard(ino));
    if (may_have_lost_bytes(error)) {
        tree_lock(data->tree);
        epoch_doubt_all(data->checkpointer);
        tree_unlock(data->tree);
    }
    return error;
}

/* Drops the payload's lock meanwhile, so that a slow disk holds up neither readers nor stat. */
static int sync_backing(struct payload *payload)
{
    bool needs_name = !payload->name_is_synced;
    struct vfs_descriptor backing = payload_lend_reader(payload);
    payload_unlock(payload);
    int error = fdatasync(backing.fd) < 0 ? -errno : 0;
    vfs_return_descriptor(backing);
    if (!error && needs_name)
        error = sync_name(payload->data, payload->node->ino);
    payload_lock(payload, TO_CHANGE);
    payload->name_is_synced |= error == 0;
    return error;
}

static int record_sync(struct payload *payload, uint64_t changes_before, int error)
{
    struct node *node = payload->node;
    tree_lock(payload->tree);
    if (!error && node->sync_failed)
        error = -EIO; /* another's sync of the shard or the disk has failed meanwhile */
    if (may_have_lost_bytes(error))
        epoch_doubt(payload->data->checkpointer, node);
    if (!error && payload->changes == changes_before)
        epoch_mark_synced(payload->tree, node);
    tree_unlock(payload->tree);
    return error ? payload_failure(payload, error, "sync it") : guard_if_block(payload);
}

static int sync_bytes(struct payload *payload)
{
    passthrough_observe(payload);
    passthrough_expect_write(payload);
    int error = save_now(payload);
    int fd = error ? error : payload_reader(payload);
    if (fd < 0)
        return fd;
    tree_lock(payload->tree);
    bool has_failed = payload->node->sync_failed;
    tree_unlock(payload->tree);
    if (has_failed)
        return error_explain(-EIO,
                             "%s: an earlier sync failed, so its bytes may be lost; rewrite it",
                             payload_path(payload).text);
    uint64_t changes = payload->changes;
    error = sync_backing(payload);
    passthrough_observe(payload);
    return record_sync(payload, changes, error);
}

int vfs_sync(struct vfs_file *file)
{
    const struct origin_kind *origin = payload_origin(file->payload);
    return origin->sync ? origin->sync(file->payload) : 0;
}

int payload_sync(struct payload *payload)
{
    lock_acquire(&payload->sync_lock, SYNC_LOCK);
    payload_lock(payload, TO_CHANGE);
    bool is_memory_only = payload->node->level == BFS_LEVEL_MEMORY_ONLY;
    int error = is_memory_only ? 0 : sync_bytes(payload);
    payload_unlock(payload);
    lock_release(&payload->sync_lock, SYNC_LOCK);
    return error || is_memory_only ? error : sync_names(payload->data);
}

int sync_names(struct data *data)
{
    tree_lock(data->tree);
    int error = committer_wait(data->committer);
    tree_unlock(data->tree);
    return error;
}
