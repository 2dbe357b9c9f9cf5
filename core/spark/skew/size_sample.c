/*
 * Above 2,000 reducers the driver knows only which of a map's segments are empty or huge, and the
 * average of the rest. That hides most skew, and only fetching a whole map tells its sizes.
 *
 * So a few maps are fetched, and each reducer gets a weight: the median of its segments, each
 * against its map's average. A mean would blame all maps for what only one of the sample does.
 */
#include "spark/skew/shuffle_stats.h"

#include "base/cores.h"
#include "base/error.h"
#include "spark/rows/series.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    LEAST_MAPS = 3, /* for a median */
    MOST_MAPS = 16,
    ENOUGH_BYTES = 256 << 20
};

struct sampled_map {
    const struct map_index *index;
    struct index_offsets offsets;
    double average; /* of the segments that have bytes; zero if the map could not be fetched */
    int error;
};

struct size_sample {
    struct sampled_map maps[MOST_MAPS];
    size_t count;
    atomic_size_t next;
};

/* Returns the size of a map that has only averages, and otherwise zero. */
static uint64_t averaged_size(const struct shuffle_stats *stats, const struct map_index *index,
                              struct index_offsets *offsets)
{
    const char *damage;
    bool is_averaged = block_transfers(index->file) &&
                       block_estimate_offsets(index->file, offsets, &damage) == SIZES_AVERAGED &&
                       offsets->count == stats->reducers + 1;
    return is_averaged ? offsets->values[stats->reducers] : 0;
}

static void choose_maps(const struct shuffle_stats *stats, struct size_sample *sample)
{
    struct index_offsets offsets = {.values = NULL};
    uint64_t step = spreading_step(stats->index_count);
    uint64_t bytes = 0;
    for (size_t i = 0; i < stats->index_count && sample->count < MOST_MAPS &&
                       (sample->count < LEAST_MAPS || bytes < ENOUGH_BYTES);
         i++) {
        const struct map_index *index = &stats->indexes[i * step % stats->index_count];
        uint64_t size = averaged_size(stats, index, &offsets);
        if (size > 0)
            sample->maps[sample->count++].index = index;
        bytes += size;
    }
    free(offsets.values);
}

static double average_of(const struct index_offsets *offsets)
{
    size_t segments = 0;
    for (size_t i = 1; i < offsets->count; i++)
        segments += offsets->values[i] > offsets->values[i - 1];
    return segments > 0 ? (double)offsets->values[offsets->count - 1] / (double)segments : 0;
}

static void fetch_maps(void *context, size_t thread)
{
    (void)thread;
    struct size_sample *sample = context;
    for (size_t i; (i = sample->next++) < sample->count;) {
        struct sampled_map *map = &sample->maps[i];
        const char *damage;
        map->error = block_read_offsets(map->index->file, &map->offsets, &damage);
        map->average = map->error ? 0 : average_of(&map->offsets);
    }
}

static int compare_shares(const void *a, const void *b)
{
    return ORDER(*(const double *)a, *(const double *)b);
}

static float weight_of(const struct size_sample *sample, size_t reducer)
{
    double shares[MOST_MAPS];
    size_t count = 0;
    for (const struct sampled_map *map = sample->maps; map < sample->maps + sample->count; map++) {
        const uint64_t *offsets = map->offsets.values;
        if (map->average > 0 && offsets[reducer + 1] > offsets[reducer])
            shares[count++] = (double)(offsets[reducer + 1] - offsets[reducer]) / map->average;
    }
    qsort(shares, count, sizeof *shares, compare_shares);
    return count < LEAST_MAPS ? 1 : (float)shares[(count - 1) / 2];
}

static int explain(struct sampled_map *map)
{
    const char *cause = block_failure(map->index->file, &map->error);
    return error_explain(map->error, "cannot learn the sizes in %s: %s", map->index->file->path,
                         cause ? cause : strerror(-map->error));
}

int size_sample_take(struct shuffle_stats *stats)
{
    struct size_sample sample = {.count = 0};
    choose_maps(stats, &sample);
    if (sample.count == 0)
        return 0;
    if (!(stats->weights = calloc(stats->reducers, sizeof *stats->weights)))
        return error_explain(-ENOMEM, "out of memory");
    run_on_threads(block_transfers(sample.maps->index->file), fetch_maps, &sample);
    for (size_t reducer = 0; reducer < stats->reducers; reducer++)
        stats->weights[reducer] = weight_of(&sample, reducer);
    int error = 0;
    for (struct sampled_map *map = sample.maps; map < sample.maps + sample.count; map++) {
        stats->sampled_maps += !map->error;
        error = error || !map->error ? error : explain(map);
        free(map->offsets.values);
    }
    return error;
}

/* The average is the smallest size but zero. The map's total stays as it is. */
void size_sample_apply(const struct shuffle_stats *stats, uint64_t *offsets)
{
    uint64_t average = UINT64_MAX;
    for (size_t i = 0; i < stats->reducers; i++)
        if (offsets[i + 1] > offsets[i])
            average = MIN(average, offsets[i + 1] - offsets[i]);
    double bytes = 0;
    double weights = 0;
    for (size_t i = 0; i < stats->reducers; i++) {
        if (offsets[i + 1] - offsets[i] == average) {
            bytes += (double)average;
            weights += stats->weights[i];
        }
    }
    for (uint64_t i = 0, start = 0; i < stats->reducers; i++) {
        uint64_t size = offsets[i + 1] - start;
        start = offsets[i + 1];
        if (size == average)
            size = (uint64_t)MAX((bytes * stats->weights[i] / weights) + 0.5, 1);
        offsets[i + 1] = offsets[i] + size;
    }
}
