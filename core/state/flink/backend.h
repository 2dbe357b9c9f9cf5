/* Which state backend a job ran with. No snapshot names it, so this goes by what each one writes.
 */
#ifndef BLOCKFS_STATE_FLINK_BACKEND_H
#define BLOCKFS_STATE_FLINK_BACKEND_H

#include "state/flink/snapshot.h"

/* Bits of a set. */
enum backend {
    BACKEND_HEAP = 1,
    BACKEND_ROCKSDB = 2,
    BACKEND_FORST = 4,
    BACKEND_FORST_ASYNC = 8,
    BACKENDS_FORST = BACKEND_FORST | BACKEND_FORST_ASYNC,
};

/* The set of those that can have written a loaded operator. Empty if it has no keyed state. */
unsigned backends_of(const struct state_operator *op);

/* The set of those that can restore its keyed state. */
unsigned backends_restoring(const struct state_operator *op);

/* Such as "RocksDB", for the first of a set. The string is static. */
const char *backend_name(unsigned backends);

#endif
