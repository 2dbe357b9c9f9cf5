/* What blockfs skew --keys says, as text, as a picture and in JSON. */
#include "tests/mount/cli_rows.h"
#include "tests/mount/sql_samples.h"

#define SKEW "blockfs skew --keys "
#define WITH_LOG "--events " SQL_EVENTS " "
#define CAUSES_DIR "'" FIXTURES_DIR "/spark-causes'"
#define CAUSES "--events " CAUSES_DIR "/events.zstd " CAUSES_DIR "/blockmgr"

static const char *in_picture(const char *xpath)
{
    return sh("xmllint --xpath '%s' out.svg", xpath);
}

static void copy_shuffle(int shuffle)
{
    sh("mkdir -p d; cp " SQL_BLOCKS "/*/shuffle_%d_* d", shuffle);
}

MountTest(words, lead_with_the_costliest_cause)
{
    sh(SKEW "--svg out.svg " WITH_LOG SQL_BLOCKS " > out");
    assert_text(sh("head -5 out"),
                "Stage 4: a hot key in a join\n"
                "  query    \"daily report\", of the application \"reports\"\n"
                "  cause    a key's rows all go to one task: reducer 7 of 16 has 82% of the work\n"
                "  key      customer = \"ACME <Corp.>\" has 1,200 rows (164K)\n"
                "  cost     about 449 ms lost: its only task took 548 ms; no spill");
    assert_contains(sh("sed -n 6p out"), "  remedy   Broadcast the other side");
    assert_text(sh("tail -1 out"), "No skew in 2 other shuffles (15K).");
    assert_text(in_picture("string((//*[@y])[1])"), "Stage 4: a hot key in a join");
    assert_contains(in_picture("string(/)"), "customer = \"ACME <Corp.>\" has 1,200 rows");
    assert_text(sh(SKEW "--top 1 " WITH_LOG SQL_BLOCKS " | tail -1"),
                "--top left out 2 more with a cause. No skew in 2 other shuffles (15K).");
}

MountTest(words, fit_each_cause)
{
    static const char *const phrases[] = {
        "Stage 4: a join multiplies rows\n",
        "k = 7 has 500 rows on one side, and 300 on the other\n",
        "a typical k has 100 rows on one side, and 90 on the other\n",
        "Stage 46: one task gets all rows in a window\n",
        "remedy   Give the window a PARTITION BY, if its result may",
        "Stage 50: too few keys in a sort\n",
        "k = 0 has 6,000 rows (164K)\n           k = 1 has 6,000 rows",
        "query    batch 2 of the stream \"",
        "note     the same in 3 more of the stream's batches",
    };
    const char *out = sh(SKEW CAUSES);
    for (size_t i = 0; i < sizeof phrases / sizeof *phrases; i++)
        assert_contains(out, phrases[i]);
    assert_number(sh_number(SKEW "--stage 4 " CAUSES " | grep -c '^Stage'"), 1);
    assert_text(sh(SKEW "--json --shuffle 1 " CAUSES " | jq -c '.join | del(.input_rows)'"),
                "{\"other_shuffle\":0,\"key\":[7],\"rows\":500,\"other_rows\":300,"
                "\"output_rows\":150300}");
}

MountTest(words, give_the_key_of_an_rdd_no_column_or_type)
{
    const char *folder = "'" FIXTURES_DIR "/spark-rdds/java/groupByKey'";
    assert_contains(sh(SKEW "%s", folder), "key = \"hot\" has 1,080 rows");
    assert_text(fields_of(sh(SKEW "--json %s", folder), "key_basis key_columns key_types no_key"),
                "record null null null");
}

MountTest(words, spell_the_key_of_a_null_safe_join_as_the_query_does)
{
    assert_contains(sh(SKEW "--factor 1.5 --shuffle 10 --events \"$SAMPLES-keys\"/events "
                            "\"$SAMPLES-keys\"/blockmgr"),
                    "; a = null, b = null, small = -7 is 600 rows");
}

