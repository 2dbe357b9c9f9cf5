/*
 * Reads the driver's replies, which are Java streams. These keep no state and raise nothing. They
 * fail with -EBADMSG or -ENOMEM. What they give lies in the arena.
 */
#pragma once

#include "spark/live/live.h"

/* Where a block lies. The size and the level are those of the first copy, as it is now. */
struct block_status {
    struct live_location *locations;
    size_t location_count; /* zero if the block is nowhere */
    struct live_level level;
    uint64_t memory_bytes;
    uint64_t disk_bytes;
};

int reply_read_block_status(struct bytes stream, struct arena *arena, struct block_status *status);

/* For a question about `count` blocks: sets whether each lies anywhere. */
int reply_read_presence(struct bytes stream, size_t count, bool *is_present);

/* Large statuses come as a broadcast. */
struct status_broadcast {
    int64_t id;
    int32_t pieces; /* zero if the reply had the statuses themselves */
};

/*
 * Sets the shuffle's maps, with estimated sizes, or else the broadcast to fetch. `reducers` is zero
 * if there is no map, or if the statuses have only averages, which do not tell it.
 */
int reply_read_statuses(struct bytes stream, struct arena *arena, struct live_shuffle *shuffle,
                        struct status_broadcast *broadcast);

/* The same from that broadcast's joined pieces. */
int reply_read_broadcast_statuses(struct bytes pieces, struct arena *arena,
                                  struct live_shuffle *shuffle);

/* Whether it can be a file's name, and a part of a message or a URL. */
bool is_plain_name(struct bytes name);

static inline bool is_port(int64_t number)
{
    return number > 0 && number <= UINT16_MAX;
}

/* ---- estimates.c ---- */

struct cursor;

/* Takes a Roaring bitmap in its portable form, or fails the cursor. */
struct bytes take_bitmap(struct cursor *in);

/* Whether a map with only an average could have this many reducers, by its exact size. */
bool map_may_have_reducers(const struct live_map *map, uint32_t reducers);

uint64_t map_estimated_size(const struct live_map *map, uint32_t reducers);
