/* Words for the sound blocks that hold no rows of a shuffle. */
#ifndef BLOCKFS_SPARK_ROWS_BLOCK_KIND_H
#define BLOCKFS_SPARK_ROWS_BLOCK_KIND_H

#include "spark/rows/block_rows.h"

/* A constant such as "a broadcast's value", or NULL if a block of that name may hold rows. */
const char *kind_without_rows(struct row_block block);

#endif
