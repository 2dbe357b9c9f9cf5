#include "spark/skew/skew.h"

#include <stdio.h>

static void note(struct skew *skew, int result)
{
    if (result < 0 && !skew->error)
        skew->error = result;
}

static bool is_wanted(const struct skew *skew, size_t index)
{
    return skew->shuffle == ANY_SHUFFLE || skew->shuffle == skew->indexes.all[index].shuffle;
}

/* Of the shuffles whose indexes are [first, end). */
static size_t count_wanted(const struct skew *skew, size_t first, size_t end)
{
    size_t shuffles = 0;
    for (; first < end; first += map_indexes_in_shuffle(&skew->indexes, first))
        shuffles += is_wanted(skew, first);
    return shuffles;
}

size_t skew_count(const struct skew *skew)
{
    return count_wanted(skew, 0, skew->indexes.count);
}

static void measure_shuffle(struct skew *skew, struct shuffle_stats stats, struct causes causes)
{
    struct hot_keys keys = {.count = 0};
    causes.keys = skew->wants_keys ? &keys : NULL;
    struct diagnosis diagnosis = {.stage = -1};
    causes.diagnosis = skew->wants_keys ? &diagnosis : NULL;
    causes.schema = skew->schema;
    stats.may_fetch = skew->wants_keys;
    if (causes.logged)
        causes_drop_replaced(&stats, causes.logged);
    note(skew, shuffle_stats_measure(&stats, skew->factor, skew->wants_heat));
    if (stats.maps > 0 && skew->wants_keys)
        note(skew, hot_keys_find(&stats, causes.logged, causes.schema, &keys));
    if (stats.maps > 0)
        note(skew, skew->visit(skew->context, &stats, &causes));
    for (size_t i = 0; i < stats.index_count; i++)
        block_forget(stats.indexes[i].file);
    hot_keys_free(&keys);
    shuffle_stats_free(&stats);
    skew->measured++;
}

static void notice_app(struct skew *skew, const char *id)
{
    skew->has_several_apps |= skew->logged_app[0] && strncmp(skew->logged_app, id, NAME_MAX) != 0;
    snprintf(skew->logged_app, sizeof skew->logged_app, "%s", id);
}

/* All shuffles help to tell the log from that of another run, also those that are not shown. */
static void measure_app(struct skew *skew, size_t first, size_t end)
{
    struct history history = {0};
    if (causes_have_source(&skew->indexes.all[first], skew->logs))
        note(skew, causes_read_history(&skew->indexes, first, skew->logs, skew->shuffle, false,
                                       &history));
    if (history.app_id && !skew->indexes.all[first].has_app)
        notice_app(skew, history.app_id);
    for (size_t number = 0; first < end; number++) {
        struct shuffle_stats stats = {.indexes = skew->indexes.all + first,
                                      .index_count = map_indexes_in_shuffle(&skew->indexes, first)};
        struct causes causes = {.history = NULL};
        if (number < history.shuffle_count)
            causes = (struct causes){&history, .logged = &history.shuffles[number]};
        if (is_wanted(skew, first))
            measure_shuffle(skew, stats, causes);
        first += stats.index_count;
    }
    arena_free(&history.arena);
}

int skew_measure(struct skew *skew)
{
    for (size_t first = 0, end; first < skew->indexes.count; first = end) {
        end = first + map_indexes_in_app(&skew->indexes, first);
        if (count_wanted(skew, first, end) > 0)
            measure_app(skew, first, end);
    }
    return skew->error;
}
