/*
 * offsets/N, which Spark writes before it runs batch N. Failures raise errors.
 *
 *     v1
 *     {"conf":{SETTING:VALUE,…},…}
 *     a line for each source: where the batch ends in it, in a form of its own, or "-"
 */
#ifndef BLOCKFS_STATE_SPARK_OFFSETS_H
#define BLOCKFS_STATE_SPARK_OFFSETS_H

#include "state/spark/files.h"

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

/* -ENOTSUP for another vendor's provider. */
int offsets_settings(const struct offsets *offsets, struct state_settings *settings);

#endif
