#include "spark/skew/skew.h"

#include "base/error.h"
#include "spark/events/facts.h"
#include "spark/skew/shuffle_stats.h"

#include <errno.h>
#include <stdlib.h>

struct distinct_maps {
    struct map_indexes indexes;
    struct shuffle_stats rest; /* the shuffle's maps that are not replaced; it is not measured */
    int64_t *replaced;         /* the ids of the others, in order */
    struct column_request *columns;
};

static int take_replaced(struct distinct_maps *maps, const struct logged_shuffle *logged)
{
    if (!(maps->replaced = calloc(logged->map_count, sizeof *maps->replaced)))
        return error_explain(-ENOMEM, "out of memory");
    for (size_t i = 0, count = 0; i < logged->map_count; i++)
        if (logged->maps[i].is_replaced)
            maps->replaced[count++] = logged->maps[i].id;
    causes_drop_replaced(&maps->rest, logged);
    return 0;
}

static void take_columns(struct column_request *columns, const struct history *history,
                         size_t number)
{
    struct error_catch caught = {.visit = NULL};
    error_catch(&caught);
    facts_columns_of_shuffle(history, &history->shuffles[number], columns->arena, &columns->known);
    error_release(&caught);
    columns->failure = caught.first;
}

static bool are_of_two_apps(const struct map_index *a, const struct map_index *b)
{
    if (a->shuffle != b->shuffle || a->map != b->map || a->size == 0 || b->size == 0)
        return false;
    const struct found_block *first = block_set_file(a->set, BFS_KIND_SHUFFLE_INDEX);
    const struct found_block *second = block_set_file(b->set, BFS_KIND_SHUFFLE_INDEX);
    return !(first->dir->app && second->dir->app) &&
           (a->size != b->size || block_stated_size(first) != block_stated_size(second));
}

/* No log fits a mixture of applications, so name the mixture before the log gets the blame. */
static int refuse_mixture(const struct distinct_maps *maps, size_t app)
{
    const struct map_index *all = maps->indexes.all + app;
    for (size_t i = 1, count = map_indexes_in_app(&maps->indexes, app); i < count; i++)
        if (are_of_two_apps(&all[i - 1], &all[i]))
            return error_explain(-ENOTUNIQ,
                                 "%s and %s differ; give the directories of one application",
                                 all[i - 1].file->path, all[i].file->path);
    return 0;
}

/* The shuffle is the one of that `number` in the application whose first index is at `app`. */
static int consult_history(struct distinct_maps *maps, size_t app, size_t number,
                           struct event_logs *logs)
{
    struct history history = {0};
    int error = refuse_mixture(maps, app);
    if (!error)
        error = causes_read_history(&maps->indexes, app, logs, maps->rest.indexes->shuffle, true,
                                    &history);
    if (!error && maps->columns)
        take_columns(maps->columns, &history, number);
    if (!error)
        error = take_replaced(maps, &history.shuffles[number]);
    arena_free(&history.arena);
    return error;
}

static int find_maps(struct distinct_maps *maps, int32_t shuffle, struct event_logs *logs)
{
    struct map_indexes *indexes = &maps->indexes;
    for (size_t app = 0, end; app < indexes->count; app = end) {
        end = app + map_indexes_in_app(indexes, app);
        for (size_t first = app, number = 0, count; first < end; first += count, number++) {
            count = map_indexes_in_shuffle(indexes, first);
            if (indexes->all[first].shuffle != shuffle)
                continue;
            maps->rest.indexes = indexes->all + first;
            maps->rest.index_count = count;
            bool asks = logs || (maps->columns && causes_have_source(&indexes->all[app], NULL));
            return asks ? consult_history(maps, app, number, logs) : 0;
        }
    }
    return 0;
}

int distinct_maps_select(struct series *series, const struct block_scan *scan,
                         struct event_logs *logs, struct column_request *columns)
{
    struct distinct_maps maps = {.columns = columns};
    unsigned flags = GATHER_AS_ONE_APP | (logs ? GATHER_WITHOUT_INDEX : 0);
    int result = map_indexes_gather(scan, flags, &maps.indexes) < 0
                     ? error_explain(-ENOMEM, "out of memory")
                     : find_maps(&maps, series->shuffle, logs);
    if (result == 0)
        result = series_find(series, scan, maps.replaced, maps.rest.replaced);
    if (result == 0)
        series_drop_bare_indexes(series);
    if (result == 0 && !maps.rest.has_distinct_maps && maps.rest.index_count > 0)
        result = reruns_rule_out(maps.rest.indexes, maps.rest.index_count, true) < 0;
    free(maps.replaced);
    free(maps.indexes.all);
    return result;
}
