/* A parcel is what one fetch brings: a block, or a run of one map's segments. */
#pragma once

#include "spark/live/live.h"
#include "spark/managers/spool.h"

/* A block, or else a map of a shuffle. All is borrowed. */
struct parcel_origin {
    struct live_app *app;
    const struct live_block *block;
    const struct live_shuffle *shuffle;
    const struct live_map *map;
};

/* Set `first` and `end`, and zero the rest. A block counts as the one segment [0, 1). */
struct parcel {
    uint32_t first, end;
    uint64_t *offsets;     /* of each segment, and then the size */
    struct spooled *lanes; /* the bytes of transfers that ran side by side, in their order */
    size_t lane_count;
};

/* Fails, and raises, as live_fetch_block() does. Free the parcel whatever the result. */
int parcel_fetch(struct parcel *parcel, const struct parcel_origin *origin, struct spool *spool);

/* The bytes must lie within it. */
int parcel_read(const struct parcel *parcel, void *bytes, size_t size, uint64_t offset);

void parcel_free(struct parcel *parcel);

/*
 * For a process that is about to die: waits for the fetches that are under way, since an executor
 * logs an error for each one that is cut. Later ones never return.
 */
void parcels_halt(void);
