/*
 * The files behind a job and its snapshots, for a mount that must know who may read them, and which
 * checkpoints there are. Thread-safe. Failures are logged.
 */
#ifndef BLOCKFS_STATE_QUERIES_FILES_H
#define BLOCKFS_STATE_QUERIES_FILES_H

#include "base/builder.h"
#include "state/interface/place.h"

/* ---- A PLACE_JOB ---- */

/* The folder whose listing says which checkpoints there are. */
void job_listed_folder(const struct state_place *job, char path[PATH_MAX]);

/* Whether this checkpoint is finished, or may be. Only a miss costs more among many. */
bool job_has_checkpoint(const struct state_place *job, int64_t number);

/* Replaces `numbers` by an int64_t for each such checkpoint, in ascending order. */
int job_list_checkpoints(const struct state_place *job, struct builder *numbers);

/* Fails if we may not see which checkpoint is the last, so that no older one passes for it. */
int job_check_last_is_known(const struct state_place *job);

/* ---- A snapshot ---- */

/* `visit` gets absolute paths. Its first error ends the walk, and is the walk's result. */
struct file_visitor {
    int (*visit)(const char *path, void *context);
    void *context;
};

/* The files that say which operators it has. */
int snapshot_visit_files(const struct snapshot *snapshot, struct file_visitor visitor);

/* Those that, with the ones above, give an operator's states, and the entries of unkeyed ones. */
int operator_visit_files(const struct state_operator *op, struct file_visitor visitor);

/* Those that, with all the ones above, give the entries in one of a loaded operator's partitions.
 */
int partition_visit_files(const struct state_operator *op, size_t index,
                          struct file_visitor visitor);

#endif
