/* What Spark reads of a checkpoint when it restarts, apart from state/. */
#ifndef BLOCKFS_STATE_SPARK_RESTART_H
#define BLOCKFS_STATE_SPARK_RESTART_H

#include "state/interface/findings.h"
#include "state/spark/batch.h"

/*
 * Raises an error for each file that would stop a restart with the batch's state, and adds a
 * warning for what would only change it. If later batches have finished, it supposes that they are
 * removed. Returns the settings that the restart would have.
 */
struct state_settings restart_verify(const struct batch *batch, bool has_state,
                                     struct findings *findings);

/* The same for a query that has finished no batch. False unless it is in its first. */
bool restart_verify_first_batch(const char *folder, struct findings *findings);

#endif
