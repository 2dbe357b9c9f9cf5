/* Opens a snapshot. `struct state_engine` describes each call. */
#pragma once

#include "state/flink/handle.h"
#include "state/flink/keyspace.h"

#define ID_TEXT_SIZE (2 * OPERATOR_ID_SIZE + 1)

struct flink_snapshot {
    struct snapshot base;
    char folder[PATH_MAX];
    char path[PATH_MAX + sizeof "/" METADATA_NAME];
    struct io_status file; /* of _metadata, when it was mapped */
    struct bytes mapping;
    struct metadata metadata;
    struct arena arena; /* once the snapshot is open, only used with base.load_lock held */
    struct type_context types;
    struct keyspace_pool keyspaces;
};

/* The two places where a subtask can have keyed state. One that has none has no header. */
struct keyed_subtask {
    struct subtask backend;
    struct subtask timers;
};

/* An operator's `engine_data`. That of a keyed state is its schema in one of the subtasks. */
struct flink_operator {
    const struct operator_metadata *metadata;
    char id[ID_TEXT_SIZE];          /* in hex */
    struct keyed_subtask *subtasks; /* one for each partition, in the same order */
};

static inline struct flink_snapshot *snapshot_of(const struct state_operator *op)
{
    return (struct flink_snapshot *)op->snapshot;
}

static inline const struct operator_metadata *metadata_of(const struct state_operator *op)
{
    return ((const struct flink_operator *)op->engine_data)->metadata;
}

int flink_open(const char *folder, struct snapshot **snapshot);
int flink_open_checkpoint(const char *job, int64_t number, struct snapshot **snapshot);
void flink_close(struct snapshot *base);
bool flink_exists(const struct snapshot *base);
bool flink_id_matches(const char *id, struct bytes name);

/* ---- For loading operators ---- */

/* Moves an array from a builder to the arena. NULL without memory. */
void *flink_keep_array(struct flink_snapshot *snapshot, struct builder *array);

/* After a header of `stream` was parsed, raises its `refusal` or a lack of memory, if any. */
int flink_report_header(const struct flink_snapshot *snapshot, const struct stream_handle *stream,
                        const char *refusal);

/* ---- backend.c: no snapshot names its state backend, so this goes by what each writes ---- */

/* Bits of a set. */
enum backend {
    BACKEND_HEAP = 1,
    BACKEND_ROCKSDB = 2,
    BACKEND_FORST = 4,
    BACKEND_FORST_ASYNC = 8,
    BACKENDS_FORST = BACKEND_FORST | BACKEND_FORST_ASYNC,
    ALL_BACKENDS = BACKEND_HEAP | BACKEND_ROCKSDB | BACKENDS_FORST,
};

/* The set of those that can have written a loaded operator. Empty if it has no keyed state. */
unsigned backends_of(const struct state_operator *op);

/* The set of those that can restore its keyed state. */
unsigned backends_restoring(const struct state_operator *op);

/* Such as "RocksDB", for the first of a set. The string is static. */
const char *backend_name(unsigned backends);
