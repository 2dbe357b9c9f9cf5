/* Listing and fetching a running application's blocks, and what its failures become. */
#include "tests/core/live_app.h"

#include <glob.h>

TestSuite(live_fetch, .init = live_test_begin, .fini = live_test_end, .timeout = 60);

static void assert_fetched(const char *folder, const char *name)
{
    glob_t found;
    assert_number(glob(text("%s/*/%s", folder, name), 0, NULL, &found), 0);
    const char *path = text("%s", found.gl_pathv[0]);
    globfree(&found);
    struct bytes stored = {(const uint8_t *)read_file(path), (size_t)stat_of(path).st_size};
    cr_assert(bytes_equal(built(&fetched), stored), "%s differs", name);
}

Test(live_fetch, lists_without_fetching_and_opens_one_block_at_a_time)
{
    static const char *const names[] = {"rdd_1_0",
                                        "rdd_1_1",
                                        "rdd_1_2",
                                        "rdd_3_0",
                                        "rdd_3_1",
                                        "broadcast_0_piece0",
                                        "broadcast_0_piece1",
                                        "broadcast_0_piece2"};
    mock_order(mock, "blocks '%s'", CACHE_SAMPLES);
    open_app(mock->url);
    assert_number(list_app(RDDS | BROADCASTS | SHUFFLES, LIVE_ALL)->block_count, 8);
    assert_number(mock_count(mock, "* open *"), 0);
    for (size_t i = 0; i < 8; i++) {
        assert_number(try_fetch(names[i]), 0);
        assert_fetched(CACHE_SAMPLES, names[i]);
        assert_number(mock_count(mock, text("* open %s", names[i])), 1);
    }
    assert_number(mock_count(mock, "* open *"), 8);
    assert_number(mock_count(mock, "ERROR *"), 0);
}

Test(live_fetch, gives_each_map_as_its_data_file)
{
    mock_order(mock, "blocks '%s'", SHUFFLE_SAMPLES);
    open_app(mock->url);
    const struct live_listing *listing = list_app(SHUFFLES, LIVE_ALL);
    assert_number(listing->shuffle_count, 3);
    assert_number(mock_count(mock, "* fetch *"), 0);
    for (const struct live_shuffle *shuffle = listing->shuffles; shuffle < listing->shuffles + 3;
         shuffle++) {
        for (size_t i = 0; i < 2 * shuffle->map_count; i++) {
            const struct live_map *map = &shuffle->maps[i / 2];
            assert_number(try_fetch_map(shuffle, i / 2, i % 2), 0);
            assert_fetched(SHUFFLE_SAMPLES,
                           text("shuffle_%d_%lld_0.data", shuffle->id, (long long)map->id));
            cr_assert(map->is_size_exact && map->size == fetched.size);
        }
    }
    assert_number(mock_count(mock, "ERROR *"), 0);
}

Test(live_fetch, finds_the_reducers_of_a_shuffle_with_only_averages)
{
    mock_order(mock, "shuffles 0 reducers=2500 size=2");
    open_app(mock->url);
    const struct live_shuffle *shuffle = list_app(SHUFFLES, LIVE_ALL)->shuffles;
    cr_assert(shuffle && shuffle->has_only_averages);
    assert_number(shuffle->reducers, 2500);
    assert_number(try_fetch_map(shuffle, 1, true), 0);
    assert_number(fetched.size, 5000);
}

Test(live_fetch, does_not_ask_an_executor_for_a_block_that_has_gone)
{
    mock_order(mock, "partitions 1 2");
    open_app(mock->url);
    list_app(RDDS, LIVE_ALL);
    mock_order(mock, "drop rdd_1_0");
    assert_number(try_fetch("rdd_1_0"), -ENOENT);
    assert_number(mock_count(mock, "* open *"), 0);
    assert_text(last_cause(), "");

    mock_order(mock, "fault miss '2 open *'");
    assert_number(try_fetch("rdd_1_1"), -ENOENT);
    assert_contains(last_cause(), "though the driver lists rdd_1_1");
}

