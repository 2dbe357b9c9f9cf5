/*
 * Offsets and watermarks. The expected values are those of Spark's own progress reports for the
 * fixture, whose sources are files, an empty folder and a rate.
 */
#include "tests/mount/state_spark.h"

static void set_first_offset(int batch, const char *line)
{
    sh("sed -i '3s/.*/%s/' copy/offsets/%d", line, batch);
}

StateTest(state_spark_position, each_source_and_the_watermark_are_listed_and_dumped)
{
    const char *expected =
        "[\"source-0\",{\"logOffset\":1}]\n[\"source-1\",null]\n[\"source-2\",2]\n"
        "[\"watermark\",{\"used\":\"2024-02-29T09:59:50.000Z\",\"used_ms\":1709200790000,"
        "\"next\":\"2024-02-29T10:00:50.000Z\",\"next_ms\":1709200850000}]";
    copy(COLLECTED);
    assert_text(sh("blockfs state dump --all --batch 1 copy | tail -n +3"
                   " | jq -c '[.state, .value]'"),
                expected);
    assert_text(sh("blockfs state dump copy | jq -r .state | uniq"), "default");
    sh("rm -r copy/state");
    assert_text(sh("blockfs state list --json --batch 1 copy 2> notes"
                   " | jq -c '[.state, .position]'"),
                expected);
    assert_text(sh("blockfs state dump --state watermark --batch 0 copy 2> notes | jq .value.used"),
                "null");
}

StateTest(state_spark_position, kafkas_offsets_move_by_topic_and_partition)
{
    copy(COLLECTED);
    set_first_offset(1, "{\"a\":{\"1\":5,\"0\":7}}");
    set_first_offset(2, "{\"a\":{\"0\":7,\"1\":9007199254740993},\"b\":{\"0\":1}}");
    const char *both = "--state source-0 --batch 1 --later-batch 2 copy";
    assert_text(sh("blockfs state diff %s | jq -c '[.change, .item, .old_value]'", both),
                "[\"changed\",{\"topic\":\"a\",\"partition\":1},5]\n"
                "[\"added\",{\"topic\":\"b\",\"partition\":0},null]");
    assert_text(sh("blockfs state list %s | tr -s ' '", both),
                "QUERY PART BEFORE POSITION MOVED\nsource-0 a 0 7 7 0\n"
                "source-0 a 1 5 9007199254740993 +9007199254740988\nsource-0 b 0 - 1 -");
}

StateTest(state_spark_position, the_watermark_moves_by_a_duration)
{
    const char *moved = "| awk 'NR > 1 { print $NF }' | xargs";
    const char *list = "blockfs state list --state watermark " COLLECTED;
    assert_text(sh("%s --batch 1 --later-batch 2 %s", list, moved), "+1m +60000 +1m +60000");
    assert_text(sh("%s --batch 2 --later-batch 0 %s", list, moved), "- - -2m -120000");
    assert_text(sh("%s --batch 0 --later-batch 0 %s", list, moved), "0 0 0 0");
    copy(COLLECTED);
    set_first_offset(1, "{\"a\":\"x\",\"b\":\"x\"}");
    set_first_offset(2, "{\"a\":\"x\",\"b\":\"y\"}");
    assert_text(sh("blockfs state list --state source-0 --batch 1 --later-batch 2 copy %s", moved),
                "0 changed");
}

StateTest(state_spark_position, any_other_offset_is_given_whole)
{
    static const char *const cases[][2] = {
        {"{\"reservoirVersion\":12,\"index\":-1}", "{\"reservoirVersion\":12,\"index\":-1}"},
        {"[123456789012345678901234567890,0.123456789]",
         "[123456789012345678901234567890,0.123456789]"},
        {"{0=5}", "\"{0=5}\""},
    };
    copy(COLLECTED);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        set_first_offset(2, cases[i][0]);
        assert_contains(sh("blockfs state dump --state source-0 copy"),
                        text("\"item\":null,\"value\":%s,", cases[i][1]));
        assert_contains(sh("blockfs state list --json --state source-0 copy"), cases[i][0]);
    }
}

StateTest(state_spark_position, growth_has_a_sign_and_a_unit)
{
    assert_contains(sh("blockfs state list --batch 0 --later-batch 2 " COLLECTED), " +448B ");
    assert_contains(sh("blockfs state list --batch 2 --later-batch 0 " COLLECTED), " -448B ");
}

StateTest(state_spark_position, the_mount_has_offsets_and_collected_values)
{
    state_mount(COLLECTED);
    assert_text(sh("cat state/latest/query/unkeyed/*/entries.jsonl"),
                sh("blockfs state dump --all --operator query " COLLECTED));
    assert_text(sh("jq -c .collected.buf_2.values state/batch-0/0/default/keys/alice"), "[1,-7]");
    state_unmount();
}
