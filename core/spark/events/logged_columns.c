#include "spark/events/logged_columns.h"

#include "base/error.h"
#include "spark/events/history.h"

#include <errno.h>
#include <fnmatch.h>

static int copy_names(const struct exchange *exchange, struct arena *arena,
                      struct known_columns *columns)
{
    if (!exchange->columns)
        return error_explain(-ENODATA, "the event log has no Exchange for this shuffle");
    struct known_column *all = arena_array(arena, exchange->column_count, sizeof *all);
    for (size_t i = 0; all && i < exchange->column_count; i++)
        all[i].name = arena_copy(arena, exchange->columns[i], strlen(exchange->columns[i]));
    if (arena->has_failed)
        return error_explain(-ENOMEM, "out of memory");
    *columns = (struct known_columns){all, exchange->column_count};
    return 0;
}

int logged_columns_find(const char *location, const struct block_clues *block, struct arena *arena,
                        struct known_columns *columns)
{
    *columns = (struct known_columns){.count = 0};
    if (bfs_block_id_type(&block->id) != BFS_TYPE_SHUFFLE)
        return error_explain(-ENODATA, "the event log does not name this block's columns");
    struct event_logs logs = {.first = NULL};
    struct logged_map map = {block->id.shuffle.map, block->map_bytes,
                             .modified_ms = block->modified_ms};
    struct logged_shuffle shuffle = {&map, .map_count = 1};
    bool has_id = block->app && fnmatch("pid-[0-9]*-*", block->app, 0) != 0;
    struct history history = {has_id ? block->app : NULL, &shuffle, .shuffle_count = 1};
    int error = event_logs_find(location, &logs);
    if (!error)
        error = history_read(&history, &logs);
    if (!error)
        error = copy_names(&shuffle.exchange, arena, columns);
    arena_free(&history.arena);
    arena_free(&logs.arena);
    return error;
}
