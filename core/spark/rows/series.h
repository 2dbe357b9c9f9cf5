/* A series of blocks that holds each row of some reducers, or of an RDD, once. It borrows from a
 * scan. */
#pragma once

#include "spark/rows/block_rows.h"

struct map_output {
    const struct block_set *set;
    int64_t map;
};

/*
 * The segments of `maps` for the reducers [first, end), reducer by reducer, and then `others`. The
 * segments are not listed, since there are maps times reducers of them.
 */
struct series {
    int32_t shuffle;
    uint32_t first, end;
    uint32_t reducers; /* that each of the maps has */
    struct map_output *maps;
    size_t map_count;
    struct row_block *others;
    size_t other_count;
    size_t without_data;   /* maps whose rows for these reducers are gone */
    bool has_kept_indexes; /* a mount keeps the index of such a map, and so had no room for more */
    enum row_reach reach;
};

uint64_t series_count(const struct series *series);
bool series_revisits_files(const struct series *series);
struct row_block series_at(const struct series *series, uint64_t index);

/* As `transfers` in struct source. */
size_t series_transfers(const struct series *series);

/*
 * Set `shuffle`, `first` and `end`, which is UINT32_MAX for all reducers, and zero the rest. This
 * takes the maps' outputs, and segments and batches that are files of their own, but for the maps
 * in the sorted `left_out`. Push-merged files repeat those, so they count only where there is
 * nothing else. A failure is raised. Call series_free() whatever the result.
 */
int series_find(struct series *series, const struct block_scan *scan, const int64_t *left_out,
                size_t left_out_count);

/* The same for each partition of an RDD that is there, in their order, from a series of all zeros.
 */
int series_find_rdd(struct series *series, const struct block_scan *scan, int32_t rdd);

/* Takes out the maps of which only the index is there, and sets the two fields for those. */
void series_drop_bare_indexes(struct series *series);

void series_free(struct series *series);

/* Gets whole lines, from any thread but one call at a time. An error ends the work. */
typedef int line_writer(struct bytes lines);

#define ALL_ROWS UINT64_MAX

/*
 * Turns the first `limit` rows into lines of JSON, on all cores, and keeps their order. A failure
 * is raised after all rows before it have been written.
 */
int series_write_lines(const struct series *series, const struct row_format *format, uint64_t limit,
                       line_writer *write);

/* ---- What can be learnt of blocks without showing all their rows ---- */

/*
 * Adds rows of at most `most_blocks` blocks that are not empty: 256 or 64 KiB from each, and at
 * least one, until the sample has 32 MiB. The same blocks give the same sample, but large
 * ones that need a transfer end it sooner. A failure is raised.
 */
int sample_series(struct row_sample *sample, const struct series *series, size_t most_blocks);

/*
 * Fits the format to the series' first `limit` rows. A guess takes its sample from all reducers, so
 * that they tend to get the same, unless that needs transfers.
 * Returns 1, or 0 if there are no rows, or raises.
 */
int series_fit_format(struct series *series, struct row_format *format, uint64_t limit);

struct glance {
    bool is_readable; /* false if, say, only the map's index is there */
    uint64_t rows;    /* zero unless it holds rows that can be read */
    uint64_t digest;  /* of those rows in any order, or else of its first bytes */
};

/* Reads at most 32 MiB of a segment, with `rows`, which may be used again. It raises nothing. */
struct glance glance_at(struct block_rows *rows, struct row_block segment);

/* A step that visits each of `count` places once, and spreads its first visits evenly. */
uint64_t spreading_step(uint64_t count);
