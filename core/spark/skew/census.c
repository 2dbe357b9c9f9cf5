#include "spark/skew/census.h"

#include "base/error.h"

#include <errno.h>
#include <stdlib.h>

static void select_maps(struct series *shuffle, const struct shuffle_stats *stats,
                        struct map_output *maps)
{
    uint32_t reducers = (uint32_t)stats->reducers;
    *shuffle = (struct series){stats->indexes->shuffle, 0, reducers, reducers, .maps = maps};
    for (const struct map_index *index = stats->indexes;
         index < stats->indexes + stats->index_count; index++)
        if (!index->is_left_out)
            maps[shuffle->map_count++] = (struct map_output){index->set, index->map};
    series_drop_bare_indexes(shuffle);
}

int census_start(struct hot_keys *keys, const struct shuffle_stats *stats)
{
    struct key_census *census = arena_array(&keys->arena, 1, sizeof *census);
    if (!census)
        return error_explain(-ENOMEM, "out of memory");
    struct map_output *maps = arena_array(&census->arena, stats->index_count, sizeof *maps);
    struct census_entry *entries = arena_array(&census->arena, stats->reducers, sizeof *entries);
    if (census->arena.has_failed) {
        arena_free(&census->arena);
        return error_explain(-ENOMEM, "out of memory");
    }
    select_maps(&census->shuffle, stats, maps);
    census->entries = entries;
    keys->maps_without_data = census->shuffle.without_data;
    keys->census = census;
    return 0;
}

void census_forget(struct hot_keys *keys)
{
    struct key_census *census = keys->census;
    for (uint32_t i = 0; census && i < census->shuffle.reducers; i++)
        census->entries[i] = (struct census_entry){.counted = NULL};
    keys->count = 0;
}

struct series census_reducer(const struct key_census *census, uint32_t reducer)
{
    struct series series = census->shuffle;
    series.first = reducer;
    series.end = reducer + 1;
    return series;
}

static bool can_count(const struct hot_keys *keys, uint32_t reducer)
{
    return keys->basis != KEY_UNKNOWN && reducer < keys->census->shuffle.reducers;
}

static bool has_null_part(const char *values, size_t parts)
{
    for (; parts-- > 0; values += strlen(values) + 1)
        if (strcmp(values, "null") == 0)
            return true;
    return false;
}

static int count_reducer(struct hot_keys *keys, uint32_t reducer)
{
    struct key_census *census = keys->census;
    struct reducer_keys *counted = arena_array(&census->arena, 1, sizeof *counted);
    if (!counted)
        return error_explain(-ENOMEM, "out of memory");
    struct series series = census_reducer(census, reducer);
    int error = tally_keys(&(struct tally){&census->reader, &series, census->misfits},
                           &census->arena, counted);
    if (error)
        return error == -EDOM ? -ENODATA : error;
    if (keys->basis == KEY_NEEDLESS)
        counted->count = counted->distinct = 0;
    /* To an RDD's join, None is a key like any other. */
    for (size_t i = 0; keys->basis != KEY_OF_RECORD && i < counted->count; i++)
        counted->all[i].has_null = has_null_part(counted->all[i].values, keys->key.count);
    census->entries[reducer].counted = counted;
    return 0;
}

int hot_keys_of_reducer(struct hot_keys *keys, uint32_t reducer,
                        const struct reducer_keys **counted)
{
    if (!can_count(keys, reducer))
        return -ENODATA;
    const struct census_entry *entry = &keys->census->entries[reducer];
    int error = entry->counted ? 0 : count_reducer(keys, reducer);
    *counted = entry->counted;
    return error;
}

/* Both lists are in order, so merge them from their ends. */
static int merge_into_all(struct hot_keys *keys, const struct reducer_keys *counted)
{
    struct hot_key *all = reallocarray(keys->all, keys->count + counted->count, sizeof *all);
    if (!all)
        return error_explain(-ENOMEM, "out of memory");
    for (size_t old = keys->count, left = counted->count; left > 0;) {
        struct hot_key *last = &all[old + left - 1];
        bool is_old = old > 0 && hot_key_compare(&all[old - 1], &counted->all[left - 1]) > 0;
        *last = is_old ? all[--old] : counted->all[--left];
    }
    keys->all = all;
    keys->count += counted->count;
    return 0;
}

int hot_keys_list_reducer(struct hot_keys *keys, uint32_t reducer)
{
    const struct reducer_keys *counted;
    int error = hot_keys_of_reducer(keys, reducer, &counted);
    if (error || counted->count == 0 || keys->census->entries[reducer].is_listed)
        return error;
    keys->census->entries[reducer].is_listed = true;
    return merge_into_all(keys, counted);
}

/* Returns false unless the keys that are counted already settle it. */
static bool match_counted(const struct reducer_keys *ours, const struct reducer_keys *theirs,
                          uint64_t *rows)
{
    uint64_t unlisted = ours->rows;
    for (size_t i = 0; i < ours->count; i++)
        unlisted -= ours->all[i].rows;
    for (size_t i = 0; i < theirs->count; i++) {
        const struct hot_key *match = reducer_keys_find(ours, theirs->all[i].fingerprint);
        if (!match && unlisted > 0)
            return false;
        rows[i] = match ? match->rows : 0;
    }
    return true;
}

int hot_keys_match(struct hot_keys *keys, const struct hot_keys *other,
                   const struct reducer_keys *theirs, uint64_t *rows)
{
    const struct key_census *census = keys->census;
    if ((keys->basis != KEY_BY_VALUE && keys->basis != KEY_OF_RECORD) ||
        other->basis != keys->basis || other->key.count != keys->key.count ||
        other->census->shuffle.reducers != census->shuffle.reducers)
        return -ENODATA;
    const struct reducer_keys *ours = census->entries[theirs->reducer].counted;
    if (theirs->count == 0 || (ours && match_counted(ours, theirs, rows)))
        return 0;
    struct series series = census_reducer(census, theirs->reducer);
    int error = tally_wanted(&(struct tally){&census->reader, &series, NULL}, theirs, rows);
    return error == -EDOM ? -ENODATA : error;
}

const char *hot_keys_copy_values(struct hot_keys *keys, const char *values)
{
    size_t size = 0;
    for (size_t part = 0; part < keys->key.count; part++)
        size += strlen(values + size) + 1;
    return arena_copy(&keys->arena, values, size);
}

/* Without memory for the copies, the counts stay until hot_keys_free(). */
void hot_keys_close(struct hot_keys *keys)
{
    for (size_t i = 0; i < keys->count; i++) {
        const char *values = hot_keys_copy_values(keys, keys->all[i].values);
        if (!values)
            return;
        keys->all[i].values = values;
    }
    if (keys->census)
        arena_free(&keys->census->arena);
    keys->census = NULL;
}
