/*
 * A user learns through the mount only what they could read in the checkpoint. The modes that the
 * mount shows are open to all, because the kernel shares them between users. Where others can enter
 * the mount, it looks each name up again for each use, though, so every lookup and every open asks
 * here. Nothing is remembered, so a chmod counts at once. As on any filesystem, a file that is open
 * stays readable.
 *
 * A URL is read with the daemon's credentials, so all other users but root are refused.
 *
 * Each returns 0, -EACCES, or -ESTALE if the job has removed the snapshot. Thread-safe.
 */
#pragma once

#include "base/caller.h"
#include "fs/state/node.h"
#include "state/interface/place.h"

/* `wanted` is X_OK to look a checkpoint up, with R_OK to learn which there are. */
int access_to_job(const struct state_place *job, unsigned wanted, struct caller caller);

/* To the names and types within the node's operator, or if it has none, within its snapshot. */
int access_to_names(const struct state_node *node, struct caller caller);

/* To those, and to the entries that the node selects. */
int access_to_entries(const struct state_node *node, struct caller caller);
