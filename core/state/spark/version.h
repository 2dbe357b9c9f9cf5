/*
 * One version of a store in one partition: its latest snapshot, if it has one, and the files of
 * changes since. One thread uses it at a time. Failures raise errors.
 */
#pragma once

#include "state/spark/operator.h"
#include "state/spark/records.h"

/* A file is called V.SUFFIX, or in the newer checkpoint format V_ID.SUFFIX. */
struct version_name {
    int64_t number;
    char id[64];
};

struct version {
    struct path folder;
    enum provider provider;
    struct version_name snapshot; /* its number is zero if there is none */
    json_t *zip_metadata;         /* of that, once version_read_metadata() has been called */
    struct builder changes;       /* of struct version_name, the newest first */
};

/*
 * Finds the files that Spark would load for a store after the batch. -ENOENT if one is missing.
 * Call version_free() whatever the result.
 */
int version_find(struct version *version, const struct batch *batch,
                 const struct stored_operator *op, uint32_t partition, size_t store);
void version_free(struct version *version);

enum version_use {
    VERSION_SCANNED,
    VERSION_VERIFIED /* which also takes the tables' checksums, and the archived logs */
};

/* Wants the files that version_find() finds, and those that their zip lists. */
void version_want(struct fetch *fetch, const struct batch *batch, const struct stored_operator *op,
                  uint32_t partition, size_t store, enum version_use use);

size_t version_change_count(const struct version *version);
struct path version_change_path(const struct version *version, size_t oldest_first);
struct path version_snapshot_path(const struct version *version);

/* Does nothing unless the snapshot is a zip. */
int version_read_metadata(struct version *version);

/*
 * These two give the records whose keys start with `prefix`: of the snapshot alone, or all the
 * version's entries. The prefix must outlive the stream. A NULL stream is an empty one.
 */
int version_open_snapshot(struct version *version, struct bytes prefix, struct records **entries);
int version_open(struct version *version, struct bytes prefix, struct records **entries);
