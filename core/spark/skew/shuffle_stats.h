/* How one shuffle's bytes spread over its maps and reducers, from index files alone. */
#pragma once

#include "spark/skew/map_indexes.h"

enum {
    TOP_MAPS = 5,
    TOP_REDUCERS = 10,
    HEAT_ROWS = 64,
    HEAT_COLUMNS = 200
};

/* Maps whose indexes are the same have one digest. */
struct map_digest {
    uint64_t digest;
    int64_t map;
    int64_t first_alike; /* the lowest map with this digest */
};

struct top_map {
    const struct map_index *index;
    uint64_t bytes;
};

struct hot_reducer {
    size_t reducer;
    uint64_t bytes;
    bool is_above_median;
    size_t feeding_maps;               /* that send it anything */
    struct top_map top_maps[TOP_MAPS]; /* the largest first; unused entries have zero bytes */
};

struct shuffle_stats {
    struct map_index *indexes; /* borrowed, in the order of their maps, and the newest first */
    size_t index_count;
    size_t maps;     /* those whose index could be used */
    size_t copies;   /* further indexes of those maps, which are not counted */
    size_t replaced; /* maps that causes_drop_replaced() took out */

    bool may_repeat_maps;         /* the ids leave room for a map that Spark computed again */
    bool has_distinct_maps;       /* the caller may set this first, if an event log shows it */
    struct map_digest *identical; /* maps with equal indexes, grouped together */
    size_t identical_count;

    bool may_fetch;           /* the caller sets this first, to allow transfers */
    enum precision precision; /* the worst of any map */
    size_t sampled_maps;      /* that were fetched, because the rest have only averages */
    float *weights;           /* what those show of each reducer, with 1 for the average; or NULL */

    size_t reducers;
    uint64_t *reducer_bytes;
    uint64_t total;
    uint64_t max;
    double median; /* of the reducers that are not empty */
    size_t empty_count;
    struct hot_reducer *hot; /* in the order of their numbers */
    size_t hot_count;
    const struct hot_reducer *hottest[TOP_REDUCERS]; /* the largest first; the rest are NULL */

    /*
     * The heat map. Each cell stands for a group of maps and a group of reducers. It holds their
     * largest segment and not their sum, so that one large segment still stands out.
     */
    uint64_t *heat; /* NULL unless it was asked for */
    size_t heat_rows;
    size_t heat_columns;
    uint64_t heat_max;
};

/*
 * Set `indexes` and `index_count` first, and zero the rest. This fills in the rest, and
 * cuts the indexes down to one for each map. A reducer is hot if it has more than `factor` times
 * the median of the other non-empty ones. With more than a few rows, it is also hot above `factor`
 * times a fair share of all reducers, or as the only non-empty one.
 *
 * A damaged index is raised as an error, and left out. The result is then -EIO, but the figures
 * hold for the other maps. Fails with -ENOMEM too, and as reruns_rule_out() does. Free the stats
 * whatever the result.
 */
int shuffle_stats_measure(struct shuffle_stats *stats, double factor, bool wants_heat);
void shuffle_stats_free(struct shuffle_stats *stats);

/*
 * size_sample.c: where a source has only averages, the first fetches a few maps and sets `weights`
 * and `sampled_maps`. It raises a failure. The second spreads a map's averages by those weights.
 */
int size_sample_take(struct shuffle_stats *stats);
void size_sample_apply(const struct shuffle_stats *stats, uint64_t *offsets);

/* Of the reducers [first, end): the largest, and whether any is hot. */
size_t shuffle_stats_peak(const struct shuffle_stats *stats, size_t first, size_t end);
bool shuffle_stats_has_hot(const struct shuffle_stats *stats, size_t first, size_t end);

/*
 * Signs, in the files alone, of a map that Spark computed again. It gets a new id, and no file says
 * which map it replaces. But it writes the same rows as before, and the task that failed to fetch
 * the old one took an id between the two, and wrote no map.
 *
 * Neither sign counts by itself. Healthy maps can be identical, and ids are also missing for the
 * maps of other nodes, and for tasks of other stages.
 */

/* Both take one shuffle's indexes in the order of their maps, at least one. */

/* Whether some id between the first map and the last is that of no map, and the source
 * may list a map that was replaced. */
bool reruns_are_possible(const struct map_index *indexes, size_t count);

/*
 * Raises -ENOTUNIQ where both signs meet, or -ENOMEM. With `notes_twins`, it otherwise notes two
 * maps with the same rows across a gap, even if healthy maps could be that way.
 */
int reruns_rule_out(const struct map_index *indexes, size_t count, bool notes_twins);
