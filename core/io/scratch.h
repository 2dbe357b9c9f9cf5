/*
 * The one folder that reading a snapshot writes to, under $TMPDIR. Thread-safe. A failure raises
 * an error.
 */
#pragma once

#include "io/chunks.h"

#include <limits.h>
#include <stdio.h>

#define SCRATCH_PREFIX "blockfs-state."

/* The process's folder, which is made at the first call. The path lives until scratch_end(). */
int scratch_root(const char **path);

/* The same, and holds a lock on it until the process ends, by which others can wait for that. */
int scratch_lock(const char **path);

/* Makes a new folder inside it. */
int scratch_make(char path[PATH_MAX]);

/*
 * Each puts a file into such a folder, for RocksDB to open: the one at `path`, or the reader's
 * bytes. A name that is taken gives -EEXIST, and raises nothing. Nor does a failure to read.
 */
int scratch_link(const char *folder, const char *name, const char *path);
int scratch_copy(const char *folder, const char *name, struct chunk_reader *contents);

/* Opens a new file there for writing and reading. It has no name, so it goes when it is closed. */
int scratch_file(FILE **file);

/* The same with a name, for a file that is closed, and read by io_open(). The caller frees `path`.
 */
int scratch_named_file(FILE **file, char **path);

/* In bytes, or zero if that cannot be told. */
uint64_t scratch_free_space(void);

/*
 * Raises that a call on a scratch file or folder failed with the negative errno `error`, and names
 * $TMPDIR. Returns -ENOSPC whatever the cause, so that nobody takes it for a snapshot's file that
 * is missing or damaged.
 */
int scratch_failure(int error);

/* Whether RocksDB could have given this name, which then cannot lead out of a folder. */
bool scratch_name_is_plain(struct bytes name);

/* Removes a folder and all in it, but nothing that a link points to. Accepts "". */
void scratch_discard(const char *path);

/* Removes the process's folder, if there is one. */
void scratch_end(void);

/*
 * The same for a process that is about to die while other threads still use the folder. Their calls
 * here never return.
 */
void scratch_abandon(void);
