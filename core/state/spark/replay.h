/* The entries that a store has after a run of changes, in bounded memory. Failures raise errors. */
#ifndef BLOCKFS_STATE_SPARK_REPLAY_H
#define BLOCKFS_STATE_SPARK_REPLAY_H

#include "state/spark/records.h"

/*
 * Gives a RECORD_PUT for each key that is left once `changes` are applied to `base`, which has each
 * key once. Takes over both streams, also if it fails; either may be NULL.
 *
 * It reads all of `changes` at once. If they need more than `memory` bytes, both streams are split
 * by key into files of the scratch folder, and those are replayed one after another.
 */
int replay_open(struct records *base, struct records *changes, size_t memory,
                struct records **entries);

#endif
