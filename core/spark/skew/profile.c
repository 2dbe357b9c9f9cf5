#include "spark/skew/profile.h"

#include "base/error.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    LARGEST_SUSPECTS = 4,
    SUSPECT_PERCENT = 120,  /* of the median reducer */
    CHEAP_BYTES = 32 << 20, /* as stored: what may be read from a disk without any suspicion */
    CHEAP_SEGMENTS = 4096,
    REMOTE_SAMPLE = 32, /* of a running application, one part in this many */
};

bool profile_is_remote(const struct profile *profile)
{
    return block_transfers(profile->stats->indexes->file) > 0;
}

size_t highest_scores(const uint64_t *scores, size_t reducers, size_t *highest, size_t count)
{
    size_t found = 0;
    for (size_t reducer = 0; reducer < reducers; reducer++) {
        size_t rank = found;
        for (; rank > 0 && scores[highest[rank - 1]] < scores[reducer]; rank--)
            if (rank < count)
                highest[rank] = highest[rank - 1];
        if (rank < count && scores[reducer] > 0) {
            highest[rank] = reducer;
            found = MIN(found + 1, count);
        }
    }
    return found;
}

/* The plan says "rangepartitioning(day ASC NULLS FIRST, 200)". */
static size_t planned_reducers(const struct profile *profile)
{
    const struct exchange *exchange = &profile->logged->exchange;
    const char *comma =
        exchange->method == EXCHANGE_RANGE ? strrchr(exchange->partitioning, ',') : NULL;
    return MAX(profile->stats->reducers, comma ? strtoul(comma + 1, NULL, 10) : 0);
}

/* The largest reducer that is not above the median. */
static size_t find_middle(const struct shuffle_stats *stats)
{
    size_t middle = 0;
    uint64_t most = 0;
    for (size_t reducer = 0; reducer < stats->reducers; reducer++) {
        uint64_t bytes = stats->reducer_bytes[reducer];
        if (bytes > most && (double)bytes <= stats->median) {
            middle = reducer;
            most = bytes;
        }
    }
    return middle;
}

int profile_start(struct profile *profile)
{
    const struct shuffle_stats *stats = profile->stats;
    profile->planned = planned_reducers(profile);
    profile->busy = stats->reducers - stats->empty_count;
    profile->largest = shuffle_stats_peak(stats, 0, stats->reducers);
    profile->middle = find_middle(stats);
    size_t seen = MAX(stats->maps - profile->keys->maps_without_data, 1);
    profile->all_to_seen =
        MAX((double)profile->logged->all_maps, (double)stats->maps) / (double)seen;
    profile->counted = calloc(stats->reducers + 1, sizeof(const struct reducer_keys *));
    return profile->counted ? 0 : error_explain(-ENOMEM, "out of memory");
}

void profile_free(struct profile *profile)
{
    free((void *)profile->counted);
}

/* A reducer that was not counted is taken to be like the typical one, but for its size. */
static void add_up(struct profile *profile)
{
    const uint64_t *stored = profile->stats->reducer_bytes;
    const struct reducer_keys *typical = profile->counted[profile->middle];
    profile->typical = typical && typical->rows > 0 ? typical : NULL;
    profile->rows = profile->bytes = profile->distinct = 0;
    for (size_t reducer = 0; profile->typical && reducer < profile->stats->reducers; reducer++) {
        const struct reducer_keys *own = profile->counted[reducer];
        const struct reducer_keys *like = own ? own : typical;
        double scale = own ? 1 : (double)stored[reducer] / (double)stored[profile->middle];
        profile->rows += scale * (double)like->rows;
        profile->bytes += scale * (double)like->bytes;
        profile->distinct += scale * (double)like->distinct;
    }
}

static int count(struct profile *profile, size_t reducer)
{
    const struct reducer_keys *counted = NULL;
    int error = hot_keys_of_reducer(profile->keys, (uint32_t)reducer, &counted);
    profile->counted[reducer] = error ? NULL : counted;
    return error == -ENODATA ? 0 : error;
}

int profile_count(struct profile *profile, size_t reducer)
{
    int error = count(profile, reducer);
    add_up(profile);
    return error;
}

