/*
 * How far a query had come at a batch: each source's offsets, and the watermark. Spark keeps them
 * for the query as a whole, so they are the unkeyed states of an operator that stands for it.
 */
#pragma once

#include "state/interface/snapshot.h"
#include "state/spark/batch.h"

/*
 * Fills in all of the operator but its snapshot, from the arena. It needs no loading, and reads no
 * more files. A line that cannot be parsed is given as text. Failures raise errors.
 */
int position_operator(const struct batch *batch, struct arena *arena, struct state_operator *op);

/* Whether a source's offset has Kafka's form: {TOPIC: {PARTITION: OFFSET, …}, …}. */
bool offset_is_by_partition(json_t *offset);
