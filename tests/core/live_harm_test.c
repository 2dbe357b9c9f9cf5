/* What is not asked of a running application, since it would come to harm. */
#include "tests/core/live_app.h"

TestSuite(live_harm, .init = live_test_begin, .fini = live_test_end, .timeout = 60);

static void reply_with(const char *path, const char *json)
{
    write_file(scratch_path("reply"), json);
    mock_order(mock, "reply %s '%s'", path, scratch_path("reply"));
}

/* Executor 1 has 1,000 bytes free on its heap, and 50 off it. */
static int try_spilled(const char *level, const char *executor_fields)
{
    mock_order(mock, "partitions 1 1 size=100 held=disk level=%s", level);
    reply_with("executors",
               text("[{\"id\": \"1\", \"hostPort\": \"one\", %s, \"memoryMetrics\": "
                    "{\"totalOnHeapStorageMemory\": 1000, \"totalOffHeapStorageMemory\": 50}}]",
                    executor_fields));
    open_app(mock->url);
    list_app(RDDS, 1);
    return try_fetch("rdd_1_0");
}

Test(live_harm, a_block_on_disk_needs_room_for_all_that_can_come_back)
{
    assert_refused(try_spilled("MEMORY_AND_DISK_SER", "\"diskUsed\": 1001"), -ENOBUFS,
                   "only 1000 of the 1001 bytes");
    assert_number(mock_count(mock, "* open *"), 0);
    assert_number(try_spilled("MEMORY_AND_DISK_SER", "\"diskUsed\": 1000"), 0);
    assert_number(try_spilled("MEMORY_AND_DISK", "\"diskUsed\": 1001"), 0);

    reply_with("storage/rdd",
               "[{\"id\": 1, \"storageLevel\": \"Disk Memory Serialized 1x Replicated\"},"
               " {\"id\": 2, \"storageLevel\": \"Disk Serialized 1x Replicated\","
               "  \"dataDistribution\": [{\"address\": \"one\", \"diskUsed\": 5000}]}]");
    assert_number(try_spilled("MEMORY_AND_DISK_SER", "\"diskUsed\": 6000"), 0);
}

Test(live_harm, room_is_that_of_the_blocks_own_pool_less_what_tasks_take)
{
    const char *peak = "\"peakMemoryMetrics\": {\"OnHeapExecutionMemory\": 940}";
    assert_refused(try_spilled("OFF_HEAP", peak), -ENOBUFS, "only 50 of the 100 bytes");
    assert_number(try_spilled("MEMORY_AND_DISK_SER", peak), 0);
    assert_refused(try_spilled("MEMORY_AND_DISK_SER", text("%s, \"activeTasks\": 1", peak)),
                   -ENOBUFS, "only 60 of the 100 bytes");
}

Test(live_harm, an_rdd_that_has_become_objects_since_the_listing_is_not_asked_for)
{
    mock_order(mock, "partitions 1 1 level=DISK_ONLY");
    open_app(mock->url);
    list_app(RDDS, LIVE_ALL);
    mock_order(mock, "partitions 1 1 level=MEMORY_ONLY");
    assert_refused(try_fetch("rdd_1_0"), -EPERM, "--fetch-objects");
    assert_number(mock_count(mock, "* open *"), 0);
}

Test(live_harm, a_wrong_secret_is_tried_once)
{
    mock_order(mock, "partitions 1 1");
    mock_order(mock, "secret opensesame");
    settings.secret_file = scratch_path("secret");
    write_file(settings.secret_file, "openbarley");
    open_app(mock->url);
    list_app(RDDS, LIVE_ALL);
    for (int i = 0; i < 3; i++)
        assert_refused(try_fetch("rdd_1_0"), -EACCES, "refuses the secret");
    assert_number(mock_count(mock, "ERROR *"), 1);
}
