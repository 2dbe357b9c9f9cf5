/* blockfs skew --keys on the shuffles of RDDs, with no event log. */
#include "tests/mount/cli_rows.h"
#include "tests/support/mount.h"

#define RDDS "\"$SAMPLES-rdds\"/"
#define SKEW "blockfs skew --keys --json "

static const char *hottest(const char *folder)
{
    return sh(SKEW RDDS "%s | jq -c '.hot_keys[0] | [.key, .rows]'", folder);
}

MountTest(rdd_keys, are_named_with_all_their_values)
{
    static const char *const cases[][2] = {
        {"java/groupByKey", "[[\"hot\"],1080]"},
        {"kryo/groupByKey", "[[\"hot\"],1080]"},
        {"java/partitionBy", "[[[\"é\",7]],1080]"},
        {"java/sortByKey", "[[\"hot\"],1080]"},
        {"java/null", "[[null],1080]"},
        {"java/join", "[[\"hot\"],1081]"},
        {"java/jvm_groupByKey", "[[\"hot\"],1080]"},
        {"kryo/jvm_groupByKey", "[[\"hot\"],1080]"},
        {"java/jvm_sortByKey", "[[-1],1080]"},
        {"kryo/jvm_sortByKey", "[[-1],1080]"},
        {"java/jvm_tuple", "[[[\"é\",7]],1080]"},
        {"kryo/jvm_tuple", "[[[\"é\",7]],1080]"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_text(text("%s %s", cases[i][0], hottest(cases[i][0])),
                    text("%s %s", cases[i][0], cases[i][1]));
}

/* In Kryo each pair is "hot" in 5 bytes, and an Integer in 5. */
MountTest(rdd_keys, have_the_bytes_of_their_pairs)
{
    assert_text(sh(SKEW RDDS "kryo/jvm_groupByKey | jq '.hot_keys[0].bytes'"), "10800");
}

MountTest(rdd_keys, are_not_those_that_a_repartition_makes_up)
{
    static const char *const folders[] = {"java/repartition", "kryo/repartition",
                                          "java/jvm_repartition", "kryo/jvm_repartition"};
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++)
        assert_text(fields_of(sh(SKEW RDDS "%s", folders[i]), "hot_keys no_key"),
                    "[] an RDD's repartition deals out its records in turn, by no key");
    assert_text(fields_of(sh(SKEW "--shuffle 8 " RDDS "logged/blockmgr"), "hot_keys no_key"),
                "[] there are too few records to tell keys from the numbers of a repartition");
}

MountTest(rdd_keys, lie_hidden_behind_a_class_that_only_kryo_knows)
{
    const char *why = sh(SKEW RDDS "kryo/jvm_class | jq -r .no_key");
    assert_contains(why, "the RDD's records cannot be read: ");
    assert_contains(why, "org.apache.spark.util.StatCounter");
}

static const char *diagnosis_of(const char *folder)
{
    return sh(SKEW RDDS "%s | jq -c '[.cause, .remedy, .join]'", folder);
}

MountTest(rdd_keys, have_the_remedy_of_their_operation)
{
    assert_text(diagnosis_of("java/groupByKey"), "[\"hot_key\",\"combine\",null]");
    assert_text(diagnosis_of("kryo/jvm_groupByKey"), "[\"hot_key\",\"combine\",null]");
    assert_text(diagnosis_of("java/sortByKey"), "[\"hot_key\",\"finer_key\",null]");
    assert_text(diagnosis_of("java/join"), "[\"hot_key\",\"join_apart\",null]");
    assert_text(diagnosis_of("java/like_a_join"), "[\"hot_key\",\"combine\",null]");
    assert_text(diagnosis_of("java/reduceByKey"), "[null,null,null]");
    assert_text(diagnosis_of("java/distinct"), "[null,null,null]");
}

/* The shuffle has two pairs: one with an array of 70,000 bytes, and one with a single byte. */
MountTest(rdd_keys, of_one_large_pair_cannot_be_combined)
{
    const char *out = sh("blockfs skew --keys \"$SAMPLES\"/lz4/blockmgr");
    assert_contains(out, "Shuffle 2: a large row\n");
    assert_contains(out, "key = 0 has 1 row (68K)\n");
    assert_contains(out, "No salt or setting divides a row.");
}

/* The right side has the pairs whose values are even: 480 of the hot key, and all 120 others. */
MountTest(rdd_keys, show_a_join_that_multiplies)
{
    static const char *const folders[] = {"java/multiplying", "kryo/multiplying"};
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++) {
        const char *out =
            sh(SKEW RDDS "%s | jq -c '.join + {cause, hot: .hot_keys[0].key}'", folders[i]);
        assert_text(fields_of(out, "cause hot key rows other_rows input_rows output_rows"),
                    "join_multiplies [\"hot\"] [\"hot\"] 1080 480 1800 518520");
    }
}

/* The sides have 1,080 and 180 pairs of the hot key. A cogroup() of them makes one row of those. */
MountTest(rdd_keys, of_a_join_on_the_jvm_are_matched_across_its_shuffles)
{
    assert_text(sh(SKEW "--events " RDDS "logged/events.zstd " RDDS "logged/blockmgr | jq -sc "
                        "'sort_by(.shuffle)[] | select(.cause) |"
                        " [.shuffle, .cause, .remedy, .join.other_shuffle, .join.other_rows]'"),
                "[0,\"join_multiplies\",\"deduplicate\",1,180]\n"
                "[1,\"join_multiplies\",\"deduplicate\",0,1080]\n"
                "[2,\"join_multiplies\",\"deduplicate\",3,1080]\n"
                "[3,\"join_multiplies\",\"deduplicate\",2,1080]\n"
                "[4,\"hot_key\",\"combine\",null,null]\n"
                "[6,\"hot_key\",\"join_apart\",null,null]");
}
