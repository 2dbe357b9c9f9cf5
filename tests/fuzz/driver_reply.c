/* The input is read as each of the driver's replies, and as the statuses that lie within one. */
#include "spark/live/replies.h"
#include "tests/fuzz/fuzz.h"

#include <errno.h>

enum {
    BLOCKS = 3,
    MOST_REDUCERS = 70000, /* which reaches into a bitmap's second container */
    /* A larger zstd frame could rightly need more memory than the fuzzer allows. */
    MOST_ZSTD_BYTES = 1000
};

static bool is_read(int error)
{
    require(error == 0 || error == -EBADMSG || error == -ENOMEM);
    return error == 0;
}

static void check_location(const struct live_location *location)
{
    require(is_plain_name(bytes_of(location->executor)) && !strchr(location->executor, '/'));
    require(is_plain_name(bytes_of(location->host)) && location->port > 0);
}

static void check_estimates(const struct live_map *map, uint32_t reducers)
{
    static uint64_t sizes[MOST_REDUCERS];
    if (reducers > MOST_REDUCERS || !map_may_have_reducers(map, reducers))
        return;
    live_map_estimates(map, reducers, sizes);
    uint64_t sum = 0;
    for (uint32_t i = 0; i < reducers; i++)
        sum += sizes[i];
    /* Huge segments may be listed twice, or as empty too, and an average of zero is raised. */
    bool is_plain = map->sizes.size > 0 || (map->huge_reducers.size == 0 && map->average > 0);
    require(map_estimated_size(map, reducers) == sum || !is_plain);
}

static void check_shuffle(const struct live_shuffle *shuffle)
{
    for (size_t i = 0; i < shuffle->map_count; i++) {
        check_location(&shuffle->maps[i].location);
        require(shuffle->maps[i].id >= 0 && shuffle->maps[i].sizes.size == shuffle->reducers);
        check_estimates(&shuffle->maps[i],
                        shuffle->has_only_averages ? MOST_REDUCERS : shuffle->reducers);
    }
}

static void read_statuses(struct bytes reply, struct arena *arena)
{
    struct live_shuffle shuffle = {.id = 0};
    struct status_broadcast broadcast;
    if (is_read(reply_read_statuses(reply, arena, &shuffle, &broadcast)))
        check_shuffle(&shuffle);
}

/* No mutation survives compression, so this puts the input into a reply without any. */
static void read_wrapped(struct bytes statuses, uint8_t tag, struct arena *arena)
{
    static const char byte_array[] = "\xac\xed\0\5ur\0\2[B\0\0\0\0\0\0\0\0\2\0\0xp";
    struct builder reply = {.start = NULL};
    put_bytes(&reply, byte_array, sizeof byte_array - 1);
    put_big_endian(&reply, 1 + statuses.size, sizeof(int32_t));
    put_byte(&reply, tag);
    put_bytes(&reply, statuses.start, statuses.size);
    read_statuses(built(&reply), arena);
    builder_free(&reply);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = {data, size};
    if (size > MOST_ZSTD_BYTES && memmem(data, size, "\x28\xb5\x2f\xfd", 4))
        return 0;
    struct arena arena = {.allocations = NULL};
    struct block_status status;
    if (is_read(reply_read_block_status(input, &arena, &status))) {
        require(status.memory_bytes <= INT64_MAX && status.disk_bytes <= INT64_MAX);
        for (size_t i = 0; i < status.location_count; i++)
            check_location(&status.locations[i]);
    }
    is_read(reply_read_presence(input, BLOCKS, (bool[BLOCKS]){false}));

    read_statuses(input, &arena);
    read_wrapped(input, 0, &arena);
    read_wrapped(input, 1, &arena);
    struct live_shuffle shuffle = {.id = 0};
    if (is_read(reply_read_broadcast_statuses(input, &arena, &shuffle)))
        check_shuffle(&shuffle);
    arena_free(&arena);
    return 0;
}
