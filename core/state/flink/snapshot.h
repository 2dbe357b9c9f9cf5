/* Opens a snapshot. `struct state_engine` describes each call. */
#ifndef BLOCKFS_STATE_FLINK_SNAPSHOT_H
#define BLOCKFS_STATE_FLINK_SNAPSHOT_H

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

#endif
