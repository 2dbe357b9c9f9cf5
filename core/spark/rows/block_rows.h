/* Reads the rows of one block after another. One thread uses it at a time. */
#pragma once

#include "spark/formats/decoder.h"
#include "spark/formats/stream.h"
#include "spark/managers/block_scan.h"
#include "spark/rows/row_kind.h"

/* A file of a set, or a range within one. */
struct row_block {
    const struct block_set *set;
    struct bfs_block_id id;
};

/* Set the fields above the gap, and zero the rest. It must not move after block_rows_open(). */
struct block_rows {
    enum row_reach reach;
    bool revisits_files; /* the blocks are many segments of each map */

    struct held_files held;
    struct row_reader reader;
    struct row_block block;
    struct set_search search; /* The stream of a broadcast opens its pieces through this. */
    struct stream stream;
    struct decoder *decoder;
    struct damage damage;
};

/*
 * Checks the block against Spark's checksums first, unless it is larger than `most_checked`.
 * Then call row_kind_read() on `reader`. Neither call raises its error.
 */
int block_rows_open(struct block_rows *rows, struct row_block block, uint64_t most_checked);

/*
 * Raises an error from either call, with the block's name and the cause. Returns that error, or
 * -EMEDIUMTYPE if the block is of a kind that cannot be read.
 */
int block_rows_explain(const struct block_rows *rows, int error);

void block_rows_free(struct block_rows *rows);

/* Raises an error with the block's name before the cause. */
int row_block_fail(const struct row_block *block, int error, const char *cause);

/*
 * What the first bytes say that a block holds, such as "cached DataFrame" or "task binary"; NULL if
 * they hold no rows, or cannot be read. It raises nothing.
 */
const char *block_content(struct row_block block);
