/* Loads an operator: reads its subtasks' headers, and lists its partitions and states. */
#ifndef BLOCKFS_STATE_FLINK_OPERATORS_H
#define BLOCKFS_STATE_FLINK_OPERATORS_H

#include "state/flink/snapshot.h"

/* `struct state_engine` describes it. */
int flink_load_operator(struct state_operator *op);

#endif
