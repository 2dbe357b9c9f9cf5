/* What Flink does with an operator's state in a changed job. `struct state_engine` has the call. */
#ifndef BLOCKFS_STATE_FLINK_RESTORE_H
#define BLOCKFS_STATE_FLINK_RESTORE_H

#include "state/interface/engine.h"

void flink_compare(const struct state_operator *before, const struct state_operator *after,
                   struct findings *findings);

#endif