MountTest(words, for_a_healthy_job_are_one_line)
{
    copy_shuffle(1);
    copy_shuffle(4);
    sh(SKEW "--svg out.svg " WITH_LOG "d > out");
    assert_text(sh("cut -d: -f1 out"),
                "No skew in 2 shuffles (15K). But 3 more shuffles were not seen");
    assert_text(in_picture("string((//*[@y])[1])"), "No skew in 2 shuffles (15K). ");
    assert_text(
        sh(SKEW "d"),
        "No skew in 2 shuffles (15K). Give --events to check for joins that multiply rows.");
}

MountTest(words, do_not_call_healthy_what_was_not_read)
{
    copy_shuffle(1);
    sh("rm d/*.data");
    assert_text(sh(SKEW "d"), "Cannot tell for 1 shuffle: the data files are missing.");
    assert_text(sh(SKEW "--shuffle 1 d | sed -n 1p"),
                "Shuffle 1: cannot tell, since the data files are missing");
    assert_text(fields_of(sh(SKEW "--json d"), "cause unchecked"),
                "null the data files are missing");
    struct outcome encrypted = sh_try(SKEW ENCRYPTED);
    assert_contains(encrypted.err, "encrypted");
    cr_assert_null(strstr(encrypted.out, "No skew"), "%s", encrypted.out);
}

MountTest(words, give_all_figures_of_the_shuffles_that_were_asked_for)
{
    const char *out = sh(SKEW "--stage 4 " WITH_LOG SQL_BLOCKS);
    assert_contains(out, "Shuffle 0, stage 1, \"daily report\": hashpartitioning(customer, 16)\n");
    assert_contains(
        out,
        "hot: reducer 7 has 59% of all; customer = \"ACME <Corp.>\" is 1,200 rows, 99% of it\n");
    assert_contains(out, "Shuffle 1: no skew that matters\n");
    assert_contains(sh(SKEW "--shuffle 1 " WITH_LOG SQL_BLOCKS), "read by stage 4: its only task");
}

MountTest(words, say_what_share_of_the_maps_they_rest_on)
{
    copy_shuffle(2);
    sh("rm d/*_7_0.*");
    assert_contains(sh(SKEW WITH_LOG "d"), "saw only 2 of 3 maps (67%)");
    assert_text(fields_of(sh(SKEW "--json " WITH_LOG "d"), "maps all_maps"), "2 3");
}

MountTest(words, in_json_have_the_cause_and_its_cost)
{
    sh(SKEW "--json " WITH_LOG SQL_BLOCKS " > out");
    assert_text(sh("jq -sc 'map([.shuffle, .cause != null])' out"),
                "[[0,true],[3,true],[2,true],[1,false],[4,false]]");
    assert_text(sh("jq -sc 'first | [.cause, .remedy, .key_names, .key_basis, .join]' out"),
                "[\"hot_key\",\"broadcast\",[\"customer\"],\"value\",null]");
    assert_text(sh("jq -sc 'first.read_by' out"),
                "[{\"stage\":4,\"tasks\":1,\"slowest_seconds\":0.548,\"median_seconds\":0.548,"
                "\"spilled_bytes\":0}]");
    sh("jq -se 'first | (.column_bytes | length) == (.columns | length) and"
       " (.column_bytes | add * 100 | round) == 100' out");
}

/* Only the last of the shuffles has a hot reducer. */
MountTest(words, in_a_picture_of_many_shuffles_are_about_the_worst)
{
    sh("mkdir d; for end in data index; do cp " SQL_BLOCKS "/*/shuffle_2_7_0.$end "
       "d/shuffle_70_0_0.$end; tee d/shuffle_{0..69}_0_0.$end < " SQL_BLOCKS "/*/shuffle_1_0_0.$end"
       " > out; done");
    sh("blockfs skew --svg out.svg d > out");
    assert_text(in_picture("string((//*[@y])[1])"), "Shuffle 70 in d");
    assert_contains(in_picture("string(/)"), "These are the worst 64 of 71 shuffles.");
    sh(SKEW "--svg out.svg d > out");
    assert_between(strtol(in_picture("string(/*/@height)"), NULL, 10), 20000, 32767);
}
