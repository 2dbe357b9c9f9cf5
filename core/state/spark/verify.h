/* `state check` of a query's checkpoint. The calls are those of struct state_engine. */
#ifndef BLOCKFS_STATE_SPARK_VERIFY_H
#define BLOCKFS_STATE_SPARK_VERIFY_H

#include "state/interface/findings.h"

void spark_verify(struct snapshot *snapshot, struct findings *findings);

#endif
