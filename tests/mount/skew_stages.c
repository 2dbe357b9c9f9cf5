/* What blockfs skew --keys says of stages and shuffles whose files it does not have. */
#include "tests/mount/sql_samples.h"

#define JOINS "'" FIXTURES_DIR "/spark-joins'"
#define CAUSES "'" FIXTURES_DIR "/spark-causes'"
#define SKEW "blockfs skew --keys --events " JOINS "/events.zstd "
#define BLOCKS JOINS "/blockmgr"

MountTest(stages, with_a_broadcast_join_that_multiplies_are_found)
{
    sh(SKEW "--svg out.svg " BLOCKS " > out");
    assert_text(sh("head -5 out"),
                "Stage 1: a join multiplies rows\n"
                "  query    \"broadcast\", of the application \"pyspark-shell\"\n"
                "  cause    keys repeat on both sides, so 3,800 rows become 180,000\n"
                "  key      k = k; no shuffle here shows which values repeat\n"
                "  cost     about 97 ms lost: the slowest of 2 tasks took 97 ms; no spill");
    assert_text(sh("xmllint --xpath 'string((//*[@y])[1])' out.svg"),
                "Stage 1: a join multiplies rows");
    /* The cross join and the one-to-many join put out more rows than these. */
    assert_text(sh("grep '^[A-Z]' out"), "Stage 1: a join multiplies rows\n"
                                         "Stage 9: a join multiplies rows\n"
                                         "No skew in 3 shuffles (2.0K).");
    assert_contains(sh(SKEW "--top 1 " BLOCKS), "--top left out 1 more with a cause.");
    assert_text(sh(SKEW "--json " BLOCKS " | jq -sc 'map(.shuffle)'"), "[0,1,2]");
}

MountTest(stages, that_read_no_shuffle_are_described)
{
    assert_text(sh(SKEW "--stage 1 " BLOCKS " | grep ^Stage"), "Stage 1: a join multiplies rows");
    const char *out = sh(SKEW "--stage 10 " BLOCKS);
    assert_contains(out, "Stage 10: reads no shuffle\n  query    \"sum\"");
    assert_contains(out, "  tasks    the slowest of 2 tasks took ");
    assert_contains(out, "no spill\n  note     it writes shuffle 1, which stage 12 reads");
}

MountTest(stages, blame_the_side_of_a_join_that_is_left)
{
    sh("mkdir d; cp " CAUSES "/blockmgr/shuffle_2_* d");
    const char *skew = "blockfs skew --keys --events " CAUSES "/events.zstd d";
    assert_text(sh("%s --json | jq -c '[.cause, .join.output_rows, .join.rows]'", skew),
                "[\"join_multiplies\",180000,null]");
    assert_number(sh_number("%s | grep -c '\"all keys multiply\"'", skew), 1);
}

/* Shuffle 0 is deleted, and so is shuffle 2, which has no rows. */
MountTest(stages, whose_shuffles_are_gone_are_not_called_healthy)
{
    sh("mkdir d; cp " BLOCKS "/shuffle_1_* d");
    const char *line = sh(SKEW "d | tail -1");
    assert_contains(line,
                    "No skew in 1 shuffle (768B). But 1 more shuffle was not seen: "
                    "deleted by Spark, or on other nodes. To keep shuffles, watch with keep=");

    sh("zstd -dc " JOINS "/events.zstd | jq -c 'if .Event == \"SparkListenerTaskEnd\" and"
       " .\"Task Info\".Index == 0 then .\"Task Info\".\"Finish Time\" += 5000 else . end' > log");
    assert_text(sh("blockfs skew --keys --events log d | grep -o 'Stage [0-9]* read one, .* took'"),
                "Stage 9 read one, and its slowest task took");
}
