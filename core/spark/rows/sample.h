/* Some rows of a shuffle, copied, each with the reducer that it lies in. All zeros is empty. */
#ifndef BLOCKFS_SPARK_ROWS_SAMPLE_H
#define BLOCKFS_SPARK_ROWS_SAMPLE_H

#include "base/builder.h"

struct sample {
    size_t count;
    struct builder bytes;
    struct builder entries;
};

struct sampled_row {
    struct bytes bytes; /* until the next sample_add() */
    uint32_t reducer;
};

/* Fails with -ENOMEM. */
int sample_add(struct sample *sample, struct bytes row, uint32_t reducer);

struct sampled_row sample_at(const struct sample *sample, size_t index);
void sample_free(struct sample *sample);

#endif
