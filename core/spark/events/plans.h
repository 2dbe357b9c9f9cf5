/* The later passes over a log: from each shuffle's accumulator to its Exchange and its query. */
#ifndef BLOCKFS_SPARK_EVENTS_PLANS_H
#define BLOCKFS_SPARK_EVENTS_PLANS_H

#include "spark/events/history.h"
#include "spark/events/log_lines.h"

/* Sets `execution`, `exchange` and `query` where the log has them. Fails as log_read() does. */
int read_plans(struct history *history, struct log_reading *reading);

#endif
