/*
 * To find one key, most formats must be read for a whole key group, so `ls -l` or `cp -r` of keys/
 * would read a group once for each of its keys. This keeps a key table for the groups in which that
 * begins to happen. It is global, since a process serves one mount. Thread-safe.
 */
#ifndef BLOCKFS_FS_STATE_KEY_CACHE_H
#define BLOCKFS_FS_STATE_KEY_CACHE_H

#include "fs/state/key_table.h"

/* Returns 1 with the lines of that key, -ENOENT if it has none, or 0 if the caller must scan. */
int key_cache_open(const struct state *state, struct selection groups, const char *name,
                   struct key_lines *lines);

/* Notes the thread_work() of a scan for one key. It may go on to build the groups' table. */
void key_cache_note_scan(const struct state *state, struct selection groups, int64_t work);

/* The cache has references to snapshots. This drops all of one snapshot, or for NULL of all. */
void key_cache_forget(const struct snapshot *snapshot);

#endif
