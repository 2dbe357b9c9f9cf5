/*
 * What the mount's event log, or else a running application's UI, says of blocks' columns. An
 * answer holds for a whole shuffle, RDD or broadcast, and is kept. Where there was none, the log is
 * read again once it has changed, and the UI is asked again after a rest.
 *
 * Anyone can give their own manager another application's id. So a user gets answers only from
 * logs that they could read themselves, and each user's answers are kept apart. Thread-safe.
 */
#pragma once

#include "fs/session/view.h"
#include "spark/events/logged_columns.h"
#include "store/ops/vfs.h"

struct column_names;

/* An answer. It never changes, and is charged to the user who asked. */
struct named_columns {
    struct known_columns known;
    uint64_t digest;
};

/* Both are borrowed; the log's location is an absolute path, or NULL. NULL without memory. */
struct column_names *column_names_new(struct bfs_store *store, const char *location);
void column_names_free(struct column_names *names);

struct viewed_block {
    struct vfs_name at;
    const struct view_node *decoded;
    const char *manager;
    const char *app;       /* or NULL for that of the manager */
    uint32_t column_count; /* these two as in struct block_clues */
    uint64_t row_count;
};

/* Gives NULL if nothing tells. Fails with -ENOMEM or -EINTR. */
int column_names_find(struct column_names *names, const struct viewed_block *block,
                      struct named_columns **found);

/* Each answer must be given back before column_names_free(). Accepts NULL. */
void named_columns_release(struct named_columns *columns);
