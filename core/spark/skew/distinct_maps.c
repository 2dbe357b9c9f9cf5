#include "spark/skew/distinct_maps.h"

#include "spark/skew/reruns.h"

#include <errno.h>
#include <stdlib.h>

static int take_replaced(struct distinct_maps *maps, const struct logged_shuffle *logged)
{
    if (!(maps->replaced = calloc(logged->map_count, sizeof *maps->replaced)))
        return reporter_fail(maps->rest.reporter, -ENOMEM, "out of memory");
    for (size_t i = 0; i < logged->map_count; i++)
        if (logged->maps[i].is_replaced)
            maps->replaced[maps->replaced_count++] = logged->maps[i].id;
    causes_drop_replaced(&maps->rest, logged);
    return 0;
}

/* The shuffle is the one of that `number` in the application whose first index is at `app`. */
static int consult_log(struct distinct_maps *maps, size_t app, size_t number,
                       struct event_logs *logs)
{
    struct history history = {.reporter = maps->rest.reporter};
    int error = causes_read_history(&maps->indexes, app, logs, &history);
    if (!error)
        error = take_replaced(maps, &history.shuffles[number]);
    arena_free(&history.arena);
    return error;
}

int distinct_maps_find(struct distinct_maps *maps, const struct block_scan *scan,
                       struct event_logs *logs)
{
    struct map_indexes *indexes = &maps->indexes;
    maps->rest.reporter = scan->list.reporter;
    if (map_indexes_gather(scan, GATHER_AS_ONE_APP | (logs ? GATHER_WITHOUT_INDEX : 0), indexes) <
        0)
        return reporter_fail(scan->list.reporter, -ENOMEM, "out of memory");
    for (size_t app = 0, end; app < indexes->count; app = end) {
        end = app + map_indexes_in_app(indexes, app);
        for (size_t first = app, number = 0, count; first < end; first += count, number++) {
            count = map_indexes_in_shuffle(indexes, first);
            if (indexes->all[first].shuffle != maps->shuffle)
                continue;
            maps->rest.indexes = indexes->all + first;
            maps->rest.index_count = count;
            return logs ? consult_log(maps, app, number, logs) : 0;
        }
    }
    return 0;
}

int distinct_maps_confirm(const struct distinct_maps *maps, const struct reporter *reporter)
{
    const struct shuffle_stats *rest = &maps->rest;
    bool is_settled = rest->has_distinct_maps || rest->index_count == 0;
    return is_settled ? 0 : reruns_rule_out(rest->indexes, rest->index_count, reporter);
}

void distinct_maps_free(struct distinct_maps *maps)
{
    free(maps->replaced);
    free(maps->indexes.all);
}
