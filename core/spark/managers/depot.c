/*
 * Commands go over their blocks in passes, so dropping the oldest would make every visit a miss.
 * When the depot is full, the parcel that was last read to its end goes first. One that has not
 * been read so far is still awaited, and stays.
 */
#include "spark/managers/depot.h"

#include "base/error.h"
#include "block/buffer_kinds.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <utlist.h>

#define MOST_HELD_BYTES (UINT64_C(2) << 30)

enum {
    LARGEST_RUN = 1 << 20,      /* of segments that come together */
    MOST_RUN_BYTES = 256 << 20, /* in one run of each map */
};

struct holding {
    struct parcel parcel;
    struct remote_block *block;
    struct holding *next_of_block;
    struct holding *prev, *next; /* among the spare ones; `prev` is NULL if it is not one */
    size_t users;
    bool has_arrived;
    int error;
    char *cause; /* or NULL */
};

void depot_init(struct depot *depot, uint32_t first_reducer, uint32_t end_reducer)
{
    *depot = (struct depot){first_reducer, end_reducer, .lock = PTHREAD_MUTEX_INITIALIZER,
                            .has_arrived = PTHREAD_COND_INITIALIZER};
    spool_init(&depot->spool);
}

void depot_free(struct depot *depot)
{
    spool_free(&depot->spool);
}

/* ---- These need the lock ---- */

static uint32_t count_segments(const struct remote_block *block)
{
    return block->origin.map ? block->origin.shuffle->reducers : 1;
}

static struct holding *find(const struct remote_block *block, uint32_t first, uint32_t end)
{
    struct holding *holding = block->holdings;
    while (holding && (holding->parcel.first > first || holding->parcel.end < end))
        holding = holding->next_of_block;
    return holding;
}

static void take_from_spare(struct holding *holding)
{
    if (holding->prev)
        DL_DELETE(holding->block->depot->spare, holding);
    holding->prev = NULL;
}

static void drop(struct holding *holding)
{
    take_from_spare(holding);
    LL_DELETE2(holding->block->holdings, holding, next_of_block);
    parcel_free(&holding->parcel);
    free(holding->cause);
    free(holding);
}

/* The run ends with a segment that has bytes, so that reading that one shows it to be spare. */
static uint32_t end_of_run(const struct remote_block *map, const uint64_t *sizes, uint32_t first)
{
    uint32_t limit = MIN(map->depot->end_reducer, count_segments(map));
    for (const struct holding *other = map->holdings; other; other = other->next_of_block)
        limit = other->parcel.first > first ? MIN(limit, other->parcel.first) : limit;
    uint64_t most = MIN(LARGEST_RUN, MOST_RUN_BYTES / map->origin.shuffle->map_count);
    uint64_t size = sizes[first];
    uint32_t end = first + 1;
    for (uint32_t next = end; next < limit && (size += sizes[next]) <= most; next++)
        end = sizes[next] > 0 ? next + 1 : end;
    return end;
}

/* Returns where a fetch of the segment should end, zero if it is empty, or -ENOMEM. */
static int64_t plan_segment(const struct remote_block *map, uint32_t reducer)
{
    uint64_t *sizes = calloc(count_segments(map), sizeof *sizes);
    if (!sizes)
        return -ENOMEM;
    live_map_estimates(map->origin.map, count_segments(map), sizes);
    uint32_t end =
        reducer >= map->depot->first_reducer ? end_of_run(map, sizes, reducer) : reducer + 1;
    bool is_empty = sizes[reducer] == 0;
    free(sizes);
    return is_empty ? 0 : end;
}

/* It gives up the lock meanwhile. */
static void fetch(struct holding *holding)
{
    struct remote_block *block = holding->block;
    struct depot *depot = block->depot;
    struct parcel *parcel = &holding->parcel;
    struct error_catch failure = {.visit = NULL};
    while (depot->spare && depot->spool.size > MOST_HELD_BYTES)
        drop(depot->spare);
    pthread_mutex_unlock(&depot->lock);
    error_catch(&failure);
    int error = parcel_fetch(parcel, &block->origin, &depot->spool);
    error_release(&failure);
    pthread_mutex_lock(&depot->lock);
    if (error) {
        parcel_free(parcel);
        holding->cause = failure.first.code ? strdup(failure.first.cause) : NULL;
    } else if (parcel->end - parcel->first == count_segments(block)) {
        block->size = parcel->offsets[parcel->end];
    }
    holding->error = error;
    holding->has_arrived = true;
    pthread_cond_broadcast(&depot->has_arrived);
}

static struct holding *order(struct remote_block *block, uint32_t first, uint32_t end)
{
    struct holding *holding = malloc(sizeof *holding);
    if (!holding)
        return NULL;
    *holding = (struct holding){{first, .end = end}, block, block->holdings, .users = 1};
    block->holdings = holding;
    fetch(holding);
    return holding;
}

