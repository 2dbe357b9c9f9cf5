#include "spark/managers/parcel.h"

#include "base/cores.h"
#include "base/error.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    MOST_LANES = 4, /* an executor gets no more connections */
    LEAST_LANE_BYTES = 16 << 20
};

/* Each fetch holds it for reading. */
static pthread_rwlock_t under_way = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

struct delivery {
    struct parcel *parcel;
    const struct parcel_origin *origin;
    atomic_size_t next_lane;
    atomic_int error;
};

struct lane {
    struct spooled *bytes;
    uint64_t *next_size; /* where that of the next segment goes */
};

static int begin_segment(void *context, uint64_t size)
{
    struct lane *lane = context;
    *lane->next_size++ = size;
    return 0;
}

static int write_segment(void *context, struct bytes bytes)
{
    return spooled_append(((struct lane *)context)->bytes, bytes);
}

static uint32_t start_of_lane(const struct parcel *parcel, size_t lane)
{
    return parcel->first + (uint32_t)((parcel->end - parcel->first) * lane / parcel->lane_count);
}

static int fetch_lane(struct parcel *parcel, const struct parcel_origin *origin, size_t number)
{
    uint32_t first = start_of_lane(parcel, number);
    struct lane lane = {&parcel->lanes[number], &parcel->offsets[first - parcel->first + 1]};
    struct live_sink sink = {begin_segment, write_segment, &lane};
    if (origin->block)
        return live_fetch_block(origin->app, origin->block, sink);
    struct live_segments segments = {origin->shuffle->id, origin->shuffle->reducers, origin->map,
                                     first, .end = start_of_lane(parcel, number + 1)};
    return live_fetch_segments(origin->app, &segments, sink);
}

static void fetch_lanes(void *context, size_t thread)
{
    (void)thread;
    struct delivery *job = context;
    for (size_t lane; !job->error && (lane = job->next_lane++) < job->parcel->lane_count;) {
        pthread_rwlock_rdlock(&under_way);
        int error = fetch_lane(job->parcel, job->origin, lane);
        pthread_rwlock_unlock(&under_way);
        atomic_compare_exchange_strong(&job->error, &(int){0}, error);
    }
}

static size_t count_lanes(const struct parcel *parcel, const struct parcel_origin *origin)
{
    uint32_t segments = parcel->end - parcel->first;
    uint64_t size = origin->map ? origin->map->size / origin->shuffle->reducers * segments : 0;
    return MAX(1, MIN(size / LEAST_LANE_BYTES, MIN(segments, MOST_LANES)));
}

int parcel_fetch(struct parcel *parcel, const struct parcel_origin *origin, struct spool *spool)
{
    size_t segments = parcel->end - parcel->first;
    size_t lanes = count_lanes(parcel, origin);
    parcel->offsets = calloc(segments + 1, sizeof *parcel->offsets);
    parcel->lanes = calloc(lanes, sizeof *parcel->lanes);
    if (!parcel->offsets || !parcel->lanes)
        return error_explain(-ENOMEM, "out of memory");
    while (parcel->lane_count < lanes)
        parcel->lanes[parcel->lane_count++].spool = spool;
    struct delivery job = {parcel, .origin = origin};
    run_on_threads(lanes, fetch_lanes, &job);
    for (size_t i = 0; i < segments; i++)
        parcel->offsets[i + 1] += parcel->offsets[i];
    return job.error;
}

int parcel_read(const struct parcel *parcel, void *bytes, size_t size, uint64_t offset)
{
    int error = 0;
    size_t done = 0;
    for (size_t i = 0; !error && done < size && i < parcel->lane_count; i++) {
        const struct spooled *lane = &parcel->lanes[i];
        uint64_t skipped = MIN(offset, lane->size);
        size_t count = MIN(size - done, lane->size - skipped);
        error = spooled_read(lane, (char *)bytes + done, count, skipped);
        offset -= skipped;
        done += count;
    }
    return error || done == size ? error : -EIO;
}

void parcel_free(struct parcel *parcel)
{
    for (size_t i = 0; i < parcel->lane_count; i++)
        spooled_free(&parcel->lanes[i]);
    free(parcel->lanes);
    free(parcel->offsets);
    *parcel = (struct parcel){parcel->first, .end = parcel->end};
}

void parcels_halt(void)
{
    pthread_rwlock_wrlock(&under_way);
}
