/*
 * The rows of a state, in a form in which two snapshots can be compared whatever their formats. To
 * bound memory a state is split into batches, such that a given key falls into the batch of the
 * same number in both snapshots. Failures are logged.
 */
#ifndef BLOCKFS_TOOLS_CLI_STATE_BATCH_H
#define BLOCKFS_TOOLS_CLI_STATE_BATCH_H

#include "state/interface/reader.h"

#include <stdio.h>

enum {
    SPOOL_BATCHES = 128
};

struct diff_row {
    struct bytes identity; /* key, namespace and item */
    struct bytes content;  /* what has to be the same for the entry to be unchanged */
    struct bytes fields;   /* as a dump has them */
    struct bytes as_old;   /* the value's fields again, as old_value and so on */
};

/* Starts as all zeros. A load replaces its rows, and sorts them by identity. */
struct diff_batch {
    size_t count;
    const struct diff_row *rows;

    struct builder packed;
    struct builder index;
};

void batch_free(struct diff_batch *batch);

/*
 * An unkeyed state is one batch. So is each key group, if both snapshots have the same number of
 * them. A NULL state has no rows.
 */
int batch_load(struct diff_batch *batch, const struct state *state, struct selection groups);

/*
 * If they do not, the rows are first spread over scratch files by a hash of their identity, and
 * each file is a batch. A spool starts as all zeros.
 */
struct spool {
    FILE *files[SPOOL_BATCHES];
};

int spool_fill(struct spool *spool, const struct state *state);
int batch_load_spooled(struct diff_batch *batch, struct spool *spool, uint32_t number);
void spool_free(struct spool *spool);

#endif
