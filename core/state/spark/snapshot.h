/* The state of a query after one batch. The calls are those of struct state_engine. */
#ifndef BLOCKFS_STATE_SPARK_SNAPSHOT_H
#define BLOCKFS_STATE_SPARK_SNAPSHOT_H

#include "state/interface/snapshot.h"
#include "state/spark/entry.h"
#include "state/spark/version.h"

/*
 * An operator's engine_data is a struct stored_operator, and a state's a struct entry_codec. Each
 * partition is the key group of its own number.
 */
struct spark_snapshot {
    struct snapshot base;
    struct batch batch;
    struct arena arena;
};

int spark_open_batch(const char *folder, int64_t number, struct snapshot **snapshot);
void spark_close(struct snapshot *snapshot);
bool spark_exists(const struct snapshot *snapshot);
int spark_load_operator(struct state_operator *op);
json_t *spark_describe(const struct state *state);

/* Finds the files that a store of a partition has in this batch. See version_find(). */
int spark_find_version(const struct state_operator *op, uint32_t partition, size_t store,
                       struct version *version);

/* As JSON has it, such as "VALUE". */
const char *state_kind_word(enum state_kind kind);

static inline const struct batch *batch_of(const struct state_operator *op)
{
    return &((const struct spark_snapshot *)op->snapshot)->batch;
}

#endif
