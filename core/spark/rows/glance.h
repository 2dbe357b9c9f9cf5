/* A quick look at a segment, which needs no schema and reports nothing. */
#ifndef BLOCKFS_SPARK_ROWS_GLANCE_H
#define BLOCKFS_SPARK_ROWS_GLANCE_H

#include "spark/rows/block_rows.h"

struct glance {
    bool is_readable; /* false if, say, only the map's index is there */
    uint64_t rows;    /* zero unless it holds rows of Spark SQL */
    uint64_t digest;  /* of those rows in any order, or else of its first bytes */
};

/* It reads at most 32 MiB of rows. `rows` is only the means, and may be used again. */
struct glance glance_at(struct block_rows *rows, struct row_block segment);

#endif
