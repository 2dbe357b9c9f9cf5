/* The names that a running application's UI gives to the commands and the views. */
#include "tests/support/mount.h"
#include "tests/support/recorded_ui.h"

#define BLOCKS FIXTURES_DIR "/spark-queries/4.1/blockmgr"
#define ORDER_ROW "{\"customer\":7,\"day\":\"1970-01-01\"}"
#define SALE_ROW "{\"id\":0,\"amount\":0.00}"
#define FIRST_ORDER " | grep -m1 '\"1970-01-01\"'"

static struct mock *serve(const char *moment)
{
    struct mock *mock = mock_start();
    mock_order(mock, "blocks '" BLOCKS "' only=shuffle_0_* on=1 stage=0");
    mock_order(mock, "blocks '" BLOCKS "' only=shuffle_1_* on=1 stage=1");
    mock_order(mock, "blocks '" BLOCKS "' only=rdd_* on=1");
    json_auto_t *recording = recording_load("4.1");
    json_t *replies = json_object_get(recording, moment);
    /* The mock's own has the partitions too, and only the name is needed of this one. */
    json_t *rdd = json_object_get(replies, "storage/rdd/22");
    if (rdd)
        json_object_set_new(rdd, "partitions",
                            json_pack("[{sssis[s]}]", "blockName", "rdd_22_0", "diskUsed",
                                      (int)stat_of(BLOCKS "/rdd_22_0").st_size, "executors", "1"));
    recording_replay(recording, moment, mock);
    return mock;
}

MountTest(application_names, come_while_the_query_runs)
{
    struct mock *mock = serve("join");
    assert_text(sh("blockfs skew --json $URL | jq -c '[.stage, .query, .partitioning, .columns]'"),
                "[0,\"join\",\"hashpartitioning(customer, 4)\",[\"customer\",\"day\"]]\n"
                "[1,\"join\",\"hashpartitioning(customer, 4)\",[\"customer\",\"name\"]]");
    assert_number(mock_count(mock, "ui */sql/*"), 1);
    assert_number(mock_count(mock, "* fetch *"), 0);
    assert_text(sh("blockfs rows --shuffle 0 $URL > rows; cat rows" FIRST_ORDER), ORDER_ROW);
    assert_text(sh("blockfs rows $URL shuffle_0_0_0.data > rows; cat rows" FIRST_ORDER), ORDER_ROW);
}

MountTest(application_names, come_for_a_cached_dataframe)
{
    struct mock *mock = serve("end");
    assert_text(sh("blockfs rows --limit 1 --rdd 22 $URL"), SALE_ROW);
    assert_number(mock_count(mock, "* open *"), 1);
}

MountTest(application_names, are_not_needed_for_the_rest)
{
    struct mock *mock = serve("join");
    mock_order(mock, "fault refuse 'ui */jobs'");
    assert_contains(sh("blockfs skew $URL"), "HTTP 500");
    assert_number(mock_count(mock, "ui */jobs"), 1);
    struct outcome rows = sh_try("blockfs rows --shuffle 0 $URL");
    assert_number(rows.status, 0);
    assert_contains(rows.out, "_c0");
    assert_contains(rows.err, "HTTP 500");
}

MountTest(application_names, do_not_come_from_map_ids_that_are_no_tasks)
{
    mock_order(serve("join"), "set spark.shuffle.useOldFetchProtocol true");
    assert_text(sh("blockfs skew --json --shuffle 1 $URL | jq -c '[.stage, .columns]'"),
                "[null,null]");
}

MountTest(application_names, yield_to_an_event_log)
{
    struct mock *mock = serve("join");
    assert_contains(
        sh_fails(1, "blockfs skew --events '" FIXTURES_DIR "/spark-plans/4.1/events.zstd' $URL"),
        "another application");
    assert_number(mock_count(mock, "ui */jobs"), 0);
}

MountTest(application_names, come_in_the_views_once_the_ui_tells)
{
    struct mock *mock = serve("join");
    mock_order(mock, "fault refuse 'ui */sql[?]*'");
    mount_new("mnt", text("app=%s", mock->url));
    assert_contains(sh("head -1 mnt/views/json/shuffle/*/shuffle_0_0_0.data"), "_c0");
    mock_order(mock, "heal");
    sh_eventually("grep -Fx '" ORDER_ROW "' mnt/views/json/shuffle/*/shuffle_0_0_0.data");
    assert_text(sh("cat mnt/views/rows/*/0/*/* > rows; cat rows" FIRST_ORDER), ORDER_ROW);
    assert_number(mock_count(mock, "ui */sql/*"), 1);
}

MountTest(application_names, come_in_the_view_of_a_cached_dataframe)
{
    struct mock *mock = serve("end");
    mock_order(mock, "shuffles 2-31 maps=1"); /* so that no id is asked for in vain */
    mount_new("mnt", text("app=%s", mock->url));
    assert_text(sh("head -1 mnt/views/json/rdd/*/rdd_22_0"), SALE_ROW);
}
