/*
 * Whether a changed query restarts from an old checkpoint, judged by the checkpoint of a run of its
 * own. An error among the findings means that Spark fails. A warning means that it restarts, but
 * loses, misreads or ignores something. tests/engines/spark/restarts.py compares with real
 * restarts.
 */
#pragma once

#include "state/interface/findings.h"
#include "state/spark/operator.h"

#define STREAMING_SETTING "spark.sql.streaming."

struct query_change {
    struct findings *findings;
    struct offsets before; /* borrowed from the old query's batch, as `after` is from the new */
    struct offsets after;
};

static inline bool operator_is_a(const struct stored_operator *op, const char *name)
{
    return strcmp(op->name, name) == 0;
}

/* ---- change_offsets.c ---- */

/* A setting that a restart takes from the offsets, or what it assumes if they lack it. */
const char *pinned_setting(const struct offsets *offsets, const char *name);

bool is_written_by_spark_4(const struct offsets *offsets);
void change_compare_settings(const struct query_change *change);
void change_compare_sources(const struct query_change *change);

/* ---- change_types.c: the arguments are a struct's "fields", in Spark's JSON ---- */

enum type_change {
    TYPES_SAME,
    TYPES_RENAMED, /* Spark goes by position, and ignores names */
    TYPES_NULLABLE,
    TYPES_DIFFERENT
};

/* The gravest change. Spark accepts the first two. Unless `minds_nulls`, none is TYPES_NULLABLE. */
enum type_change fields_change(const json_t *before, const json_t *after, bool minds_nulls);

/* Whether Avro's rules, which go by name, let the new fields be read from the old. */
bool fields_evolve(const json_t *before, const json_t *after);

/* ---- change_states.c ---- */

/* Compares the states of two operators with one id, and sets the findings' state as it goes. */
void change_compare_states(const struct query_change *change, const struct state_operator *before,
                           const struct state_operator *after);