Test(live_fetch, names_an_executor_that_cannot_be_reached_and_reads_the_others)
{
    mock_order(mock, "partitions 1 2");
    mock_order(mock, "stop 2");
    open_app(mock->url);
    assert_number(list_app(RDDS, LIVE_ALL)->block_count, 2);
    assert_refused(try_fetch("rdd_1_1"), -EHOSTUNREACH, "cannot reach executor 2 at 127.0.0.1:");
    assert_number(try_fetch("rdd_1_0"), 0);

    mock_order(mock, "stop rpc");
    assert_refused(try_list(BROADCASTS, LIVE_ALL), -EHOSTUNREACH, "cannot reach the driver");
}

Test(live_fetch, a_bad_reply_is_an_error_and_the_next_fetch_works)
{
    static const struct {
        const char *fault;
        int code;
        const char *words;
    } cases[] = {
        {"cut '1 open *'", -ECONNRESET, "has closed the connection"},
        {"huge '1 open *'", -ECONNRESET, "has closed the connection"},
        {"nonsense '1 open *'", -EPROTO, "does not answer in Spark's protocol"},
        {"refuse '1 open *'", -EIO, "cannot send rdd_1_0: java.io.NotSerializableException"},
        {"cut 'rpc *'", -ECONNRESET, "has closed the connection"},
        {"huge 'rpc *'", -EPROTO, "does not answer in Spark's protocol"},
        {"nonsense 'rpc *'", -EPROTO, "does not answer in Spark's protocol"},
        {"refuse 'rpc *'", -EPROTO, "refuses a question"},
    };
    mock_order(mock, "partitions 1 1 size=100");
    open_app(mock->url);
    list_app(RDDS, LIVE_ALL);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        mock_order(mock, "fault %s", cases[i].fault);
        assert_refused(try_fetch("rdd_1_0"), cases[i].code, cases[i].words);
        mock_order(mock, "heal");
        assert_number(try_fetch("rdd_1_0"), 0);
        assert_number(fetched.size, 100);
    }
}

Test(live_fetch, asks_for_objects_only_if_told_to_and_never_after_a_failure)
{
    mock_order(mock, "partitions 1 2 level=MEMORY_ONLY");
    mock_order(mock, "partitions 2 1 level=MEMORY_ONLY 'name=In-memory table t'");
    open_app(mock->url);
    cr_assert(!list_app(RDDS, LIVE_ALL)->blocks->is_size_exact);
    assert_refused(try_fetch("rdd_1_0"), -EPERM, "--fetch-objects");
    assert_number(mock_count(mock, "* open *"), 0);
    assert_number(try_fetch("rdd_2_0"), 0);

    settings.fetches_objects = true;
    open_app(mock->url);
    list_app(RDDS, LIVE_ALL);
    assert_number(try_fetch("rdd_1_1"), 0);
    mock_order(mock, "fault refuse '1 open *'");
    assert_number(try_fetch("rdd_1_0"), -EIO);
    mock_order(mock, "heal");
    assert_refused(try_fetch("rdd_1_0"), -EPERM, "not fetched again");
    assert_number(mock_count(mock, "1 open rdd_1_0"), 1);
}

Test(live_fetch, needs_the_right_secret_and_never_shows_it)
{
    mock_order(mock, "partitions 1 1");
    mock_order(mock, "secret opensesame");
    assert_refused(try_open(mock->url), -EACCES, "--secret-file");
    settings.secret_file = scratch_path("secret");
    assert_refused(try_open(mock->url), -ENOENT, "cannot read the secret in");
    write_file(settings.secret_file, " \n");
    assert_refused(try_open(mock->url), -EINVAL, "is empty");

    write_file(settings.secret_file, "openbarley\n");
    open_app(mock->url);
    list_app(RDDS, LIVE_ALL);
    assert_refused(try_fetch("rdd_1_0"), -EACCES, "refuses the secret");
    cr_assert(!strstr(last_cause(), "barley"));

    write_file(settings.secret_file, "\ufeffopensesame\r\n");
    open_app(mock->url);
    list_app(RDDS, LIVE_ALL);
    assert_number(try_fetch("rdd_1_0"), 0);
}