/* Where half of the reducers are idle, the median is nothing, and any that is busy stands out. */
static int count_largest(struct profile *profile, const uint64_t *sizes, uint64_t median)
{
    size_t largest[LARGEST_SUSPECTS];
    size_t found = highest_scores(sizes, profile->stats->reducers, largest, LARGEST_SUSPECTS);
    double least =
        profile->busy * 2 > profile->planned ? (double)median * SUSPECT_PERCENT / 100 : 0;
    int error = 0;
    for (size_t i = 0; !error && i < found && (double)sizes[largest[i]] > least; i++)
        error = count(profile, largest[i]);
    return error;
}

/* Equal rows compress to almost nothing, so this decompresses as many maps as is cheap. */
static int count_largest_decoded(struct profile *profile)
{
    const struct shuffle_stats *stats = profile->stats;
    size_t maps =
        MIN(CHEAP_BYTES / (stats->total / stats->index_count + 1), CHEAP_SEGMENTS / profile->busy);
    maps = MIN(maps, stats->index_count);
    uint64_t *decoded = calloc(stats->reducers, sizeof *decoded);
    if (!decoded)
        return error_explain(-ENOMEM, "out of memory");
    bool is_rdd = profile->keys->basis == KEY_OF_RECORD;
    struct block_rows rows = {is_rdd ? ROWS_BUT_NO_SECRETS : ROWS_OF_SQL_SHUFFLES,
                              .revisits_files = true};
    uint64_t step = spreading_step(stats->index_count);
    uint64_t total = 0;
    for (size_t i = 0; i < maps; i++) {
        const struct map_index *index = &stats->indexes[i * step % stats->index_count];
        for (uint32_t reducer = 0; !index->is_left_out && reducer < stats->reducers; reducer++) {
            if (stats->reducer_bytes[reducer] > 0 &&
                glance_at(&rows, map_index_segment(index, reducer)).rows > 0) {
                decoded[reducer] += rows.reader.offset;
                total += rows.reader.offset;
            }
        }
    }
    block_rows_free(&rows);
    int error = count_largest(profile, decoded, total / profile->busy);
    free(decoded);
    return error;
}

/*
 * A frequent value takes the place of several ranges, and Spark's sampler makes up for them with
 * tiny ones right after it. That gives it away even if it compresses well.
 */
static int count_before_tiny_range(struct profile *profile)
{
    const uint64_t *stored = profile->stats->reducer_bytes;
    for (size_t next = 1; next < profile->stats->reducers; next++)
        if (stored[next - 1] > 4 * stored[next])
            return count(profile, next - 1);
    return 0;
}

/* A suspect cannot stand for the others, so the one nearest to it in size takes its place. */
static void move_middle_off_suspect(struct profile *profile)
{
    const uint64_t *stored = profile->stats->reducer_bytes;
    uint64_t median = stored[profile->middle];
    uint64_t least = UINT64_MAX;
    for (size_t reducer = 0; reducer < profile->stats->reducers; reducer++) {
        uint64_t distance = MAX(stored[reducer], median) - MIN(stored[reducer], median);
        if (stored[reducer] > 0 && !profile->counted[reducer] && distance < least) {
            profile->middle = reducer;
            least = distance;
        }
    }
}

static int count_compressed_suspects(struct profile *profile)
{
    bool was_counted = profile->counted[profile->middle];
    int error = 0;
    if (profile->logged->exchange.method == EXCHANGE_RANGE)
        error = count_before_tiny_range(profile);
    if (!error && !profile_is_remote(profile) && profile->busy > 1)
        error = count_largest_decoded(profile);
    if (!was_counted && profile->counted[profile->middle])
        move_middle_off_suspect(profile);
    return error;
}

static bool is_worth_a_typical(const struct profile *profile)
{
    const struct shuffle_stats *stats = profile->stats;
    for (size_t reducer = 0; reducer < stats->reducers; reducer++)
        if (profile->counted[reducer])
            return true;
    uint64_t cheap = profile_is_remote(profile) ? 0 : CHEAP_BYTES;
    return stats->reducer_bytes[profile->middle] <= MAX(cheap, stats->total / REMOTE_SAMPLE);
}

int profile_count_suspects(struct profile *profile)
{
    const struct shuffle_stats *stats = profile->stats;
    if (profile->keys->basis == KEY_UNKNOWN || profile->busy == 0)
        return 0;
    int error = count_largest(profile, stats->reducer_bytes, stats->reducer_bytes[profile->middle]);
    for (size_t i = 0; !error && i < stats->hot_count; i++)
        error = count(profile, stats->hot[i].reducer);
    error = error ? error : count_compressed_suspects(profile);
    return !error && is_worth_a_typical(profile) ? profile_count(profile, profile->middle) : error;
}
