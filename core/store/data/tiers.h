/* Changing a payload's bytes, and moving them between its two tiers: memory and disk. */
#pragma once

#include "store/data/payload.h"

/* ---- settle.c: bringing it to the tier, and the state in the catalog, that are due ---- */

/*
 * Gives a new file its level, and its place in memory or on disk. The caller holds the tree's lock
 * alone, which is dropped for a moment. Even after a failure, the caller is a user of any payload
 * that the file has.
 */
int payload_start(struct data *data, struct node *file, enum bfs_level level);

/* Does what was waiting for the last writer, or the last file, to close. */
void payload_settle(struct payload *payload);

/* Changes the level, and moves the payload to suit it. A failure is logged, and changes nothing. */
int payload_set_level(struct payload *payload, enum bfs_level level, bool is_chosen);

/*
 * write.c: changing a file's bytes, in either tier. Each sets the times, and gives -EFBIG beyond
 * the limit.
 */

int write_bytes(struct payload *payload, const void *bytes, size_t size, uint64_t offset);

/* As fallocate(2), which may keep the size, punch a hole or zero a range. */
int write_allocate(struct payload *payload, int mode, uint64_t offset, uint64_t size);

int write_truncate(struct payload *payload, uint64_t size);

/* save.c: copying bytes in memory to their backing file. Failures are logged, and lose nothing. */

/* Notes that memory has changed in `span`, which is empty for a change of size alone. */
void save_note_change(struct payload *payload, struct span span);

/* Brings the backing file up to date, without syncing it. Both do nothing for MEMORY_ONLY. */
int save_now(struct payload *payload);
void save_soon(struct payload *payload);

/* ---- spill.c: moving bytes from memory to disk. Failures are logged, and lose nothing. ---- */

/* Records the level and the tier that the payload has now. */
void payload_set_place(struct payload *payload, enum bfs_level level, bool in_memory);

int spill_to_disk(struct payload *payload);

/*
 * Spills the least recently used of the other payloads, so that this one can have `size` bytes in
 * all. False if that cannot help. The lock is dropped meanwhile, so look at the tier again.
 */
bool spill_another(struct payload *payload, uint64_t size);

/* The same, or else spills this one. -ENOSPC if nothing can move. */
int spill_make_room(struct payload *payload, uint64_t size);

/* Logs that memory= has no room for this MEMORY_ONLY file, and returns -ENOSPC. */
int spill_refuse(struct payload *payload);

/* Spills payloads until they leave free what the budget withholds. The caller holds no lock. */
void spill_for_budget(struct data *data);

/* ---- promote.c: moving bytes from disk to memory. Failures are logged, and lose nothing. ---- */

/* Brings a payload into memory if its level asks for that, now or once it is no longer in use. */
int promote(struct payload *payload);
