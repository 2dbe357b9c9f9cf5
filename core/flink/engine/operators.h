/* Loads an operator: reads its subtasks' headers, and lists its partitions and states. */
#ifndef BLOCKFS_FLINK_ENGINE_OPERATORS_H
#define BLOCKFS_FLINK_ENGINE_OPERATORS_H

#include "flink/engine/snapshot.h"

/* `struct state_engine` describes it. */
int flink_load_operator(struct state_operator *op);

#endif
