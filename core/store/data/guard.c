#include "store/data/passthrough.h"

#include "store/data/durability.h"
#include "store/data/payload.h"
#include "store/disk/backing.h"

#include <fcntl.h>

/* Needs the tree's lock. */
static bool lacks_digest(const struct payload *payload)
{
    return payload->guard.exposure == EXPOSED_TO_OVERWRITE && !payload->guard.has_digest &&
           payload->node->epoch != EPOCH_NONE;
}

/*
 * If the file is written while the digest is taken, that is noticed afterwards, and withdraws the
 * epoch and the digest.
 */
static int take_digest(struct payload *payload)
{
    uint64_t digest;
    int fd = payload_reader(payload);
    int error = fd < 0 ? fd : backing_digest(fd, &digest);
    if (error)
        return payload_failure(payload, error, "read its backing file");
    if (passthrough_observe(payload))
        return 0;
    tree_lock(payload->tree);
    payload->guard.digest = digest;
    payload->guard.has_digest = true;
    node_mark_dirty(payload->tree, payload->node, DIRTY_NODE);
    tree_unlock(payload->tree);
    return 0;
}

int guard_if_block(struct payload *payload)
{
    tree_lock(payload->tree);
    bool needs_digest = lacks_digest(payload) && index_block_entry(payload->node);
    tree_unlock(payload->tree);
    return needs_digest ? take_digest(payload) : 0;
}

int guard_expose(struct payload *payload, int flags)
{
    bool can_map = (flags & O_ACCMODE) == O_RDWR;
    enum exposure exposure =
        flags & O_APPEND && !can_map ? EXPOSED_TO_APPEND : EXPOSED_TO_OVERWRITE;
    passthrough_observe(payload);
    tree_lock(payload->tree);
    if (payload->guard.exposure < exposure)
        payload->guard.exposure = exposure;
    payload->may_be_mapped |= can_map;
    tree_unlock(payload->tree);
    passthrough_expect_write(payload);
    int error = guard_if_block(payload);
    return error ? error : durability_replace_row(payload);
}

/* A temporary file that is synced, and renamed before it is closed, must stay synced as a block. */
void guard_prepare_name(struct data *data, struct node *node, const char *name)
{
    struct payload *payload = payload_of(node);
    struct bfs_block_id id;
    if (!payload || !lacks_digest(payload) || !bfs_block_id_of_file(name, &id))
        return;
    payload_use(data, node);
    tree_unlock(data->tree);
    payload_lock(payload, TO_CHANGE);
    if (payload->guard.exposure == EXPOSED_TO_OVERWRITE)
        take_digest(payload);
    payload_leave(payload);
    tree_lock(data->tree);
}
