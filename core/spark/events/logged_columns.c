#include "spark/events/logged_columns.h"

#include "base/error.h"
#include "spark/events/origins.h"
#include "spark/events/passes.h"

#include <errno.h>

/* Archives that keep no times give 1970 or 1980. This is the start of 2000. */
#define FIRST_REAL_TIME_MS INT64_C(946684800000)

int logged_columns_of_shuffle(const struct logged_shuffle *shuffle, struct arena *arena,
                              struct known_columns *columns)
{
    struct candidates candidates = {.count = 0};
    if (shuffle->plan)
        candidates_add_shuffle(&candidates, shuffle->node, shuffle->plan);
    int error = candidates_conclude(&candidates, arena, columns);
    arena_free(&candidates.arena);
    return error;
}

static int find_for_map(struct event_logs *logs, const struct block_clues *block,
                        struct arena *arena, struct known_columns *columns)
{
    struct logged_map map = {block->id.shuffle.map, block->map_bytes,
                             .modified_ms = block->modified_ms};
    struct logged_shuffle shuffle = {&map, .map_count = 1, .wants_plan = true};
    struct history history = {block->app, &shuffle, .shuffle_count = 1};
    int error = history_read(&history, logs);
    if (!error)
        error = logged_columns_of_shuffle(&shuffle, arena, columns);
    arena_free(&history.arena);
    return error;
}

/* ---- RDDs and broadcasts ---- */

static int find_origin(struct origin *origin)
{
    return origin->block->id.kind == BFS_KIND_RDD ? find_rdd_origin(origin)
                                                  : find_broadcast_origin(origin);
}

static bool was_running(const struct origin *origin)
{
    int64_t written = origin->block->modified_ms;
    return origin->started_ms - CLOCK_SLACK_MS <= written &&
           (origin->ended_ms == 0 || written - CLOCK_SLACK_MS <= origin->ended_ms);
}

/*
 * Without an id, the log is that of the one application that ran when the file was written, and has
 * such a block. A log that is not finished may have the block later, so it counts too.
 */
static int choose_by_time(const struct event_logs *logs, const struct block_clues *block,
                          const struct event_log **chosen)
{
    *chosen = NULL;
    for (const struct event_log *log = logs->first; log; log = log->next) {
        if (log->is_away)
            continue;
        struct origin origin = {block, .log = log, .wants_end = true};
        struct error_catch caught = {.visit = NULL};
        error_catch(&caught);
        int error = find_origin(&origin);
        error_release(&caught);
        arena_free(&origin.candidates.arena);
        bool may_fit = origin.has_block || (log->is_in_progress && origin.ended_ms == 0 &&
                                            origin.latest_ms < block->modified_ms);
        if (error == -EMEDIUMTYPE || !was_running(&origin) || !(may_fit || error))
            continue;
        if (error)
            return error_explain(error, "%s", caught.first.cause);
        if (*chosen)
            return error_explain(-ENOTUNIQ, "both %s and %s fit this block; give the right one",
                                 (*chosen)->path, log->path);
        *chosen = log;
    }
    return *chosen ? 0
                   : error_explain(-ENOTUNIQ,
                                   "the files name no application, and no log in %s has this block "
                                   "at the time of its file; give the right one",
                                   logs->path);
}

/* Each attempt of an application has a log, and numbers its blocks from zero. */
static int choose_log(struct event_logs *logs, const struct block_clues *block,
                      const struct event_log **chosen)
{
    *chosen = logs->first;
    if (!logs->first->next)
        return 0;
    int error = event_logs_fetch(logs, block->app);
    if (error)
        return error;
    if (block->app) {
        *chosen = shortlist_logs(logs, &(struct history){.app = block->app});
        if (!*chosen)
            return error_explain(-ENOENT, "no log in %s is that of %s", logs->path, block->app);
    }
    return block->app && !(*chosen)->next_listed ? 0 : choose_by_time(logs, block, chosen);
}

static int judge(const struct origin *origin)
{
    const struct block_clues *block = origin->block;
    const char *path = origin->log->path;
    bool has_ids = block->app && origin->app_id;
    if (has_ids && strcmp(block->app, origin->app_id) != 0)
        return error_explain(-ENOENT, "%s is the log of another application: %s, not %s", path,
                             origin->app_id, block->app);
    if (!has_ids && block->modified_ms < origin->started_ms - CLOCK_SLACK_MS &&
        block->modified_ms > FIRST_REAL_TIME_MS)
        return error_explain(
            -ENOENT, "%s is the log of another application: it began after this block was written",
            path);
    if (!has_ids && origin->ended_ms > 0 && block->modified_ms - CLOCK_SLACK_MS > origin->ended_ms)
        return error_explain(
            -ENOTUNIQ,
            "%s ended before the time of this block's file, so it may be another "
            "run's; if it is not, set user.blockfs.app on the manager's folder to %s",
            path, origin->app_id ? origin->app_id : "the application's id");
    return origin->doubt ? error_explain(-ENODATA, "%s: %s", path, origin->doubt) : 0;
}

static int find_by_origin(struct event_logs *logs, const struct block_clues *block,
                          struct arena *arena, struct known_columns *columns)
{
    struct origin origin = {block, .wants_end = !block->app};
    int error = choose_log(logs, block, &origin.log);
    if (!error)
        error = find_origin(&origin);
    if (!error)
        error = judge(&origin);
    if (!error)
        error = candidates_conclude(&origin.candidates, arena, columns);
    arena_free(&origin.candidates.arena);
    return error;
}

static bool names_its_map(enum bfs_block_kind kind)
{
    return kind == BFS_KIND_SHUFFLE || kind == BFS_KIND_SHUFFLE_BATCH ||
           kind == BFS_KIND_SHUFFLE_DATA || kind == BFS_KIND_SHUFFLE_INDEX;
}

int logged_columns_find(const char *location, const struct block_clues *block, struct arena *arena,
                        struct known_columns *columns)
{
    *columns = (struct known_columns){.count = 0};
    enum bfs_block_kind kind = block->id.kind;
    if (kind != BFS_KIND_RDD && kind != BFS_KIND_BROADCAST && !names_its_map(kind))
        return error_explain(-ENODATA, "an event log knows maps, RDDs and broadcasts, and this "
                                       "block's name has none of them");
    struct block_clues clues = *block;
    clues.app = logged_app_id(block->app);
    struct event_logs logs = {.first = NULL};
    int error = event_logs_find(location, &logs);
    if (!error)
        error = names_its_map(kind) ? find_for_map(&logs, &clues, arena, columns)
                                    : find_by_origin(&logs, &clues, arena, columns);
    arena_free(&logs.arena);
    return error;
}
