/* Reads the rows of one block after another. One thread uses it at a time. Nothing here logs. */
#ifndef BLOCKFS_SPARK_ROWS_BLOCK_ROWS_H
#define BLOCKFS_SPARK_ROWS_BLOCK_ROWS_H

#include "spark/formats/decoder.h"
#include "spark/formats/stream.h"
#include "spark/managers/block_scan.h"
#include "spark/rows/row_reader.h"
#include "spark/sql/type.h"

/* A file of a set, or a range within one. */
struct row_block {
    const struct block_set *set;
    struct bfs_block_id id;
};

/* All zeros is ready for block_rows_open(). It must not move after that. */
struct block_rows {
    struct row_reader reader;
    struct row_block block;
    struct stream stream;
    struct decoder *decoder;
    struct damage damage;
    const char *index_damage;
};

/*
 * Checks the block against Spark's checksums first, unless it is larger than `most_checked`.
 * Then call row_reader_next() on `reader`.
 */
int block_rows_open(struct block_rows *rows, struct row_block block, uint64_t most_checked);

/*
 * Names the block and the cause of an error from either call. Returns that error, or -EMEDIUMTYPE
 * if the block seems to be an RDD's.
 */
int block_rows_explain(const struct block_rows *rows, int error, struct sql_problem *problem);

/* Puts the block's name before what `problem` says, and returns `error`. */
int row_block_blame(const struct row_block *block, int error, struct sql_problem *problem);

void block_rows_free(struct block_rows *rows);

#endif
