/* blockfs rows --events, on the blocks of ordinary queries. */
#include "tests/mount/sql_samples.h"

#define PLANS "\"$SAMPLES-plans\""
#define LOG PLANS "/4.1/events.zstd"
#define BLOCKS PLANS "/4.1/blockmgr"
#define ROWS "blockfs rows --limit 1 --events "

/* The times are those of the log's application, whatever the checkout's are. */
static void copy_blocks(int seconds_after_start)
{
    sh("cp -r " BLOCKS " blocks; start=$(zstd -dc " LOG " | jq 'select(.\"App ID\").Timestamp');"
       "touch -d @$((start / 1000 + %d)) blocks/*",
       seconds_after_start);
}

MountTest(column_names, come_in_all_three_forms)
{
    copy_blocks(10);
    const char *customer =
        "{\"customer_id\":0,\"full name\":\"n0\",\"score\":0.0,\"since\":\"2020-02-02\"}";
    const char *total = "{\"day\":\"2024-01-02\",\"count\":1,\"sum\":1.25,\"isEmpty\":false,"
                        "\"min\":\"1970-01-01T00:16:40.000Z\"}";
    assert_text(sh(ROWS LOG " --rdd 139 blocks 2>&1"), customer);
    assert_text(sh(ROWS LOG " blocks rdd_139_0 2>&1"), customer);
    assert_text(sh(ROWS LOG " --shuffle 10 blocks 2>&1"), total);
    assert_text(sh(ROWS LOG " blocks/shuffle_10_*.data 2>&1"), total);
}

MountTest(column_names, come_with_the_inferred_types_and_yield_to_a_schema)
{
    copy_blocks(10);
    struct outcome inferred = sh_try(ROWS LOG " --rdd 188 blocks");
    assert_contains(inferred.out, "{\"k\":1,\"v\":\"x\",\"d\":18263}");
    assert_contains(inferred.err, "no type for v, d;");
    assert_contains(inferred.err, "k BIGINT, v STRING, d INT");
    assert_text(sh(ROWS LOG " --schema 'a long, b string, c date' --rdd 188 blocks 2>&1"),
                "{\"a\":1,\"b\":\"x\",\"c\":\"2020-01-02\"}");
}

MountTest(column_names, come_only_from_the_log_that_fits)
{
    copy_blocks(10);
    sh("mkdir logs; cp " LOG " logs/a; cp " PLANS "/3.5/events.zstd logs/later");
    assert_contains(sh(ROWS "logs --rdd 139 blocks"), "full name");
    assert_contains(sh_fails(1, ROWS "logs/later --rdd 139 blocks"), "another application");
    sh("cp logs/a logs/b; zstd -dc logs/a > growing; truncate -s 300000 growing");
    struct outcome two = sh_try(ROWS "logs --rdd 139 blocks");
    assert_contains(two.out, "_c0");
    assert_contains(two.err, "give the right one");
    struct outcome early = sh_try(ROWS "growing --rdd 139 blocks");
    assert_contains(early.out, "_c0");
    assert_contains(early.err, "does not reach");
}

MountTest(column_names, do_not_come_from_the_log_of_an_earlier_or_a_later_run)
{
    copy_blocks(3600);
    struct outcome later = sh_try(ROWS LOG " --rdd 139 blocks");
    assert_contains(later.out, "_c0");
    assert_contains(later.err, "ended before");
    sh("setfattr -n user.blockfs.app -v local-1798885745960 blocks");
    assert_contains(sh(ROWS LOG " --rdd 139 blocks"), "full name");
    sh("rm -r blocks");
    copy_blocks(-30 * 24 * 3600);
    assert_contains(sh_fails(1, ROWS LOG " --rdd 139 blocks"), "began after");
}

MountTest(column_names, come_for_a_copy_of_a_block_that_spark_held_in_memory)
{
    assert_text(
        sh("cp -r \"$SAMPLES-values\"/4.1-java-encodings/* .; touch -d @0 blockmgr/*/*; " ROWS
           "events --rdd 18 blockmgr | jq -c keys"),
        "[\"ref\"]");
}
