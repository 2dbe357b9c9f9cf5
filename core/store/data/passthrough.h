/* Finding out what passthrough files have done to a backing file, of which no request tells. */
#pragma once

#include "store/data/payload.h"

/* Takes in the size and the time of any such write. Returns whether there was one. */
bool passthrough_observe(struct payload *payload);

/* Makes sure that passthrough_observe() notices the next write, however soon it comes. */
void passthrough_expect_write(struct payload *payload);

/*
 * Whether a passthrough file, now closed, may have left a mapping of the backing file. Whatever
 * else holds that open counts as one.
 */
bool passthrough_has_mapping(struct payload *payload);

/*
 * Brings any node's size and times up to date. The caller holds the tree's lock alone, and a pin,
 * since the lock may be dropped for a moment.
 */
void passthrough_refresh(struct data *data, struct node *node);

/*
 * guard.c: keeps rule 3 of durability.c, so that recovery can tell whether a passthrough writer
 * wrote.
 */

/* Returns once it is safe to give a writer with these open(2) flags the file by passthrough. */
int guard_expose(struct payload *payload, int flags);

/* Takes a digest, if the file is a complete block that such a writer could overwrite. */
int guard_if_block(struct payload *payload);

/*
 * Call it before any node gets a new name. The caller holds the tree's lock alone. That may be
 * dropped for a moment, after which a node with no pin may be gone.
 */
void guard_prepare_name(struct data *data, struct node *node, const char *name);
