/* What the catalog may say of a file's bytes, and when. The rules are in durability.c. */
#pragma once

#include "store/data/payload.h"

/* The bytes have changed, or are about to. The caller holds the tree's lock as well. */
void durability_note_change(struct payload *payload);

/* The same, before a change to the backing file: returns once no row calls that complete. */
int durability_withdraw(struct payload *payload);

/* Returns once no row calls the file complete, unless with the guard that it has now. */
int durability_replace_row(struct payload *payload);

/* The last writer has gone, and the backing file has all of the bytes. */
void durability_closed(struct payload *payload);

/* ---- sync.c: fsync(2). The caller holds no lock, and failures are logged. ---- */

/* vfs_sync(), for one of the store's own files. */
int payload_sync(struct payload *payload);

/* The same for names and attributes alone. */
int sync_names(struct data *data);
