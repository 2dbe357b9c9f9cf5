/* The state of a query after one batch. The calls are those of struct state_engine. */
#pragma once

#include "state/interface/findings.h"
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

/* The operators that have stores. One more follows them, which position.h describes. */
static inline size_t stateful_count(const struct snapshot *snapshot)
{
    return snapshot->operator_count - 1;
}

int spark_open_batch(const char *folder, int64_t number, struct snapshot **snapshot);
void spark_close(struct snapshot *snapshot);
bool spark_exists(const struct snapshot *snapshot);
int spark_load_operator(struct state_operator *op);
json_t *spark_describe(const struct state *state);

/* As JSON has it, such as "VALUE". */
const char *state_kind_word(enum state_kind kind);

static inline const struct batch *batch_of(const struct state_operator *op)
{
    return &((const struct spark_snapshot *)op->snapshot)->batch;
}

/* ---- restart.c: what Spark reads of a checkpoint when it restarts, apart from state/ ---- */

/*
 * Raises an error for each file that would stop a restart with the batch's state, and adds a
 * warning for what would only change it. If later batches have finished, it supposes that they are
 * removed. Returns the settings that the restart would have.
 */
struct state_settings restart_verify(const struct batch *batch, bool has_state,
                                     struct findings *findings);

void restart_want(struct fetch *fetch, const struct batch *batch); /* what that reads */

/* As restart_verify(), for a query that has finished no batch. False unless it is in its first. */
bool restart_verify_first_batch(const char *folder, struct findings *findings);
