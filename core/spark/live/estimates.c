/*
 * The driver's estimates of segments. Up to 2,000 reducers it has a byte for each, the logarithm of
 * its size. Above that it has a bitmap of the empty ones, that byte for huge ones, and one average.
 */
#include "spark/live/replies.h"

#include "base/cursor.h"

#include <math.h>
#include <pthread.h>

enum {
    COOKIE_WITHOUT_RUNS = 12346,
    COOKIE_WITH_RUNS = 12347,
    LEAST_WITH_OFFSETS = 4,
    LARGEST_ARRAY = 4096,
    CONTAINER_VALUES = 1 << 16
};

#define LOG_BASE 1.1

/* ---- Roaring bitmaps ---- */

/* Gets the values [first, end). */
typedef void run_visitor(uint64_t first, uint64_t end, void *context);

static uint64_t take_u16(struct cursor *in)
{
    return take_little_endian(in, sizeof(uint16_t));
}

static void take_container(struct cursor *in, uint64_t base, uint64_t values, bool has_runs,
                           run_visitor *visit, void *context)
{
    if (!has_runs && values > LARGEST_ARRAY) {
        struct bytes bits = take_bytes(in, CONTAINER_VALUES / 8);
        for (size_t bit = 0; bit < 8 * bits.size; bit++)
            if (bits.start[bit / 8] >> bit % 8 & 1)
                visit(base + bit, base + bit + 1, context);
        return;
    }
    uint64_t end = base;
    for (uint64_t left = has_runs ? take_u16(in) : values; left > 0 && !in->has_failed; left--) {
        uint64_t first = base + take_u16(in);
        if (first < end) /* Runs that overlap would cost time without bound. */
            cursor_fail(in);
        end = first + (has_runs ? take_u16(in) : 0) + 1;
        visit(first, end, context);
    }
}

static void take_runs(struct cursor *in, run_visitor *visit, void *context)
{
    uint64_t cookie = take_little_endian(in, sizeof(uint32_t));
    bool may_have_runs = (uint16_t)cookie == COOKIE_WITH_RUNS;
    if (!may_have_runs && cookie != COOKIE_WITHOUT_RUNS)
        cursor_fail(in);
    uint64_t count = may_have_runs ? (cookie >> 16) + 1 : take_little_endian(in, sizeof(uint32_t));
    struct bytes run_flags = take_bytes(in, may_have_runs ? (count + 7) / 8 : 0);
    struct cursor heads = cursor_over(take_bytes(in, 4 * count));
    take_bytes(in, !may_have_runs || count >= LEAST_WITH_OFFSETS ? 4 * count : 0);
    for (uint64_t i = 0, least_base = 0; i < count && !in->has_failed; i++) {
        uint64_t base = take_u16(&heads) << 16;
        uint64_t values = take_u16(&heads) + 1;
        if (base < least_base)
            cursor_fail(in);
        least_base = base + CONTAINER_VALUES;
        take_container(in, base, values, may_have_runs && run_flags.start[i / 8] >> i % 8 & 1,
                       visit, context);
    }
}

struct emptiness {
    uint64_t count;
    uint64_t end; /* of the last run */
};

static void count_run(uint64_t first, uint64_t end, void *context)
{
    struct emptiness *empty = context;
    *empty = (struct emptiness){empty->count + end - first, end};
}

struct bytes take_bitmap(struct cursor *in)
{
    struct cursor before = *in;
    take_runs(in, count_run, &(struct emptiness){0, 0});
    return in->has_failed ? (struct bytes){.size = 0} : taken_since(&before, in);
}

/* ---- Sizes ---- */

static uint64_t sizes_by_code[UINT8_MAX + 1];

static void compute_sizes(void)
{
    for (int code = 1; code <= UINT8_MAX; code++)
        sizes_by_code[code] = (uint64_t)pow(LOG_BASE, code);
}

static uint64_t size_of(uint8_t code)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compute_sizes);
    return sizes_by_code[code];
}

struct size_table {
    uint64_t *sizes;
    uint32_t reducers;
};

static void clear_run(uint64_t first, uint64_t end, void *context)
{
    const struct size_table *table = context;
    for (; first < end && first < table->reducers; first++)
        table->sizes[first] = 0;
}

void live_map_estimates(const struct live_map *map, uint32_t reducers, uint64_t *sizes)
{
    for (uint32_t i = 0; i < reducers; i++)
        sizes[i] =
            i < map->sizes.size ? size_of(map->sizes.start[i]) : map->average + !map->average;
    if (map->empty_reducers.size == 0)
        return;
    struct cursor in = cursor_over(map->empty_reducers);
    take_runs(&in, clear_run, &(struct size_table){sizes, reducers});
    for (in = cursor_over(map->huge_reducers); in.rest.size > 0;) {
        uint32_t reducer = (uint32_t)take_i32(&in);
        uint64_t size = size_of(take_u8(&in));
        if (reducer < reducers)
            sizes[reducer] = size;
    }
}

/* What a map with only an average says of its reducers. */
struct averaged {
    struct emptiness empty;
    uint64_t huge_count;
    uint64_t huge_bytes;
};

static struct averaged summarize(const struct live_map *map)
{
    struct averaged summary = {.huge_count = 0};
    struct cursor in = cursor_over(map->empty_reducers);
    take_runs(&in, count_run, &summary.empty);
    for (in = cursor_over(map->huge_reducers); in.rest.size > 0; summary.huge_count++) {
        take_i32(&in);
        summary.huge_bytes += size_of(take_u8(&in));
    }
    return summary;
}

/* The average is rounded down, and a huge segment's estimate is up to a tenth too high. */
bool map_may_have_reducers(const struct live_map *map, uint32_t reducers)
{
    struct averaged summary = summarize(map);
    if (reducers < summary.empty.end || reducers < summary.empty.count + summary.huge_count)
        return false;
    uint64_t small = reducers - summary.empty.count - summary.huge_count;
    uint64_t least = (small * map->average) + (uint64_t)((double)summary.huge_bytes / LOG_BASE);
    uint64_t most = (small * (map->average + 1)) + summary.huge_bytes;
    return !map->is_size_exact ||
           (map->size >= least && map->size <= most && (small == 0) == (map->average == 0));
}

uint64_t map_estimated_size(const struct live_map *map, uint32_t reducers)
{
    uint64_t size = 0;
    for (size_t i = 0; i < map->sizes.size; i++)
        size += size_of(map->sizes.start[i]);
    if (map->empty_reducers.size == 0)
        return size;
    struct averaged summary = summarize(map);
    return ((reducers - summary.empty.count - summary.huge_count) * map->average) +
           summary.huge_bytes;
}
