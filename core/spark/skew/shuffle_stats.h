/* How one shuffle's bytes spread over its maps and reducers, from index files alone. */
#ifndef BLOCKFS_SPARK_SKEW_SHUFFLE_STATS_H
#define BLOCKFS_SPARK_SKEW_SHUFFLE_STATS_H

#include "spark/skew/map_indexes.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    TOP_MAPS = 5,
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
    int64_t map;
    uint64_t bytes;
};

struct hot_reducer {
    size_t reducer;
    struct top_map top_maps[TOP_MAPS]; /* the largest first; unused entries have zero bytes */
};

struct shuffle_stats {
    const struct reporter *reporter;
    struct map_index *indexes; /* borrowed, in the order of their maps, and the newest first */
    size_t index_count;
    size_t maps;   /* those whose index could be used */
    size_t copies; /* further indexes of those maps, which are not counted */

    /*
     * A map that Spark computes again gets a new id, and no file says which map it replaces. The
     * signs of one are a gap in the ids, where the task that failed to fetch it ran, or two maps
     * with the same index. Neither is proof.
     */
    bool may_repeat_maps;
    bool has_distinct_maps;       /* the caller may set this first, if an event log shows it */
    struct map_digest *identical; /* maps with equal indexes, grouped together */
    size_t identical_count;

    size_t reducers;
    uint64_t *reducer_bytes;
    uint64_t total;
    uint64_t max;
    double median; /* of the reducers that are not empty */
    size_t empty_count;
    struct hot_reducer *hot; /* in the order of their numbers */
    size_t hot_count;

    /*
     * The heat map. Each cell stands for a group of maps and a group of reducers. It holds their
     * largest segment and not their sum, so that one large segment still stands out.
     */
    uint64_t *heat; /* NULL unless it was asked for */
    size_t heat_rows;
    size_t heat_columns;
};

/*
 * Set `reporter`, `indexes` and `index_count` first, and zero the rest. This fills in the rest, and
 * cuts the indexes down to one for each map. A reducer is hot if it has more than `factor` times
 * the median of the others.
 *
 * A damaged index is reported and left out. The result is then -EIO, but the figures hold for the
 * other maps. Fails with -ENOMEM too. Free the stats whatever the result.
 */
int shuffle_stats_measure(struct shuffle_stats *stats, double factor, bool wants_heat);
void shuffle_stats_free(struct shuffle_stats *stats);

#endif
