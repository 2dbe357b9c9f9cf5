/* A series of blocks that holds each row of some reducers once. It borrows from a scan. */
#ifndef BLOCKFS_SPARK_ROWS_SERIES_H
#define BLOCKFS_SPARK_ROWS_SERIES_H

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
};

uint64_t series_count(const struct series *series);
struct row_block series_at(const struct series *series, uint64_t index);

/*
 * Set `shuffle`, `first` and `end`, which is UINT32_MAX for all reducers, and zero the rest. This
 * takes the maps' outputs, and segments and batches that are files of their own, but for the maps
 * in the sorted `left_out`. Push-merged files repeat those, so they count only where there is
 * nothing else. A failure is raised. Call series_free() whatever the result.
 */
int series_find(struct series *series, const struct block_scan *scan, const int64_t *left_out,
                size_t left_out_count);

/* Takes out the maps of which only the index is there, and sets the last two fields. */
void series_drop_bare_indexes(struct series *series);

void series_free(struct series *series);

#endif
