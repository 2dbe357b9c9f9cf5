#include "spark/skew/skew.h"

#include "base/error.h"
#include "base/progress.h"
#include "spark/events/facts.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

static uint64_t stated_size(const struct map_index *index)
{
    const struct found_block *data = block_set_file(index->set, BFS_KIND_SHUFFLE_DATA);
    if (data && block_transfers(data))
        return data->is_size_estimate ? UINT64_MAX : data->size;
    uint64_t size = block_stated_size(index->file);
    return data && data->size != size ? UINT64_MAX : size;
}

/* An index that is cut short states a wrong size, which must not make the right log seem wrong. */
static void describe_maps(const struct map_index *indexes, size_t count, struct logged_map *maps)
{
    uint64_t whole = 1;
    for (size_t i = 0; i < count; i++)
        whole = MAX(whole, indexes[i].size);
    for (size_t i = 0; i < count; i++) {
        const struct map_index *index = &indexes[i];
        maps[i] =
            (struct logged_map){index->map, index->size == whole ? stated_size(index) : UINT64_MAX,
                                .modified_ms = index->file->modified.tv_sec * 1000 +
                                               index->file->modified.tv_nsec / 1000000};
    }
}

static void forget(struct history *history)
{
    for (size_t i = 0; i < history->shuffle_count; i++)
        history->shuffles[i] = (struct logged_shuffle){.stage = -1};
}

bool causes_have_source(const struct map_index *index, const struct event_logs *logs)
{
    return logs || index->file->dir->live;
}

int causes_read_history(const struct map_indexes *indexes, size_t first, struct event_logs *logs,
                        long wanted, bool wants_plan, struct history *history)
{
    size_t count = map_indexes_in_app(indexes, first);
    const struct map_index *all = indexes->all + first;
    size_t shuffles = 0;
    for (size_t done = 0; done < count; done += map_indexes_in_shuffle(indexes, first + done))
        shuffles++;
    struct logged_map *maps = arena_array(&history->arena, count, sizeof *maps);
    history->shuffles = arena_array(&history->arena, shuffles, sizeof *history->shuffles);
    if (!maps || !history->shuffles)
        return error_explain(-ENOMEM, "out of memory");
    for (size_t done = 0, size; done < count; done += size) {
        size = map_indexes_in_shuffle(indexes, first + done);
        history->shuffles[history->shuffle_count++] = (struct logged_shuffle){
            maps + done, .map_count = size, .wants_plan = wants_plan && all[done].shuffle == wanted,
            .id = all[done].shuffle,
            .is_unwanted = wanted != ANY_SHUFFLE && all[done].shuffle != wanted};
        describe_maps(all + done, size, maps + done);
    }
    history->app = logged_app_id(all->has_app ? all->group : NULL);
    history->live = all->file->dir->live;
    progress_show("Reading the queries' plans");
    int error = facts_read_history(history, logs);
    progress_clear();
    if (error)
        forget(history);
    return error;
}

bool causes_lack_partner(const struct block_scan *scan, struct event_logs *logs)
{
    struct map_indexes indexes = {.all = NULL};
    struct history history = {.wants_readers = true};
    struct error_catch ignored = {.visit = NULL};
    error_catch(&ignored);
    bool is_read = map_indexes_gather(scan, 0, &indexes) == 0 && indexes.count > 0 &&
                   causes_read_history(&indexes, 0, logs, ANY_SHUFFLE, false, &history) == 0;
    error_release(&ignored);
    bool lacks = is_read && history.shuffles->consumer.kind == CONSUMER_JOIN &&
                 history.shuffles->ties.partner >= 0 && history.shuffles->consumer.join.partner < 0;
    arena_free(&history.arena);
    free(indexes.all);
    return lacks;
}

void causes_drop_replaced(struct shuffle_stats *stats, const struct logged_shuffle *logged)
{
    if (logged->map_count != stats->index_count)
        return;
    size_t kept = 0;
    for (size_t i = 0; i < logged->map_count; i++)
        if (!logged->maps[i].is_replaced)
            stats->indexes[kept++] = stats->indexes[i];
    stats->replaced = stats->index_count - kept;
    stats->index_count = kept;
    stats->has_distinct_maps = logged->knows_all_maps;
}
