/* blockfs skew. */
#include "tests/mount/cli_verify_files.h"

#include <stdlib.h>

enum {
    MAX_REDUCERS = 512
};

static void write_map(const char *folder, int shuffle, int map, const uint64_t *sizes, size_t count)
{
    uint64_t offsets[MAX_REDUCERS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        offsets[i + 1] = offsets[i] + sizes[i];
    cr_assert(mkdir(folder, 0755) == 0 || errno == EEXIST);
    write_numbers(text("%s/shuffle_%d_%d_0.index", folder, shuffle, map), offsets, count + 1);
}

/* A jq filter over each shuffle, on one line. */
static const char *skew(const char *arguments, const char *filter)
{
    return sh("blockfs skew --json %s | jq -c '%s' | paste -sd' '", arguments, filter);
}

MountTest(skew, finds_the_hot_key_of_a_join)
{
    assert_text(skew("\"$SAMPLES/sql\"", "[.shuffle, .maps, .hot_reducers]"), "[0,3,[3]] [1,2,[]]");
    assert_text(skew("--shuffle 0 \"$SAMPLES/sql\"", ".reducer_bytes[]"),
                sh("awk '$1 ~ /^shuffle_0_[0-9]+_[0-9]+$/ { split($1, n, \"_\"); sum[n[4]] += $2 }"
                   " END { for (r = 0; r < 24; r++) print sum[r] }' \"$SAMPLES/sql/expected.tsv\" "
                   "| xargs"));
    assert_contains(sh("blockfs skew \"$SAMPLES/sql\""), "hot: reducer 3 has 54K, 83% of all");
}

MountTest(skew, the_rule_holds_at_its_edges)
{
    write_map("d", 0, 0, NUMBERS(10, 50));
    write_map("d", 1, 0, NUMBERS(10, 51));
    write_map("d", 2, 0, NUMBERS(0, 0, 0, 10, 11));
    write_map("d", 3, 0, NUMBERS(0, 1));
    write_map("d", 4, 0, NUMBERS(1000));
    write_map("d", 5, 0, NUMBERS(0, 0));
    write_map("d", 6, 0, NUMBERS(10, 11, 52));
    write_map("d", 7, 0, NUMBERS(10, 11, 53));
    assert_text(skew("d", ".hot_reducers"), "[] [1] [] [] [] [] [] [2]");
    assert_text(skew("--factor 4.9 d", ".hot_reducers"), "[1] [1] [] [] [] [] [2] [2]");
    sh("blockfs skew --svg all.svg d; for bad in 0.5 -1 nan inf '' five; do"
       " blockfs skew --factor \"$bad\" d && exit 1; test $? = 2; done");
}

MountTest(skew, holds_many_rows_against_a_fair_share_of_all_reducers)
{
    write_map("d", 0, 0, NUMBERS(90000, 90000, 0, 0, 0, 0, 0, 0, 0, 0));
    write_map("d", 1, 0, NUMBERS(90000, 90000, 0, 0, 0, 0, 0, 0, 0, 0, 0));
    write_map("d", 2, 0, NUMBERS(90000));
    write_map("d", 3, 0, NUMBERS(0, 90000));
    write_map("d", 4, 0, NUMBERS(900, 900, 0, 0, 0, 0, 0, 0, 0, 0, 0));
    for (int map = 0; map < 300; map++)
        write_map("d", 5, map, NUMBERS(62));
    assert_text(skew("d", ".hot_reducers"), "[] [0,1] [0] [1] [] []");
}

/* The rule for a few rows as the manual words it, in jq. */
#define HOT_BY_THE_RULE                                                             \
    "def median: sort | (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2;" \
    ".reducer_bytes as $b | [range($b | length) | . as $r | select($b[$r] > 0)"     \
    " | ($b | del(.[$r]) | map(select(. > 0))) as $others"                          \
    " | select($others != [] and $b[$r] > %s * ($others | median))]"

MountTest(skew, the_rule_holds_for_random_shuffles)
{
    static const uint64_t choices[] = {0, 0, 1, 2, 3, 5, 10, 11, 15, 25, 26, 50};
    unsigned seed = 1;
    for (int shuffle = 0; shuffle < 300; shuffle++) {
        uint64_t sizes[8];
        for (size_t i = 0; i < 8; i++)
            sizes[i] = choices[(size_t)rand_r(&seed) % (sizeof choices / sizeof *choices)];
        write_map("d", shuffle, 0, sizes, 1 + (size_t)shuffle % 8);
    }
    const char *factors[] = {"1", "2.5", "5"};
    for (size_t i = 0; i < sizeof factors / sizeof *factors; i++) {
        const char *arguments = text("--factor %s d", factors[i]);
        assert_text(skew(arguments, ".hot_reducers"),
                    skew(arguments, text(HOT_BY_THE_RULE, factors[i])));
    }
}

MountTest(skew, names_the_maps_that_feed_a_hot_reducer)
{
    for (int map = 0; map < 7; map++)
        write_map("d", 0, 10 * map, NUMBERS(1, 0, 100 + (uint64_t)(map * 3 % 7), 2));
    assert_text(skew("d", "[.median, .max, .empty_reducers, [.hot_maps[].maps[].map]]"),
                "[14,721,[1],[20,40,60,10,30]]");
}

MountTest(skew, adds_managers_together_by_application)
{
    mount_new("mnt", "");
    sh("mkdir -p n{1,2}/application_1700000000000_0001 n2/application_1700000000000_0002");
    write_map("n1/application_1700000000000_0001/blockmgr-a", 0, 0, NUMBERS(1));
    write_map("n2/application_1700000000000_0001/blockmgr-b", 0, 1, NUMBERS(2));
    write_map("n2/application_1700000000000_0002/blockmgr-c", 0, 0, NUMBERS(4));
    write_map("mnt/shuffle/d", 0, 2, NUMBERS(8));
    write_map("mnt/shuffle/e", 0, 3, NUMBERS(16));
    const char *filter = ".app // .path, .bytes";
    assert_text(skew("n1 n2", filter),
                "\"application_1700000000000_0001\" 3 \"application_1700000000000_0002\" 4");
    assert_text(skew("mnt", filter), "\"mnt/shuffle/d\" 8 \"mnt/shuffle/e\" 16");
    assert_contains(sh_try("blockfs skew mnt").err, "--one-app adds them together");
    assert_text(skew("--one-app mnt", filter), "null 24");
    assert_text(skew("--one-app mnt n1", filter), "\"application_1700000000000_0001\" 25");
    assert_text(skew("--one-app mnt n2", ".bytes"), "2 4 24");
    must(set_attribute("mnt/shuffle/d", "app", "application_1700000000000_0002"));
    assert_text(skew("mnt n2", ".bytes"), "2 12 16");
}

MountTest(skew, counts_a_live_map_once)
{
    mount_new("mnt", "");
    copy_hashed("sql", "mnt/local/blockmgr-a");
    assert_text(skew("--one-app mnt mnt/shuffle", ".reducer_bytes"),
                skew("\"$SAMPLES/sql\"", ".reducer_bytes"));
}

MountTest(skew, leaves_out_damaged_indexes)
{
    write_map("d", 0, 0, NUMBERS(1));
    write_map("d", 0, 1, NUMBERS(1, 2));
    write_file("d/shuffle_0_2_0.index", "");
    write_file("d/shuffle_0_3_0.index", "");
    write_file("d/shuffle_0_4_0.index", "short");
    write_numbers("d/shuffle_1_0_0.index", NUMBERS(0, 5, 4));
    write_numbers("d/shuffle_1_1_0.index", NUMBERS(0, 5, INT64_MAX));
    assert_contains(sh_fails(1, "blockfs skew --json d > out 2> err || { cat err >&2; exit 1; }"),
                    "d/shuffle_0_0_0.index is left out");
    assert_number(sh_number("grep -c 'is left out' err"), 6);
    assert_text(sh("jq -c '[.maps, .reducer_bytes]' out"), "[1,[1,2]]");
    assert_contains(sh_fails(1, "blockfs skew --shuffle 7 d"), "no shuffle 7; there are 0 and 1");
    assert_contains(sh_fails(1, "mkdir empty; blockfs skew empty"), "no index file");
}

MountTest(skew, draws_bars_on_a_terminal_only)
{
    write_map("d", 0, 0, NUMBERS(10, 100, 0));
    cr_assert_null(strchr(sh("blockfs skew d"), '#'));
    const char *screen = sh("script -qec 'blockfs skew d' /dev/null");
    assert_contains(screen, "0   10B #####\r");
    assert_contains(screen, "1  100B ################################################## hot\r");
}

static const char *in_picture(const char *xpath)
{
    if (sh_try("command -v xmllint").status != 0)
        cr_skip_test("xmllint is not installed");
    return sh("xmllint --xpath '%s' out.svg", xpath);
}

MountTest(skew, bins_a_large_picture_and_keeps_its_hot_reducer)
{
    uint64_t sizes[401];
    for (size_t i = 0; i < 401; i++)
        sizes[i] = i == 333 ? 1000 : 10;
    for (int map = 0; map < 70; map++)
        write_map("d", 0, map, sizes, 401);
    sh("blockfs skew --svg out.svg d");
    assert_between(strtol(in_picture("count(//*[@width])"), NULL, 10), 64 * 200, 66 * 200);
    assert_text(in_picture("count(//*[text() = \"333\"])"), "1");
    assert_contains(sh_fails(1, "blockfs skew --svg /dev/full d"), "cannot write /dev/full");
}

MountTest(skew, names_stay_text)
{
    write_map("'\"<&]]>\x1b\n\xf0\x9f\x94\xa5", 0, 0, NUMBERS(1));
    write_map("z\xff\xef\xbf\xbf", 0, 0, NUMBERS(1));
    assert_text(skew("*", ".path"),
                "\"'\\\"<&]]>\\u001b\\n\xf0\x9f\x94\xa5\" \"z\\\\xff\\\\xef\\\\xbf\\\\xbf\"");
    assert_contains(sh("blockfs skew --svg out.svg *"), "in '\"<&]]>\\x1b\\x0a\xf0\x9f\x94\xa5\n");
    const char *picture = in_picture("string(/)");
    assert_contains(picture, "in '\"<&]]>\ufffd\ufffd\xf0\x9f\x94\xa5\n");
    assert_contains(picture, "in z\ufffd\ufffd\n");
}

MountTest(skew, counts_a_copy_once)
{
    sh("mkdir application_1700000000000_0001");
    copy_hashed("sql", "application_1700000000000_0001/blockmgr-a");
    copy_flat("sql", "application_1700000000000_0001/copy");
    const char *filter = "[.maps, .reducer_bytes, .hot_maps, .may_repeat_maps]";
    assert_text(skew("application_1700000000000_0001", filter), skew("\"$SAMPLES/sql\"", filter));
    assert_text(skew("application_1700000000000_0001", ".copies"), "3 2");
    assert_contains(sh("blockfs skew application_1700000000000_0001"), "copies: 3, not counted");
    sh("mv application_1700000000000_0001 d");
    assert_text(skew("--one-app d", filter), skew("\"$SAMPLES/sql\"", filter));
}

MountTest(skew, takes_the_newest_sound_index_of_a_map)
{
    write_map("a", 0, 0, NUMBERS(1, 1));
    write_map("b", 0, 0, NUMBERS(2, 2));
    sh("mkdir c; printf short > c/shuffle_0_0_0.index; touch -d yesterday a/*; touch -d tomorrow "
       "c/*");
    assert_text(skew("--one-app a b", "[.maps, .bytes, .copies]"), "[1,4,1]");
    assert_contains(sh_fails(1, "blockfs skew --json --one-app a b c > out"),
                    "c/shuffle_0_0_0.index is left");
    assert_text(sh("jq .bytes out"), "4");
}

MountTest(skew, says_when_a_map_may_have_been_computed_again)
{
    const char *filter = "[.maps, .bytes, .may_repeat_maps, .identical_maps]";
    write_map("d", 0, 0, NUMBERS(1, 2));
    write_map("d", 0, 1, NUMBERS(2, 1));
    assert_text(skew("d", filter), "[2,6,false,[]]");
    cr_assert_null(strstr(sh("blockfs skew d"), "computed again"));
    write_map("d", 0, 5, NUMBERS(2, 2));
    assert_text(skew("d", filter), "[3,10,true,[]]");
    assert_contains(sh("blockfs skew d"), "computed again may count twice");
    write_map("d", 0, 2, NUMBERS(2, 1));
    write_map("d", 0, 3, NUMBERS(1, 2));
    write_map("d", 0, 4, NUMBERS(2, 1));
    write_map("d", 0, 6, NUMBERS(0, 0));
    write_map("d", 0, 7, NUMBERS(0, 0));
    assert_text(skew("d", filter), "[8,19,false,[[0,3],[1,2,4]]]");
    cr_assert_null(strstr(sh("blockfs skew d"), "identical"));
}

static void assert_rerun_status(const char *folder, int status)
{
    struct outcome outcome = sh_try("blockfs skew --shuffle 0 %s", folder);
    cr_assert_eq(outcome.status, status, "%s: %s", folder, outcome.err);
    cr_assert(status ? strstr(outcome.err, "computed again") != NULL : !outcome.err[0]);
}

/* Each letter is a map of that content, and each dot an id that no map of shuffle 0 has. */
MountTest(skew, fails_only_where_equal_maps_lie_across_a_gap)
{
    static const struct {
        const char *maps;
        int status, without_data;
    } cases[] = {
        {"ab..ab", 1, 1},     {"a.a.a.b", 0, 0},  {"ab..ab..ab", 1, 0}, {"a.a", 1, 0},
        {"abcd.c", 1, 0},     {"b..ab", 1, 0},    {"ab.a.a", 1, 0},     {"abab", 0, 0},
        {"aab..aab", 1, 1},   {"aaaa", 0, 0},     {"aa..aa", 0, 0},     {"ab..cd", 0, 0},
        {"aa.a", 0, 0},       {"ab11ab", 0, 0},   {"z.z", 0, 0},        {"a.a.a", 0, 0},
        {"ba.a.a.a.a", 0, 0}, {"ab.acdef", 0, 0},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const char *maps = cases[i].maps;
        for (int id = 0; maps[id]; id++) {
            if (maps[id] == '.')
                continue;
            uint64_t sizes[] = {maps[id] == 'z' ? 9 : 90, 'z' - (uint64_t)maps[id] + 90};
            write_map(maps, maps[id] == '1', id, sizes, 2);
            sh("head -c %d <(yes %c) > %s/shuffle_%d_%d_0.data", (int)(sizes[0] + sizes[1]),
               maps[id], maps, maps[id] == '1', id);
        }
        assert_rerun_status(maps, cases[i].status);
        sh("rm %s/*.data", maps);
        assert_rerun_status(maps, cases[i].without_data);
    }
}

MountTest(skew, takes_equal_sizes_for_equal_rows_only_beyond_chance)
{
    for (int map = 0; map <= 2; map += 2) {
        write_map("varied", 0, map, NUMBERS(901, 950, 912, 987, 933, 904, 971, 928));
        write_map("even", 0, map, NUMBERS(900, 900, 900, 936, 936, 936, 900, 900));
        write_map("counts", 0, map, NUMBERS(61, 62, 61, 63, 62, 61, 62, 63));
        write_map("lost", 0, map, NUMBERS(900));
    }
    sh("head -c 900 <(yes) > lost/shuffle_0_2_0.data");
    assert_rerun_status("varied", 1);
    assert_rerun_status("even", 0);
    assert_rerun_status("counts", 0);
    assert_rerun_status("lost", 1);
}
