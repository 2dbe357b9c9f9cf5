/* Takes a sample from the starts of blocks that lie all over a selection. */
#ifndef BLOCKFS_SPARK_ROWS_SAMPLING_H
#define BLOCKFS_SPARK_ROWS_SAMPLING_H

#include "spark/rows/guess.h"
#include "spark/rows/selection.h"

/*
 * Adds rows of at most `most_blocks` blocks that are not empty: 256 or 64 KiB from each, and at
 * least one, until the sample has 32 MiB. The same blocks give the same sample. A failure is
 * described in `problem`.
 */
int sample_selection(struct row_sample *sample, const struct selection *selection,
                     size_t most_blocks, struct sql_problem *problem);

/* A row_survey over a struct selection. It does not fail: printing meets any damage again. */
int survey_selection(void *selection, struct guess *guess);

/* A step that visits each of `count` places once, and spreads its first visits evenly. */
uint64_t spreading_step(uint64_t count);

#endif
