/* Which maps of one shuffle hold each of its rows once, by the rules that skew counts by. */
#ifndef BLOCKFS_SPARK_SKEW_DISTINCT_MAPS_H
#define BLOCKFS_SPARK_SKEW_DISTINCT_MAPS_H

#include "spark/skew/causes.h"

/* Set `shuffle`, and zero the rest. It borrows from a scan. */
struct distinct_maps {
    int32_t shuffle;
    int64_t *replaced; /* the ids, in order, of the maps that the log shows to have run again */
    size_t replaced_count;

    struct map_indexes indexes;
    struct shuffle_stats rest; /* the other maps; it is not measured */
};

/* `logs` may be NULL. A failure has been reported. Free the maps whatever the result. */
int distinct_maps_find(struct distinct_maps *maps, const struct block_scan *scan,
                       struct event_logs *logs);

/* As reruns_rule_out() and then reruns_mention_twins(), unless the log has settled it. */
int distinct_maps_confirm(const struct distinct_maps *maps);

void distinct_maps_free(struct distinct_maps *maps);

#endif
