/*
 * After any crash a block is whole or absent. These are the rules that make it so.
 *
 * A file's size proves nothing: after a power cut it can be full length and half empty. So a row in
 * the catalog calls a file complete by having an epoch, which says when the backing file last came
 * to hold all of the file's bytes:
 *
 *                    last writer closes                      checkpoint E
 *     EPOCH_NONE  ------------------------>  epoch E  ------------------------>  E <= synced_epoch
 *       ^    |                                  |                                       |
 *       |    +------- fsync ---> EPOCH_SYNCED   |                                       |
 *       +------------------------------+--------+---------------------------------------+
 *                                          any write
 *
 *  1. A row has an epoch only after the bytes have reached the backing file. It says EPOCH_SYNCED
 *     only after the file and its name in the shard have been synced. The store's synced_epoch
 *     reaches E only after a syncfs() that began when epoch E had ended.
 *  2. Before the daemon changes a backing file, the row's epoch is durably withdrawn. Writes to
 *     memory need not wait for that, since the backing file still holds what the row describes.
 *  3. The daemon never sees a passthrough write. So before such a writer gets its file, the epoch
 * is durably withdrawn, or the row gets a guard that recovery can check: the size if the writer can
 *     only append, and otherwise a digest. Only blocks get guards. Any other file has no epoch
 * while it is open for writing, since recovery keeps whatever it finds of those.
 *  4. Recovery believes a row whose epoch was synced. It believes a later epoch only if the disk
 *     has stayed mounted, because then the page cache has lost nothing.
 *  5. A sync that has failed is never believed again, as the kernel may have dropped the pages. The
 *     file keeps failing its syncs until it is emptied, and its epoch is never reached.
 *  6. Each commit is one transaction over one instant of the tree. A crash loses the latest
 *     changes, never an earlier one, so a renamed file is under one name or the other.
 *  7. A backing file is removed only when no committed row gives it a name, and its row only when
 *     rule 8 no longer needs it. Its number is never used again. A disk that is too full for a
 *     commit must still delete, so there the file goes first. That happens only while the store's
 *     reserve file is durably gone, which tells recovery to look for every backing file.
 *  8. Every backing file numbered below settled_ino has a row, so those without one are found fast.
 *
 * This file keeps rule 2, guard.c and change.c rule 3, sync.c and checkpoint.c rules 1, 5 and 8,
 * committer.c rule 6, reaper.c rule 7, and ops/recovery.c rule 4.
 */
#include "store/data/durability.h"

void durability_note_change(struct payload *payload)
{
    assert(lock_is_held(PAYLOAD_LOCK));
    payload->changes++;
    payload->guard.has_digest = false;
    epoch_mark_changed(payload->tree, payload->node);
}

static int replace_row(struct payload *payload)
{
    node_mark_dirty(payload->tree, payload->node, DIRTY_NODE);
    return payload->node->is_promised ? committer_wait(payload->data->committer) : 0;
}

int durability_replace_row(struct payload *payload)
{
    tree_lock(payload->tree);
    int error = replace_row(payload);
    tree_unlock(payload->tree);
    return error;
}

int durability_withdraw(struct payload *payload)
{
    tree_lock(payload->tree);
    durability_note_change(payload);
    int error = replace_row(payload);
    assert(error || !payload->node->is_promised); /* rule 2 */
    tree_unlock(payload->tree);
    return error;
}

void durability_closed(struct payload *payload)
{
    struct node *node = payload->node;
    assert(!payload->is_unsaved && payload->writers == 0); /* rule 1 */
    tree_lock(payload->tree);
    if (payload->guard.exposure != EXPOSED_TO_NONE)
        node_mark_dirty(payload->tree, node, DIRTY_NODE);
    if (node->epoch == EPOCH_NONE)
        epoch_mark_complete(payload->data->checkpointer, node);
    payload->guard = (struct guard){.exposure = EXPOSED_TO_NONE};
    payload->may_be_mapped = false;
    tree_unlock(payload->tree);
}
