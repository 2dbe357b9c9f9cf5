/*
 * What Spark has recorded of blocks: their stage, their query and their columns. It comes from an
 * event log if one is given, and otherwise from the UI of the blocks' running application.
 * Thread-safe, but for the logs, which one thread uses at a time.
 */
#pragma once

#include "spark/events/logged_columns.h"

/*
 * As history_read(), but `logs` may be NULL. With neither source nothing is known, which is no
 * failure. Nor is a UI that does not answer, since nobody asked for it: that leaves a `doubt`.
 */
int facts_read_history(struct history *history, struct event_logs *logs);

/*
 * As logged_columns_find(), but `location` may be NULL. With neither source there are no columns,
 * which is no failure. A UI that does not tell, or does not answer, gives -ENODATA.
 */
int facts_find_columns(const char *location, const struct block_clues *block, struct arena *arena,
                       struct known_columns *columns);

/* The same for a shuffle of a history that has been through facts_read_history(). */
int facts_columns_of_shuffle(const struct history *history, const struct logged_shuffle *shuffle,
                             struct arena *arena, struct known_columns *columns);
