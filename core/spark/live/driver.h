/*
 * Questions to the driver's RPC port, as Java objects. They are those that executors ask all the
 * time, and change nothing. Thread-safe; failures raise errors.
 */
#pragma once

#include "spark/live/peers.h"

enum rpc_class {
    RPC_GET_STATUSES,
    RPC_GET_LOCATIONS,
    RPC_GET_LOCATIONS_AND_STATUS,
    RPC_BROADCAST_ID,
    RPC_RDD_ID,
    RPC_CLASS_COUNT
};

struct driver_rpc {
    struct peers *peers;
    struct live_location location;
    _Atomic int64_t serial_versions[RPC_CLASS_COUNT];
};

/* Set `peers` and `location` first. `scala` is such as "version 2.13.17". */
void driver_init(struct driver_rpc *driver, const char *scala);

/* Gets the reply, a Java stream, to the question at `index`. An error that it raises ends the call.
 */
typedef int reply_taker(size_t index, struct bytes reply, void *context);

/* Asks where each block lies, with its size and level. Only `kind`, `id` and `part` are read. */
int driver_locate(struct driver_rpc *driver, const struct live_block *blocks, size_t count,
                  reply_taker *take, void *context);

/* Asks in one question where the first piece of each of `count` broadcasts lies. */
int driver_locate_broadcasts(struct driver_rpc *driver, int64_t first, size_t count,
                             reply_taker *take, void *context);

/*
 * Asks for each shuffle's map statuses. The driver does not answer for one that it lacks, and logs
 * an error. So this ends once the driver has been silent for `silence_ms`, and is seen to be alive.
 */
int driver_ask_statuses(struct driver_rpc *driver, const int32_t *shuffles, size_t count,
                        int silence_ms, reply_taker *take, void *context);
