/*
 * Signs, in the files alone, of a map that Spark computed again. It gets a new id, and no file says
 * which map it replaces. But it writes the same rows as before, and the task that failed to fetch
 * the old one took an id between the two, and wrote no map.
 *
 * Neither sign counts by itself. Healthy maps can be identical, and ids are also missing for the
 * maps of other nodes, and for tasks of other stages.
 */
#ifndef BLOCKFS_SPARK_SKEW_RERUNS_H
#define BLOCKFS_SPARK_SKEW_RERUNS_H

#include "spark/skew/map_indexes.h"

/* Both take one shuffle's indexes in the order of their maps, at least one. */

/* Whether some id between the first map and the last is that of no map. */
bool reruns_are_possible(const struct map_index *indexes, size_t count);

/*
 * Raises -ENOTUNIQ where both signs meet, or -ENOMEM. With `notes_twins`, it otherwise notes two
 * maps with the same rows across a gap, even if healthy maps could be that way.
 */
int reruns_rule_out(const struct map_index *indexes, size_t count, bool notes_twins);

#endif
