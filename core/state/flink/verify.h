/* Whether a snapshot is whole. `struct state_engine` describes the call. */
#ifndef BLOCKFS_STATE_FLINK_VERIFY_H
#define BLOCKFS_STATE_FLINK_VERIFY_H

#include "state/interface/engine.h"

void flink_verify(struct snapshot *snapshot, struct findings *findings);

#endif
