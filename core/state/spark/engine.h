/* Spark Structured Streaming's state, behind the interface that any engine's has. */
#ifndef BLOCKFS_STATE_SPARK_ENGINE_H
#define BLOCKFS_STATE_SPARK_ENGINE_H

#include "state/interface/engine.h"

extern const struct state_engine spark_engine;

#endif
