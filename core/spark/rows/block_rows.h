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

/* All zeros is ready for block_rows_open(). It must not move after that. */
struct block_rows {
    bool revisits_files; /* set it if the blocks are many segments of each map */
    struct held_files held;
    struct row_reader reader;
    struct row_block block;
    struct stream stream;
    struct decoder *decoder;
    struct damage damage;
    const char *index_damage;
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

/* A constant such as "a broadcast's value", or NULL if a block of that name may hold rows. */
const char *kind_without_rows(struct row_block block);
