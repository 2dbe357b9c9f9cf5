/* blockfs skew --keys on the shuffles of RDDs, with no event log. */
#include "tests/mount/cli_rows.h"
#include "tests/support/mount.h"

#define RDDS "\"$SAMPLES-rdds\"/"
#define SKEW "blockfs skew --keys --json --factor 1.5 "

static const char *hottest(const char *folder)
{
    return sh(SKEW RDDS "%s | jq -c '.hot_keys[0] | [.key, .rows]'", folder);
}

MountTest(rdd_keys, are_named_with_all_their_values)
{
    static const char *const cases[][2] = {
        {"java/groupByKey", "[[\"hot\"],900]"},
        {"kryo/groupByKey", "[[\"hot\"],900]"},
        {"java/partitionBy", "[[[\"é\",7]],900]"},
        {"java/sortByKey", "[[\"hot\"],900]"},
        {"java/null", "[[null],900]"},
        {"java/join", "[[\"hot\"],901]"},
        {"java/jvm_groupByKey", "[[\"hot\"],900]"},
        {"kryo/jvm_groupByKey", "[[\"hot\"],900]"},
        {"java/jvm_sortByKey", "[[-1],900]"},
        {"kryo/jvm_sortByKey", "[[-1],900]"},
        {"java/jvm_tuple", "[[[\"é\",7]],900]"},
        {"kryo/jvm_tuple", "[[[\"é\",7]],900]"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_text(text("%s %s", cases[i][0], hottest(cases[i][0])),
                    text("%s %s", cases[i][0], cases[i][1]));
}

/* In Kryo each pair is "hot" in 5 bytes, and an Integer in 5. */
MountTest(rdd_keys, have_the_bytes_of_their_pairs)
{
    assert_text(sh(SKEW RDDS "kryo/jvm_groupByKey | jq '.hot_keys[0].bytes'"), "9000");
}

MountTest(rdd_keys, are_not_those_that_a_repartition_makes_up)
{
    static const char *const folders[] = {"java/repartition", "kryo/repartition",
                                          "java/jvm_repartition", "kryo/jvm_repartition"};
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++)
        assert_text(fields_of(sh(SKEW RDDS "%s", folders[i]), "hot_keys no_key"),
                    "[] an RDD's repartition deals out its records in turn, by no key");
}
