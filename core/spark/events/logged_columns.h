/*
 * The columns of a block's rows, as an event log tells them: their names, and the types that it
 * proves. It answers for a SQL shuffle, a cached DataFrame, a local checkpoint and a join's
 * broadcast, and only where one node of a plan, or several that agree, can have made the block.
 */
#pragma once

#include "spark/events/history.h"
#include "spark/sql/columns.h"

#include <blockfs/block_id.h>

/* What the files say of a block. Its application, size and time tell its log from other runs'. */
struct block_clues {
    struct bfs_block_id id; /* of a partition, a broadcast or its piece, or any part of a map */
    const char *app;        /* as app_of_manager() gives it, or NULL */
    uint64_t map_bytes;     /* of a map's whole data file, or UINT64_MAX if that is not known */
    int64_t modified_ms;    /* when Spark wrote the file */
    uint32_t column_count;  /* or zero; this and the next tell a broadcast from others */
    uint64_t row_count;     /* of a hash relation, or zero */
    struct live_app *live;  /* its application if that runs, for facts.h; or NULL */
};

/*
 * Reads the log at `location`, which is as for event_logs_find(), as far as it must. It keeps no
 * state, so any number of threads may call it. The answer lives in the arena, and holds for all
 * blocks of that shuffle, RDD or broadcast in that application: keep it, since a log can be long.
 *
 * A failure is raised, and leaves a count of zero. It is -ENODATA if the log does not tell, or not
 * yet, -ENOENT if no log is the application's, -ENOTUNIQ if several could be, or as log_read()'s.
 */
int logged_columns_find(const char *location, const struct block_clues *block, struct arena *arena,
                        struct known_columns *columns);

/* The same for a shuffle of a history that has been read, with `wants_plan`. */
int logged_columns_of_shuffle(const struct logged_shuffle *shuffle, struct arena *arena,
                              struct known_columns *columns);
