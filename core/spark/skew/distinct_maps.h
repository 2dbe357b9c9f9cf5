/* Which maps of one shuffle hold each of its rows once, by the rules that skew counts by. */
#ifndef BLOCKFS_SPARK_SKEW_DISTINCT_MAPS_H
#define BLOCKFS_SPARK_SKEW_DISTINCT_MAPS_H

#include "spark/events/log_files.h"
#include "spark/rows/series.h"

/*
 * As series_find() and series_drop_bare_indexes(), without the maps that the logs, which may
 * be NULL, show to have been computed again. Returns 1 if a map that is left seems to have run
 * twice: that is raised as an error, but it may be a healthy twin, so the series can be used.
 */
int distinct_maps_select(struct series *series, const struct block_scan *scan,
                         struct event_logs *logs);

#endif
