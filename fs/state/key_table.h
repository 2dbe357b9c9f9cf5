/*
 * The lines of all keys in a range of key groups, written to a scratch file in one scan, and found
 * by the key's file name. A table that has been built is only read, by any thread.
 */
#pragma once

#include "state/interface/reader.h"

#include <blockfs/buffer.h>

/* Starts as all zeros. */
struct key_table {
    char *path; /* NULL until it is built */
    struct builder runs;
    uint64_t file_size;
};

struct key_table_limits {
    uint64_t disk;
    uint64_t memory;
    int64_t work; /* as thread_work() counts */
};

/* The CPU time that this thread has used, in nanoseconds. */
int64_t thread_work(void);

/* Fails with -EFBIG at any of the limits, which raises no error, or as a reader does. */
int key_table_build(struct key_table *table, const struct state *state, struct selection groups,
                    struct key_table_limits limits);
void key_table_free(struct key_table *table);

/* One key of a table. It stays readable when the table is freed. Starts as all zeros. */
struct key_lines {
    struct bfs_buffer *file; /* NULL unless they are open */
    struct builder runs;
    uint64_t size;
};

/* `name` is as key_file_name() gives it. -ENOENT if no key has it. Close the lines either way. */
int key_lines_open(struct key_lines *lines, const struct key_table *table, const char *name);
void key_lines_close(struct key_lines *lines);

/* Replaces `key` by the key as it is stored. */
int key_lines_key(const struct key_lines *lines, struct builder *key);
ssize_t key_lines_read(const struct key_lines *lines, uint8_t *bytes, size_t size, uint64_t offset);

/*
 * To find one key, most formats must be read for a whole key group, so `ls -l` or `cp -r` of keys/
 * would read a group once for each of its keys. The cache keeps a key table for the groups in which
 * that begins to happen. It is global, since a process serves one mount. Thread-safe.
 */

/* Returns 1 with the lines of that key, -ENOENT if it has none, or 0 if the caller must scan. */
int key_cache_open(const struct state *state, struct selection groups, const char *name,
                   struct key_lines *lines);

/* Notes the thread_work() of a scan for one key. It may go on to build the groups' table. */
void key_cache_note_scan(const struct state *state, struct selection groups, int64_t work);

/* The cache has references to snapshots. This drops all of one snapshot, or for NULL of all. */
void key_cache_forget(const struct snapshot *snapshot);
