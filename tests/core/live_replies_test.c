/* The parsers of an application's replies, on those of real Spark. */
#include "spark/live/replies.h"
#include "spark/live/rest.h"
#include "tests/support/files.h"
#include "tests/support/text.h"

static const char *const versions[] = {"3.5", "4.1"};
static struct arena arena;

static void free_arena(void)
{
    arena_free(&arena);
}

TestSuite(live_replies, .fini = free_arena);

static struct bytes recorded(size_t version, const char *name)
{
    const char *path = text(FIXTURES_DIR "/spark-replies/%s/%s", versions[version], name);
    return (struct bytes){(const uint8_t *)read_file(path), (size_t)stat_of(path).st_size};
}

Test(live_replies, tell_where_blocks_lie)
{
    for (size_t version = 0; version < 2; version++) {
        struct block_status status;
        assert_number(reply_read_block_status(recorded(version, "block.reply"), &arena, &status),
                      0);
        assert_number(status.location_count, 1);
        assert_text(status.locations->executor, "driver");
        assert_text(status.locations->host, "127.0.0.1");
        cr_assert(status.level.flags & LIVE_MEMORY && status.memory_bytes && !status.disk_bytes);

        assert_number(reply_read_block_status(recorded(version, "no-block.reply"), &arena, &status),
                      0);
        assert_number(status.location_count, 0);

        bool is_present[4];
        struct bytes presence = recorded(version, "presence.reply");
        assert_number(reply_read_presence(presence, 3, is_present), 0);
        cr_assert(is_present[0] && !is_present[1] && is_present[2]);
        assert_number(reply_read_presence(presence, 4, is_present), -EBADMSG);
    }
}

/* Cut to 16 bits, it would be another service's. */
Test(live_replies, a_port_out_of_range_is_refused)
{
    struct bytes reply = recorded(1, "block.reply");
    uint8_t *host = memmem(reply.start, reply.size, "127.0.0.1", strlen("127.0.0.1"));
    host[strlen("127.0.0.1") + 1] = 1;
    assert_number(reply_read_block_status(reply, &arena, &(struct block_status){0}), -EBADMSG);
}

Test(live_replies, statuses_are_the_same_in_a_broadcast)
{
    for (size_t i = 0; i < 4; i++) {
        struct live_shuffle direct = {0};
        struct live_shuffle joined = {0};
        struct status_broadcast broadcast;
        assert_number(
            reply_read_statuses(recorded(i / 2, "statuses.reply"), &arena, &direct, &broadcast), 0);
        cr_assert(direct.map_count == 2 && direct.reducers == 3 && broadcast.pieces == 0);
        assert_number(
            reply_read_statuses(recorded(i / 2, "by-broadcast.reply"), &arena, &joined, &broadcast),
            0);
        cr_assert(joined.map_count == 0 && broadcast.id == 2 && broadcast.pieces == 1);
        struct bytes pieces = recorded(i / 2, i % 2 ? "kryo.pieces" : "java.pieces");
        assert_number(reply_read_broadcast_statuses(pieces, &arena, &joined), 0);
        assert_number(joined.map_count, 2);
        cr_assert(bytes_equal(joined.maps[1].sizes, direct.maps[1].sizes));
    }
}

Test(live_replies, averages_keep_the_empty_and_the_huge_segments)
{
    for (size_t version = 0; version < 2; version++) {
        struct live_shuffle shuffle = {0};
        assert_number(reply_read_statuses(recorded(version, "averages.reply"), &arena, &shuffle,
                                          &(struct status_broadcast){0}),
                      0);
        cr_assert(shuffle.has_only_averages && shuffle.reducers == 0);
        uint64_t sizes[2500];
        live_map_estimates(shuffle.maps, 2500, sizes);
        cr_assert(sizes[0] > 5000 && sizes[0] > 10 * sizes[1]);
        for (size_t reducer = 1; reducer < 2500; reducer++)
            assert_number(sizes[reducer] > 0, reducer < 100);
        cr_assert(!map_may_have_reducers(shuffle.maps, 2499));
    }
}

Test(live_replies, one_that_is_cut_anywhere_is_refused)
{
    struct bytes block = recorded(1, "block.reply");
    while (block.size-- > 0)
        assert_number(reply_read_block_status(block, &arena, &(struct block_status){0}), -EBADMSG);
    struct bytes statuses = recorded(1, "averages.reply");
    while (statuses.size-- > 0)
        assert_number(reply_read_statuses(statuses, &arena, &(struct live_shuffle){0},
                                          &(struct status_broadcast){0}),
                      -EBADMSG);
}

static int count_element(const json_t *element, void *count)
{
    (void)element;
    ++*(int *)count;
    return 0;
}

/* The number of elements, or an error. */
static int visits(const char *json, const char *key)
{
    int count = 0;
    int error = json_visit_elements(bytes_of(json), key, count_element, &count);
    return error ? error : count;
}

Test(live_replies, an_array_is_visited_whole_or_is_an_error)
{
    assert_number(visits((const char *)recorded(1, "partitions.json").start, "partitions"), 2);
    assert_number(visits(" [ 1,\"],\\\"\" , {\"a\":[]},null ]\n", NULL), 4);
    assert_number(visits("{\"a\":{\"b\":[0]},\"b\":[1,2]}", "b"), 2);
    assert_number(visits("{\"a\":1}", "b"), 0);
    assert_number(visits("{}", "b"), 0);
    static const char *const bad[] = {
        "", "}", "[1]", "{\"a\":,\"b\":[]}", "{\"b\":[1,]}", "{\"b\":[1", "{\"a\":1", "{\"b\":{}}"};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        cr_expect(visits(bad[i], "b") == -EBADMSG, "%s", bad[i]);
}
