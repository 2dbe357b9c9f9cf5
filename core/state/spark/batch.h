/*
 * One finished batch of a streaming query. Spark writes offsets/N before it runs batch N, with the
 * settings that the query's state depends on, and commits/N once every store has version N + 1.
 * The batch before the newest offsets counts as finished even without a commit, as it does to
 * Spark, which before 2.2 wrote none.
 * Failures raise errors.
 */
#pragma once

#include "state/spark/files.h"

#include <time.h>

enum provider {
    PROVIDER_DEFAULT, /* HDFSBackedStateStoreProvider */
    PROVIDER_ROCKSDB
};

/* What the query's state depends on. Spark keeps these across restarts. */
struct state_settings {
    enum provider provider;
    uint32_t partition_count; /* spark.sql.shuffle.partitions; zero if it is not recorded */
    bool is_strictly_hashed;  /* a key's partition is the hash of all its columns, and no other */
    char codec[64];           /* as the setting names it */
    const char *refusal;      /* a static phrase for why we cannot decode its entries, or NULL */
};

struct offsets {
    struct path path;
    struct builder text;
    json_t *header;       /* NULL if its line is blank */
    struct bytes sources; /* their lines, in `text`, and not checked */
};

/* Verifies its checksum. Call offsets_free() whatever the result. All zeros can be freed too. */
int offsets_read(const char *checkpoint, int64_t batch, struct offsets *offsets);
void offsets_free(struct offsets *offsets);

size_t offsets_source_count(const struct offsets *offsets);

/* -ENOTSUP for another vendor's provider. */
int offsets_settings(const struct offsets *offsets, struct state_settings *settings);

struct batch {
    struct path folder; /* of the checkpoint */
    int64_t number;
    struct path proof;    /* that it finished: its commit, or else the next offsets */
    struct timespec time; /* of that */
    struct state_settings settings;
    struct offsets offsets;
    json_t *commit; /* NULL if there is none, or it has only its version */
};

/* The number of the last finished batch, or -1. */
int64_t batch_last(const char *folder);

/* The caller owns the result, which is NULL if the file has only its version. */
int commit_read(const char *path, json_t **commit);

/* -ENOENT unless the batch is finished and retained. Call batch_close() whatever the result. */
int batch_open(const char *folder, int64_t number, struct batch *batch);
void batch_close(struct batch *batch);
void batch_want(struct fetch *fetch, const char *folder, int64_t number); /* what that reads */

/*
 * In the newer checkpoint format, the id that is in the names of a store's files. `store` counts
 * within the operator. It is "" in the older format, NULL if the commit lacks it, and lives as long
 * as the batch. No error is raised.
 */
const char *batch_store_id(const struct batch *batch, const char *operator_id, uint32_t partition,
                           size_t store);

/* The number of operators with state, if the commit records it; otherwise zero. */
size_t batch_operator_count(const struct batch *batch);
