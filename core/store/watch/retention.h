/*
 * The thread that looks after one watched directory's kept blocks. It removes them when their time
 * is up or their disk is short of space, takes away the links of those that are gone, and syncs.
 *
 * A kept block is whole or absent. Syncing a live file could cost the job time, so a block is
 * synced only after Spark has deleted it. Its epoch is then EPOCH_SYNCED. If the disk has not
 * stayed mounted, any other kept block is dropped, and so is a block that was deleted while no
 * daemon ran.
 */
#pragma once

#include "store/watch/watched.h"

/* ---- The caller holds the tree's lock ---- */

/* A block has just been kept, or was loaded, and is not synced. */
void retention_note_kept(struct watched *watched, const struct node *block);

/* ---- The caller does not ---- */

void retention_init(struct watched *watched);

/* Stops the thread. Then removes the links of live blocks, and syncs the kept ones. */
void retention_finish(struct watched *watched);
