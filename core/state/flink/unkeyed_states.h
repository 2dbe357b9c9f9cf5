/* Lists all that an operator has beside its keyed states, so that every byte belongs somewhere. */
#ifndef BLOCKFS_STATE_FLINK_UNKEYED_STATES_H
#define BLOCKFS_STATE_FLINK_UNKEYED_STATES_H

#include "state/flink/snapshot.h"
#include "state/flink/unkeyed.h"

/* Called once the operator's keyed subtasks are loaded. Failures raise errors. */
int flink_load_unkeyed(struct state_operator *op);

/* The `engine_data` of an unkeyed state is an array with a part for each of its partitions. */
static inline const struct unkeyed_part *part_of(const struct state *state,
                                                 const struct partition *partition)
{
    return (const struct unkeyed_part *)state->engine_data + (partition - state->partitions);
}

#endif
