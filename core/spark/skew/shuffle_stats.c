#include "spark/skew/shuffle_stats.h"

#include "base/builder.h"
#include "base/error.h"
#include "base/progress.h"
#include "spark/formats/index.h"
#include "spark/rows/series.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <xxhash.h>

/* What is no more than a few rows. The partial results of a global count are one for each map. */
enum {
    FEW_ROWS = 256,
    FEW_ROWS_PER_MAP = 10,
    ASSUMED_ROW_SIZE = 32,    /* as stored, where the rows cannot be counted */
    LARGE_SEGMENT = 64 << 10, /* it is much work, however few its rows */
};

static int compare_bytes(const void *a, const void *b)
{
    return ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

/*
 * All maps of a shuffle have the same number of reducers, but an index that is cut short between
 * two offsets looks like a sound one with fewer. So the number that most indexes give decides, and
 * in a tie the larger one.
 */
static int count_reducers(struct shuffle_stats *stats)
{
    uint64_t *votes = calloc(stats->index_count, sizeof *votes);
    if (!votes)
        return -ENOMEM;
    size_t count = 0;
    for (size_t i = 0; i < stats->index_count; i++) {
        uint64_t size = stats->indexes[i].size;
        uint64_t reducers = index_part_count(size);
        if (size % sizeof(uint64_t) == 0 && reducers > 0 && reducers <= INDEX_MAX_PARTS)
            votes[count++] = reducers;
    }
    qsort(votes, count, sizeof *votes, compare_bytes);
    for (size_t i = 0, run = 0, longest = 0; i < count; i++) {
        run = i > 0 && votes[i] == votes[i - 1] ? run + 1 : 1;
        longest = MAX(longest, run);
        if (run == longest)
            stats->reducers = (size_t)votes[i];
    }
    free(votes);
    return 0;
}

/* Returns NULL, or the reason why the index cannot be used. That is "" if the file has gone. */
static const char *read_map(const struct shuffle_stats *stats, size_t i,
                            struct index_offsets *offsets)
{
    const char *problem;
    int result = block_estimate_offsets(stats->indexes[i].file, offsets, &problem);
    if (result < 0)
        return problem ? problem : result == -ENOENT ? "" : strerror(-result);
    if ((problem = index_fault(offsets)))
        return problem;
    if (offsets->count != stats->reducers + 1)
        return "its number of reducers differs from that of the shuffle's other maps";
    if (offsets->values[stats->reducers] > INT64_MAX / stats->index_count)
        return "its offsets are larger than any disk";
    stats->indexes[i].precision = (enum precision)result;
    if (result == SIZES_AVERAGED && stats->weights)
        size_sample_apply(stats, offsets->values);
    return NULL;
}

/* Returns whether the index can be used. If it is damaged, this raises and sets `*error`. */
static bool read_usable_map(const struct shuffle_stats *stats, size_t i,
                            struct index_offsets *offsets, int *error)
{
    const char *flaw = read_map(stats, i, offsets);
    if (flaw && flaw[0])
        *error = error_explain(-EIO, "%s is left out: %s", stats->indexes[i].file->path, flaw);
    return !flaw;
}

static bool has_same_map(const struct shuffle_stats *stats, size_t i, size_t other)
{
    return other < stats->index_count && stats->indexes[i].map == stats->indexes[other].map;
}

/*
 * Within an application an id names one map, so further indexes with that id are copies. The newest
 * one that can be used stays.
 */
static int drop_copies(struct shuffle_stats *stats, struct index_offsets *offsets)
{
    int error = 0;
    size_t kept = 0;
    for (size_t i = 0; i < stats->index_count; i++) {
        bool is_counted = kept > 0 && has_same_map(stats, i, kept - 1);
        bool has_copy = is_counted || has_same_map(stats, i, i + 1);
        if (has_copy && !read_usable_map(stats, i, offsets, &error))
            continue;
        if (is_counted)
            stats->copies++;
        else
            stats->indexes[kept++] = stats->indexes[i];
    }
    stats->index_count = kept;
    return error;
}

static int compare_digests(const void *first, const void *second)
{
    const struct map_digest *a = first;
    const struct map_digest *b = second;
    return a->digest != b->digest ? ORDER(a->digest, b->digest) : ORDER(a->map, b->map);
}

static int compare_sets(const void *first, const void *second)
{
    const struct map_digest *a = first;
    const struct map_digest *b = second;
    return a->first_alike != b->first_alike ? ORDER(a->first_alike, b->first_alike)
                                            : ORDER(a->map, b->map);
}

/* Cuts the digests of all maps that have bytes down to those that occur more than once. */
static void find_repeats(struct shuffle_stats *stats)
{
    struct map_digest *all = stats->identical;
    size_t kept = 0;
    qsort(all, stats->identical_count, sizeof *all, compare_digests);
    for (size_t i = 0; i < stats->identical_count; i++) {
        bool follows = kept > 0 && all[kept - 1].digest == all[i].digest;
        bool leads = i + 1 < stats->identical_count && all[i + 1].digest == all[i].digest;
        all[i].first_alike = follows ? all[kept - 1].first_alike : all[i].map;
        if (follows || leads)
            all[kept++] = all[i];
    }
    qsort(all, kept, sizeof *all, compare_sets);
    stats->identical_count = kept;
}

static void add_heat(struct shuffle_stats *stats, size_t i, const uint64_t *offsets)
{
    uint64_t *row = stats->heat + i * stats->heat_rows / stats->index_count * stats->heat_columns;
    for (size_t column = 0, reducer = 0; column < stats->heat_columns; column++)
        for (; reducer < (column + 1) * stats->reducers / stats->heat_columns; reducer++)
            row[column] = MAX(row[column], offsets[reducer + 1] - offsets[reducer]);
}

static int add_maps(struct shuffle_stats *stats, struct index_offsets *offsets)
{
    int error = 0;
    for (size_t i = 0; i < stats->index_count; i++) {
        progress_show("Reading shuffle %d: %zu of %zu maps", stats->indexes->shuffle, i,
                      stats->index_count);
        stats->indexes[i].is_left_out = !read_usable_map(stats, i, offsets, &error);
        if (stats->indexes[i].is_left_out)
            continue;
        for (size_t reducer = 0; reducer < stats->reducers; reducer++)
            stats->reducer_bytes[reducer] +=
                offsets->values[reducer + 1] - offsets->values[reducer];
        if (stats->heat)
            add_heat(stats, i, offsets->values);
        stats->precision = MAX(stats->precision, stats->indexes[i].precision);
        if (offsets->values[stats->reducers] > 0 && stats->indexes[i].precision == SIZES_EXACT)
            stats->identical[stats->identical_count++] = (struct map_digest){
                .digest = XXH3_64bits(offsets->values, offsets->count * sizeof *offsets->values),
                .map = stats->indexes[i].map};
        stats->maps++;
    }
    progress_clear();
    return error;
}

/* The median of `count` sorted values, as if the one at `without` were not among them. */
static double median_without(const uint64_t *sorted, size_t count, size_t without)
{
    size_t left = count - (without < count);
    size_t low = (left - 1) / 2;
    size_t high = left / 2;
    return ((double)sorted[low + (low >= without)] + (double)sorted[high + (high >= without)]) / 2;
}

static bool is_above_median(const struct shuffle_stats *stats, const uint64_t *sorted,
                            uint64_t bytes, double factor)
{
    size_t count = stats->reducers - stats->empty_count;
    if (bytes == 0 || count == 1)
        return false;
    const uint64_t *own = bsearch(&bytes, sorted, count, sizeof *sorted, compare_bytes);
    return (double)bytes > factor * median_without(sorted, count, (size_t)(own - sorted));
}

static bool is_above_fair_share(const struct shuffle_stats *stats, uint64_t bytes, double factor)
{
    return bytes > 0 && (bytes == stats->total ||
                         (double)bytes * (double)stats->reducers > factor * (double)stats->total);
}

/* `sorted` has room for all reducers. */
static void find_hot(struct shuffle_stats *stats, double factor, uint64_t *sorted)
{
    size_t count = 0;
    for (size_t reducer = 0; reducer < stats->reducers; reducer++) {
        stats->total += stats->reducer_bytes[reducer];
        if (stats->reducer_bytes[reducer] > 0)
            sorted[count++] = stats->reducer_bytes[reducer];
    }
    qsort(sorted, count, sizeof *sorted, compare_bytes);
    stats->empty_count = stats->reducers - count;
    stats->max = count > 0 ? sorted[count - 1] : 0;
    stats->median = count > 0 ? median_without(sorted, count, count) : 0;
    for (size_t reducer = 0; reducer < stats->reducers; reducer++) {
        uint64_t bytes = stats->reducer_bytes[reducer];
        bool stands_out = is_above_median(stats, sorted, bytes, factor);
        if (stands_out || is_above_fair_share(stats, bytes, factor))
            stats->hot[stats->hot_count++] =
                (struct hot_reducer){reducer, bytes, .is_above_median = stands_out};
    }
}

static void rank_map(struct top_map top_maps[TOP_MAPS], struct top_map candidate)
{
    for (int rank = TOP_MAPS - 1; rank >= 0 && candidate.bytes > top_maps[rank].bytes; rank--) {
        if (rank + 1 < TOP_MAPS)
            top_maps[rank + 1] = top_maps[rank];
        top_maps[rank] = candidate;
    }
}

/*
 * Finds the maps that send most to each hot reducer. It reads the indexes a second time, since
 * keeping them would take memory for maps times reducers.
 */
static void find_top_maps(struct shuffle_stats *stats, struct index_offsets *offsets)
{
    for (size_t i = 0; stats->hot_count > 0 && i < stats->index_count; i++) {
        if (read_map(stats, i, offsets))
            continue;
        for (struct hot_reducer *hot = stats->hot; hot < stats->hot + stats->hot_count; hot++) {
            const uint64_t *segment = offsets->values + hot->reducer;
            hot->feeding_maps += segment[1] > segment[0];
            rank_map(hot->top_maps, (struct top_map){&stats->indexes[i], segment[1] - segment[0]});
        }
    }
}

/* Judges by its largest segment. Equal rows compress to almost nothing, so they are counted. */
static bool has_many_rows(const struct hot_reducer *hot, bool may_fetch, struct block_rows *reader)
{
    const struct top_map *largest = hot->top_maps;
    if (largest->bytes == 0 || largest->bytes >= LARGE_SEGMENT)
        return largest->bytes > 0;
    struct row_block segment = map_index_segment(largest->index, (uint32_t)hot->reducer);
    bool may_read = may_fetch || !block_transfers(largest->index->file);
    uint64_t rows = may_read ? glance_at(reader, segment).rows : 0;
    rows = rows > 0 ? rows : largest->bytes / ASSUMED_ROW_SIZE;
    double segments = (double)hot->bytes / (double)largest->bytes;
    return rows > FEW_ROWS_PER_MAP && (double)rows * segments > FEW_ROWS;
}

static void drop_harmless(struct shuffle_stats *stats)
{
    struct block_rows reader = {.decoder = NULL};
    size_t kept = 0;
    for (const struct hot_reducer *hot = stats->hot; hot < stats->hot + stats->hot_count; hot++)
        if (hot->is_above_median || has_many_rows(hot, stats->may_fetch, &reader))
            stats->hot[kept++] = *hot;
    stats->hot_count = kept;
    block_rows_free(&reader);
    /* The stats may be held until all shuffles are measured. */
    struct hot_reducer *smaller = reallocarray(stats->hot, kept + 1, sizeof *smaller);
    stats->hot = smaller ? smaller : stats->hot;
}

static void find_hottest(struct shuffle_stats *stats)
{
    const struct hot_reducer **top = stats->hottest;
    for (const struct hot_reducer *hot = stats->hot; hot < stats->hot + stats->hot_count; hot++) {
        for (int rank = TOP_REDUCERS - 1;
             rank >= 0 && (!top[rank] || hot->bytes > top[rank]->bytes); rank--) {
            if (rank + 1 < TOP_REDUCERS)
                top[rank + 1] = top[rank];
            top[rank] = hot;
        }
    }
}

static int measure_maps(struct shuffle_stats *stats, double factor, bool wants_heat,
                        struct index_offsets *offsets)
{
    stats->heat_rows = MIN(stats->index_count, HEAT_ROWS);
    stats->heat_columns = MIN(stats->reducers, HEAT_COLUMNS);
    stats->reducer_bytes = calloc(stats->reducers + 1, sizeof *stats->reducer_bytes);
    stats->identical = calloc(stats->index_count, sizeof *stats->identical);
    if (wants_heat)
        stats->heat = calloc(stats->heat_rows * stats->heat_columns + 1, sizeof *stats->heat);
    stats->hot = calloc(stats->reducers + 1, sizeof *stats->hot);
    uint64_t *sorted = calloc(stats->reducers + 1, sizeof *sorted);
    if (!stats->reducer_bytes || !stats->identical || (wants_heat && !stats->heat) || !stats->hot ||
        !sorted) {
        free(sorted);
        return error_explain(-ENOMEM, "out of memory");
    }

    int error = add_maps(stats, offsets);
    for (size_t i = 0; wants_heat && i < stats->heat_rows * stats->heat_columns; i++)
        stats->heat_max = MAX(stats->heat_max, stats->heat[i]);
    find_repeats(stats);
    find_hot(stats, factor, sorted);
    free(sorted);
    find_top_maps(stats, offsets);
    drop_harmless(stats);
    find_hottest(stats);
    stats->may_repeat_maps =
        !stats->has_distinct_maps && reruns_are_possible(stats->indexes, stats->index_count);
    if (!error && stats->may_repeat_maps)
        error = reruns_rule_out(stats->indexes, stats->index_count, false);
    return error;
}

int shuffle_stats_measure(struct shuffle_stats *stats, double factor, bool wants_heat)
{
    if (count_reducers(stats) < 0)
        return error_explain(-ENOMEM, "out of memory");
    struct index_offsets offsets = {.values = NULL};
    int error = drop_copies(stats, &offsets);
    int sample_error = stats->may_fetch && stats->index_count > 0 ? size_sample_take(stats) : 0;
    error = error ? error : sample_error;
    int maps_error = stats->index_count > 0 ? measure_maps(stats, factor, wants_heat, &offsets) : 0;
    free(offsets.values);
    return maps_error < 0 ? maps_error : error;
}

void shuffle_stats_free(struct shuffle_stats *stats)
{
    free(stats->reducer_bytes);
    free(stats->identical);
    free(stats->hot);
    free(stats->weights);
    free(stats->heat);
}

size_t shuffle_stats_peak(const struct shuffle_stats *stats, size_t first, size_t end)
{
    size_t peak = first;
    for (size_t next = first; next < end; next++)
        peak = stats->reducer_bytes[next] > stats->reducer_bytes[peak] ? next : peak;
    return peak;
}

bool shuffle_stats_has_hot(const struct shuffle_stats *stats, size_t first, size_t end)
{
    for (size_t i = 0; i < stats->hot_count && stats->hot[i].reducer < end; i++)
        if (stats->hot[i].reducer >= first)
            return true;
    return false;
}
