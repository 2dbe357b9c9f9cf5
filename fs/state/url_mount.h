/*
 * What a mount of a URL does beside serving: it lists the store again now and then, fetches what a
 * scan will read in few rounds, and keeps the copies within a limit. For a local path each call
 * does nothing. It is global, since a process serves one mount. Thread-safe.
 */
#pragma once

#include "fs/state/node.h"

/* Call it before serving, with a place that has just been listed. */
void url_mount_start(const struct state_place *place);

/*
 * Lists the store again if the last listing is old, which also ends a failure. Nothing else does,
 * so a mount that nobody uses sends no requests.
 */
void url_mount_refresh(void);

/* No listing is replaced between the two, so that a checkpoint that seems absent is absent. */
void url_mount_hold(void);
void url_mount_release(void);

/* -EIO from a failure of the store until the next listing, and otherwise zero. */
int url_mount_failure(void);

/* Each gives 0, -EINTR or -EIO. The first is for the node's operator, or if it has none, for all.
 */
int url_mount_fetch_operators(const struct state_node *node);
int url_mount_fetch_entries(const struct state_node *node);

/* Removes the copies beyond the limit. Call it after a request that may have fetched. */
void url_mount_trim(void);
