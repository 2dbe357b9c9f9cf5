/*
 * Narrows a folder of logs to those that could be one application's. Reading every log for every
 * application would cost their product, so the logs are read once into sorted tables.
 */
#ifndef BLOCKFS_SPARK_EVENTS_SHORTLIST_H
#define BLOCKFS_SPARK_EVENTS_SHORTLIST_H

#include "spark/events/history.h"

/*
 * Returns the first of the logs, which are linked by `next_listed` until the next call; or NULL.
 * A log that cannot be read is not listed, and gets a `failure`. A lack of memory is left in the
 * logs' arena.
 */
const struct event_log *shortlist_logs(struct event_logs *logs, const struct history *history);

#endif
