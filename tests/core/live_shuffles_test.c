/* The search for shuffles' ids. Each miss is an error in the driver's log, so they are counted. */
#include "tests/core/live_app.h"

TestSuite(live_shuffles, .init = live_test_begin, .fini = live_test_end, .timeout = 60);

static const char *listed_ids(int64_t wanted)
{
    mock_clear_log(mock);
    const struct live_listing *listing = list_app(SHUFFLES, wanted);
    const char *ids = "";
    for (size_t i = 0; i < listing->shuffle_count; i++)
        ids = text("%s%s%d", ids, i ? " " : "", listing->shuffles[i].id);
    return ids;
}

static int misses(void)
{
    return mock_count(mock, "ERROR *");
}

Test(live_shuffles, without_gaps_there_is_no_miss)
{
    open_app(mock->url);
    assert_text(listed_ids(LIVE_ALL), "");
    assert_number(mock_count(mock, "rpc *"), 0);
    mock_order(mock, "shuffles 0-2");
    assert_text(listed_ids(LIVE_ALL), "0 1 2");
    assert_number(misses(), 0);
    mock_order(mock, "shuffles 3-4");
    assert_text(listed_ids(LIVE_ALL), "0 1 2 3 4");
    assert_number(misses(), 0);
}

/* Shuffle 1 was cleaned up, and 3 never ran. */
Test(live_shuffles, a_gap_is_missed_once)
{
    mock_order(mock, "shuffles 0-2,4-6");
    mock_order(mock, "clean 1");
    open_app(mock->url);
    assert_text(listed_ids(LIVE_ALL), "0 2 4 5 6");
    assert_between(misses(), 2, 3);
    assert_text(listed_ids(LIVE_ALL), "0 2 4 5 6");
    assert_number(misses(), 0);
}

Test(live_shuffles, ids_are_found_after_the_ui_has_forgotten_the_first_stages)
{
    mock_order(mock, "shuffles 0-999");
    mock_order(mock, "clean 0-996");
    mock_order(mock, "retain 5");
    open_app(mock->url);
    assert_text(listed_ids(LIVE_ALL), "997 998 999");
    assert_between(misses(), 2, 80);
    listed_ids(LIVE_ALL);
    assert_number(misses(), 0);
}

Test(live_shuffles, misses_are_bounded_however_many_stages_there_are_and_an_id_can_be_named)
{
    mock_order(mock, "shuffles 0-199 maps=1");
    mock_order(mock, "clean 1-199");
    open_app(mock->url);
    listed_ids(LIVE_ALL);
    assert_between(misses(), 1, 80);
    assert_text(listed_ids(0), "0");
    assert_number(misses(), 0);
}

/* A map's id is then its partition's number, which some other stage's task may have. */
Test(live_shuffles, with_the_old_fetch_protocol_no_tasks_size_is_believed)
{
    mock_order(mock, "shuffles 0");
    mock_order(mock, "set spark.shuffle.useOldFetchProtocol true");
    open_app(mock->url);
    const struct live_shuffle *shuffle = list_app(SHUFFLES, 0)->shuffles;
    cr_assert(shuffle && !shuffle->maps->is_size_exact);
    assert_number(shuffle->stage, -1);
}