static struct holding *share(struct holding *holding)
{
    struct depot *depot = holding->block->depot;
    take_from_spare(holding);
    holding->users++;
    while (!holding->has_arrived)
        pthread_cond_wait(&depot->has_arrived, &depot->lock);
    return holding;
}

/* ---- Buffers ---- */

/* Unless it fails, follow it with release(). An empty segment of several needs no holding. */
static int acquire(struct remote_block *block, uint32_t first, uint32_t end,
                   struct holding **holding)
{
    pthread_mutex_lock(&block->depot->lock);
    struct holding *found = find(block, first, end);
    bool needs_plan = !found && end == first + 1 && count_segments(block) > 1;
    int64_t planned = needs_plan ? plan_segment(block, first) : end;
    *holding = found ? share(found) : planned > 0 ? order(block, first, (uint32_t)planned) : NULL;
    pthread_mutex_unlock(&block->depot->lock);
    if (*holding)
        return (*holding)->error;
    return planned == 0 ? 0 : -ENOMEM;
}

static void release(struct holding *holding, bool was_read_to_end)
{
    struct depot *depot = holding->block->depot;
    pthread_mutex_lock(&depot->lock);
    if (--holding->users == 0 && was_read_to_end)
        DL_PREPEND(depot->spare, holding);
    pthread_mutex_unlock(&depot->lock);
}

struct window {
    struct holding *holding;
    uint64_t start;
    bool is_last;
};

static int read_window(void *context, void *bytes, size_t size, uint64_t offset)
{
    const struct window *window = context;
    return parcel_read(&window->holding->parcel, bytes, size, window->start + offset);
}

static void close_window(void *context)
{
    struct window *window = context;
    release(window->holding, window->is_last);
    free(window);
}

int remote_open_segments(struct remote_block *map, uint32_t first, uint32_t end,
                         struct bfs_buffer **buffer)
{
    struct holding *holding;
    int error =
        first < end && end <= count_segments(map) ? acquire(map, first, end, &holding) : -ENOENT;
    if (error || !holding)
        return error ? error : bfs_buffer_borrow("", 0, buffer);
    struct window *window = malloc(sizeof *window);
    if (!window) {
        release(holding, true);
        return -ENOMEM;
    }
    const struct parcel *parcel = &holding->parcel;
    *window = (struct window){holding, parcel->offsets[first - parcel->first], end == parcel->end};
    return buffer_of_reader((struct buffer_reader){read_window, close_window, window},
                            parcel->offsets[end - parcel->first] - window->start, buffer);
}

int remote_open(struct remote_block *block, struct bfs_buffer **buffer)
{
    return remote_open_segments(block, 0, count_segments(block), buffer);
}

int remote_open_index(struct remote_block *map, struct bfs_buffer **buffer)
{
    size_t count = (size_t)count_segments(map) + 1;
    struct holding *holding;
    int error = acquire(map, 0, count_segments(map), &holding);
    if (error || !holding)
        return error ? error : -ENOENT;
    uint64_t *index = calloc(count, sizeof *index);
    for (size_t i = 0; index && i < count; i++)
        index[i] = htobe64(holding->parcel.offsets[i]);
    release(holding, false);
    return index ? bfs_buffer_adopt(index, count * sizeof *index, buffer) : -ENOMEM;
}

/* ---- What is held ---- */

bool remote_copy_offsets(struct remote_block *map, uint64_t *offsets)
{
    pthread_mutex_lock(&map->depot->lock);
    const struct holding *whole = find(map, 0, count_segments(map));
    bool is_held = whole && whole->has_arrived && !whole->error;
    if (is_held)
        memcpy(offsets, whole->parcel.offsets, (whole->parcel.end + 1UL) * sizeof *offsets);
    pthread_mutex_unlock(&map->depot->lock);
    return is_held;
}

const char *remote_failure(struct remote_block *block, int *error)
{
    pthread_mutex_lock(&block->depot->lock);
    const struct holding *failed = block->holdings;
    while (failed && !(failed->error && (*error == 0 || *error == failed->error)))
        failed = failed->next_of_block;
    pthread_mutex_unlock(&block->depot->lock);
    if (!failed)
        return NULL;
    *error = failed->error;
    if (*error == -ENOENT && failed->cause)
        *error = -ENODATA; /* It was lost, and not dropped. */
    if (*error == -ENOENT)
        return "the application no longer has it";
    return failed->cause ? failed->cause : strerrordesc_np(-*error);
}

void remote_forget(struct remote_block *block)
{
    pthread_mutex_lock(&block->depot->lock);
    for (struct holding *holding = block->holdings, *next; holding; holding = next) {
        next = holding->next_of_block;
        if (holding->users == 0 && !holding->error)
            drop(holding);
    }
    pthread_mutex_unlock(&block->depot->lock);
}

void remote_free(struct remote_block *block)
{
    for (struct holding *holding = block->holdings, *next; holding; holding = next) {
        next = holding->next_of_block;
        drop(holding);
    }
}
