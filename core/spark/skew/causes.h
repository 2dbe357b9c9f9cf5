/* Matches the maps of an application's shuffles with the tasks in its event log. */
#ifndef BLOCKFS_SPARK_SKEW_CAUSES_H
#define BLOCKFS_SPARK_SKEW_CAUSES_H

#include "spark/events/history.h"
#include "spark/skew/shuffle_stats.h"

/*
 * Reads the log of the application whose first index is at `first`. The history's shuffles are in
 * the order of the indexes. A failure is raised, and leaves shuffles of which nothing is
 * known, or none without memory. Free the history's arena whatever the result.
 */
int causes_read_history(const struct map_indexes *indexes, size_t first, struct event_logs *logs,
                        struct history *history);

/* Call it before shuffle_stats_measure(). It takes out the maps that Spark has computed again. */
void causes_drop_replaced(struct shuffle_stats *stats, const struct logged_shuffle *logged);

#endif
