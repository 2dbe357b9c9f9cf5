/*
 * One committed batch of a streaming query. Spark writes offsets/N before it runs batch N, with the
 * settings that the query's state depends on, and commits/N once every store has version N + 1.
 * Failures are logged.
 */
#ifndef BLOCKFS_SPARK_STATE_CHECKPOINT_BATCH_H
#define BLOCKFS_SPARK_STATE_CHECKPOINT_BATCH_H

#include "spark/state/checkpoint/files.h"

#include <time.h>

enum provider {
    PROVIDER_DEFAULT, /* HDFSBackedStateStoreProvider */
    PROVIDER_ROCKSDB
};

struct batch {
    struct path folder; /* of the checkpoint */
    int64_t number;
    struct timespec time; /* of the commit */
    enum provider provider;
    uint32_t partition_count; /* spark.sql.shuffle.partitions; zero if it is not recorded */
    const char *refusal;      /* a static phrase for why we cannot decode its entries, or NULL */
    json_t *commit;
};

/* -ENOENT unless the batch is committed and retained. Call batch_close() whatever the result. */
int batch_open(const char *folder, int64_t number, struct batch *batch);
void batch_close(struct batch *batch);

/*
 * In the newer checkpoint format, the id that is in the names of a store's files. `store` counts
 * within the operator. It is "" in the older format, NULL if the commit lacks it, and lives as long
 * as the batch. Nothing is logged.
 */
const char *batch_store_id(const struct batch *batch, const char *operator_id, uint32_t partition,
                           size_t store);

/* The number of operators with state, if the commit records it; otherwise zero. */
size_t batch_operator_count(const struct batch *batch);

#endif
