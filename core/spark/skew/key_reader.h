/*
 * How the tally learns the keys of a shuffle's rows, whatever their format. There is one reader for
 * Spark SQL's rows, and one for an RDD's records.
 */
#pragma once

#include "spark/rows/row_reader.h"

/* One thread's share of a tally. */
struct key_counter;

/* What has one key: a row, or the rows that a record has grouped under it. */
struct keyed_rows {
    uint64_t fingerprint; /* 64 well-mixed bits, equal for equal keys, also in another shuffle */
    uint64_t rows;
    uint64_t bytes;
    double squares; /* the sum of the squares of the rows' bytes */
};

enum key_standing {
    KEY_RARE,
    KEY_FREQUENT,  /* and this thread has met it before */
    KEY_UNSPELLED, /* frequent, and new to this thread: call key_counter_spell() next */
};

enum key_standing key_counter_add(struct key_counter *counter, struct keyed_rows rows);

/* Copies the values of the key that was added last: each as JSON, with a NUL after it. */
void key_counter_spell(struct key_counter *counter, struct bytes values);

/* Records of one segment, as row_kind_read() gives them. */
struct key_batch {
    const struct row_kind *kind;
    const struct bytes *records;
    size_t count; /* at most ROWS_AT_ONCE */
    uint32_t reducer;
    struct key_counter *counter;
    void *state; /* the reader's own, for this thread: NULL at first, then as it was left */
    size_t at;   /* the reader leaves here the record at which it failed */
};

struct key_reader {
    /*
     * Adds every row of the batch to its counter. Many threads call it at once. It raises nothing,
     * and fails with -ENOMEM, or with -EDOM at a record whose key it cannot tell.
     */
    int (*read)(const void *context, struct key_batch *batch);
    void (*free_state)(void *state); /* NULL if it keeps none */
    const void *context;
};
