/*
 * The one folder that reading a snapshot writes to, under $TMPDIR. Thread-safe. Failures are
 * logged.
 */
#ifndef BLOCKFS_STATE_INTERFACE_SCRATCH_H
#define BLOCKFS_STATE_INTERFACE_SCRATCH_H

#include "base/builder.h"

#include <limits.h>
#include <stdio.h>

#define SCRATCH_PREFIX "blockfs-state."

/* The process's folder, which is made at the first call. The path lives until scratch_end(). */
int scratch_root(const char **path);

/* Makes a new folder inside it. */
int scratch_make(char path[PATH_MAX]);

/* Opens a new file there for writing and reading. It has no name, so it goes when it is closed. */
int scratch_file(FILE **file);

/* The same with a name, for a file that is closed and opened again. The caller frees `path`. */
int scratch_named_file(FILE **file, char **path);

/* In bytes, or zero if that cannot be told. */
uint64_t scratch_free_space(void);

/*
 * Logs that a call on a scratch file or folder failed with the negative errno `error`, and names
 * $TMPDIR. Returns -ENOSPC whatever the cause, so that nobody takes it for a snapshot's file that
 * is missing or damaged.
 */
int scratch_failure(int error);

/* Whether a name from a snapshot is one that RocksDB could give, and cannot lead out of a folder.
 */
bool scratch_name_is_plain(struct bytes name);

/* Removes a folder and all in it, but nothing that a link points to. */
void scratch_discard(const char *path);

/* Removes the process's folder, if there is one. */
void scratch_end(void);

/*
 * The same for a process that is about to die while other threads still use the folder. Their calls
 * here never return.
 */
void scratch_abandon(void);

#endif
