/* Some rows of a shuffle, copied, each with the reducer that it lies in. All zeros is empty. */
#pragma once

#include "base/builder.h"

struct row_sample {
    const struct row_kind *kind; /* whoever adds the rows sets it */
    uint32_t column_count;       /* and these two, as the reader has them */
    uint64_t row_count;
    size_t count;
    struct builder bytes;
    struct builder entries;
};

struct sampled_row {
    struct bytes bytes; /* until the next row_sample_add() */
    uint32_t reducer;
};

typedef void row_observer(void *state, struct bytes row);

/* The rows beyond a sample. `run` observes each that will be shown, up to any that it cannot read.
 */
struct row_survey {
    int (*run)(void *context, row_observer *observe, void *state);
    void *context;
};

/* Whether to take another record of a block, after `count` of them that end at `offset`. */
bool row_sample_wants(size_t count, uint64_t offset);

/* Fails with -ENOMEM. */
int row_sample_add(struct row_sample *sample, struct bytes row, uint32_t reducer);

struct sampled_row row_sample_at(const struct row_sample *sample, size_t index);
void row_sample_free(struct row_sample *sample);
