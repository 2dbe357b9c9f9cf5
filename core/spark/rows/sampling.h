/* What can be learnt of blocks without showing all their rows. */
#ifndef BLOCKFS_SPARK_ROWS_SAMPLING_H
#define BLOCKFS_SPARK_ROWS_SAMPLING_H

#include "spark/rows/series.h"

/*
 * Adds rows of at most `most_blocks` blocks that are not empty: 256 or 64 KiB from each, and at
 * least one, until the sample has 32 MiB. The same blocks give the same sample. A failure is
 * raised.
 */
int sample_series(struct row_sample *sample, const struct series *series, size_t most_blocks);

/*
 * Fits the format to the series' rows. A guess takes its sample from all reducers, so that
 * they tend to get the same. Returns 1, or 0 if there are no rows, or raises.
 */
int series_fit_format(struct series *series, struct row_format *format);

struct glance {
    bool is_readable; /* false if, say, only the map's index is there */
    uint64_t rows;    /* zero unless it holds rows that can be read */
    uint64_t digest;  /* of those rows in any order, or else of its first bytes */
};

/* Reads at most 32 MiB of a segment, with `rows`, which may be used again. It raises nothing. */
struct glance glance_at(struct block_rows *rows, struct row_block segment);

/* A step that visits each of `count` places once, and spreads its first visits evenly. */
uint64_t spreading_step(uint64_t count);

#endif
