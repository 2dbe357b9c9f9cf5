/* Apache Flink's checkpoints and savepoints. This is all that other folders use of core/flink. */
#ifndef BLOCKFS_STATE_FLINK_ENGINE_H
#define BLOCKFS_STATE_FLINK_ENGINE_H

#include "state/interface/engine.h"

extern const struct state_engine flink_engine;

#endif
