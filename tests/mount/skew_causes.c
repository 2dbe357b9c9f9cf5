/* The cause that blockfs skew --keys gives: for Spark's own queries, and at the edges of its rules.
 */
#include "spark/sql/hash.h"
#include "tests/mount/cli_rows.h"
#include "tests/support/dice.h"
#include "tests/support/mock_application.h"
#include "tests/support/mount.h"

#include <unistd.h>

#define BLOCKS "\"$SAMPLES-causes\"/blockmgr"
#define SKEW "blockfs skew --keys --events \"$SAMPLES-causes\"/events.zstd "
#define BY_NUMBER " | jq -sc 'sort_by(.shuffle)[]'"

/* What `filter` makes of each of the query's shuffles that has a cause. */
static const char *causes_of(const char *query, const char *filter)
{
    return sh("jq -c 'select(.query == \"%s\" and .cause) | %s' all", query, filter);
}

MountTest(causes, and_remedies_fit_real_queries)
{
    sh(SKEW "--json " BLOCKS BY_NUMBER " > all");
    const char *const cases[][2] = {
        {"skewed join", "[11,\"hot_key\",\"broadcast\",[7]]"},
        {"skewed full join", "[13,\"hot_key\",\"join_apart\",[7]]"},
        {"nulls on both sides",
         "[8,\"hot_key\",\"filter_nulls\",[null]]\n[9,\"hot_key\",\"filter_nulls\",[null]]"},
        {"window over all", "[17,\"one_partition\",\"partition_by\",null]"},
        {"sort by two values", "[18,\"few_keys\",\"finer_sort\",[0]]"},
        {"compressed away", "[19,\"hot_key\",\"finer_sort\",[7]]"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_text(causes_of(cases[i][0], "[.shuffle, .cause, .remedy, .hot_keys[0].key]"),
                    cases[i][1]);
    assert_text(causes_of("compressed away", ".hot_reducers"), "[]");
    assert_text(sh("jq -r 'select(.cause == null) | .query' all | uniq -c | awk '{$1 = $1} 1'"),
                "2 semi join\n2 one to many\n1 skewed join\n1 skewed full join\n"
                "2 turned into a broadcast\n1 group by\n1 chain of joins");
}

MountTest(causes, include_a_join_that_multiplies)
{
    const char *product = "[.cause, .join.key, .join.rows, .join.other_rows, .join.output_rows]";
    sh(SKEW "--json " BLOCKS BY_NUMBER " > all");
    assert_text(causes_of("one key multiplies", product),
                "[\"join_multiplies\",[7],300,500,150300]\n"
                "[\"join_multiplies\",[7],500,300,150300]");
    assert_text(causes_of("chain of joins", product), "[\"join_multiplies\",[7],500,300,150000]\n"
                                                      "[\"join_multiplies\",[7],300,500,150000]");
    assert_text(causes_of("all keys multiply", product),
                "[\"join_multiplies\",null,90,100,180000]\n"
                "[\"join_multiplies\",null,100,90,180000]");
    assert_text(fields_of(sh(SKEW "--json --shuffle 1 " BLOCKS), "shuffle cause"),
                "1 join_multiplies");
}

/* The plan is changed so that the key is the result of a function that blockfs does not know. */
MountTest(causes, do_not_advise_dropping_nulls_that_an_expression_reads)
{
    sh("zstd -dc \"$SAMPLES-causes\"/events.zstd |"
       " sed -E 's/hashpartitioning\\((k#[0-9]+L?),/hashpartitioning(unknown(\\1),/g' > log");
    assert_text(fields_of(sh("blockfs skew --keys --json --shuffle 8 --events log " BLOCKS),
                          "key_basis cause remedy"),
                "inputs hot_key join_apart");
}

/* The log is changed so that the joins have a condition, which lets through 2,000 pairs. */
MountTest(causes, weigh_the_pairs_that_a_condition_drops)
{
    sh("zstd -dc \"$SAMPLES-causes\"/events.zstd | sed -E 's/Join condition: None/Join condition:"
       " (a < b)/g; s/(SortMergeJoin [^\"]*, Inner)\"/\\1, (a < b)\"/g;"
       " s/\"Value\":\"(180000|150300)\"/\"Value\":\"2000\"/g' > log");
    assert_text(
        fields_of(sh("blockfs skew --keys --json --shuffle 2 --events log " BLOCKS), "query cause"),
        "all keys multiply null");
    assert_contains(sh("blockfs skew --keys --shuffle 0 --events log " BLOCKS),
                    " pairs for the join's condition to test");
}

/* A running application gives no count of a join's rows, and nor does this log. */
MountTest(causes, include_a_join_whose_rows_spark_has_not_counted)
{
    sh("zstd -dc \"$SAMPLES-causes\"/events.zstd | sed 's/\"Value\":\"180000\"/\"Value\":\"\"/g' > "
       "log");
    assert_text(
        fields_of(sh("blockfs skew --keys --json --shuffle 2 --events log " BLOCKS), "query cause"),
        "all keys multiply join_multiplies");
}

MountTest(causes, come_first_by_their_cost)
{
    sh(SKEW "--json " BLOCKS " > all");
    assert_text(sh("jq -s 'map(.lost_seconds // -1) | . == (sort | reverse)' all"), "true");
    assert_text(sh("jq -s 'map(select(.cause | not) | .shuffle) | . == sort' all"), "true");
    assert_text(fields_of(sh(SKEW "--json --top 2 " BLOCKS), "shuffle"), "1\n3");
    assert_contains(sh_fails(2, SKEW "--top 0 " BLOCKS), "--top needs a number from 1 up");
}

/* What `filter` makes of a query's causes, once sed has changed the log. */
static const char *after_edit(const char *script, const char *query, const char *filter)
{
    sh("zstd -dc \"$SAMPLES-causes\"/events.zstd | sed '%s' > log", script);
    sh("blockfs skew --keys --json --events log " BLOCKS " > all");
    return causes_of(query, filter);
}

MountTest(causes, have_remedies_that_fit_the_plan)
{
    const char *const cases[][3] = {
        {"s/FullOuter/LeftOuter/g", "skewed full join", "broadcast"},
        {"s/FullOuter/RightOuter/g", "skewed full join", "join_apart"},
        {"s/FullOuter/LeftSemi/g", "skewed full join", "broadcast"},
        {"s/ENSURE_REQUIREMENTS/REPARTITION_BY_NUM/g", "window over all", "drop_repartition"},
        {"s/ENSURE_REQUIREMENTS/REBALANCE_PARTITIONS_BY_COL/g", "skewed join", "lower_advisory"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_text(after_edit(cases[i][0], cases[i][1], ".remedy"), text("\"%s\"", cases[i][2]));
}

/* The unknown function keeps the null keys from being filtered out. */
MountTest(causes, on_the_right_of_a_semi_join_need_no_repeated_rows)
{
    const char *script = "s/FullOuter/LeftSemi/g; "
                         "s/hashpartitioning(\\(k#[0-9]*L*\\),/hashpartitioning(unknown(\\1),/g";
    assert_contains(after_edit(script, "nulls on both sides", ".remedy"), "distinct_side");
}

/* The log calls the window over all rows an aggregate. */
MountTest(causes, in_an_aggregate_have_the_remedy_of_its_function)
{
    const char *const cases[][2] = {
        {"collect_set", "collect_less"}, {"percentile", "approximate"}, {"mode", "two_steps"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const char *script = text(
            "s/\"Window \\[rank/\"SortAggregate functions=[%s/g; s/\"Window\"/\"SortAggregate\"/g",
            cases[i][0]);
        assert_text(after_edit(script, "window over all", ".remedy"), text("\"%s\"", cases[i][1]));
    }
}

/* Adaptive execution gave both values to one task. */
MountTest(causes, of_few_keys_cost_what_the_idle_cores_could_do)
{
    const char *percent = ".lost_seconds / .read_by[0].slowest_seconds * 10 | round * 10";
    assert_text(
        after_edit("s/Total Cores\":[0-9]*/Total Cores\":1/", "sort by two values", percent), "0");
    assert_text(
        after_edit("s/Total Cores\":[0-9]*/Total Cores\":5/", "sort by two values", percent), "80");
}

MountTest(causes, of_a_stream_are_told_once)
{
    const char *out = sh(SKEW BLOCKS " | tee text");
    assert_contains(out, "batch 2 of the stream");
    assert_contains(out, "the same in 3 more");
    assert_number(sh_number("grep -c 'batch . of the stream' text"), 1);
}

MountTest(causes, are_found_by_the_stage_that_reads)
{
    assert_text(fields_of(sh(SKEW "--json --stage 29 " BLOCKS), "shuffle cause"),
                "11 hot_key\n10 null");
    assert_contains(sh_fails(1, SKEW "--json --stage 26 " BLOCKS),
                    "stage 26 reads no shuffle; it writes shuffle 11, which stage 29 reads");
    assert_contains(sh_fails(1, SKEW "--stage 99 " BLOCKS), "the nearest are ");
    assert_contains(sh_fails(1, SKEW "--stage 27 " BLOCKS), "already written. Try stage 29,");
    sh("mkdir d; cp " BLOCKS "/shuffle_[01]_* d");
    assert_contains(sh_fails(1, SKEW "--stage 29 d"), "a shuffle that is not here");
    assert_contains(sh_fails(2, "blockfs skew --stage 29 d"), "--stage needs --events");
    assert_contains(sh_fails(2, SKEW "--stage two d"), "not 'two'");
}

/* Each of these maps has too few rows for a cause, but the log says that there are two. */
MountTest(causes, show_in_some_of_the_maps)
{
    sh("mkdir d; cp " BLOCKS "/shuffle_{6_15,7_17,10_25,11_27,17_44}_* d");
    assert_text(fields_of(sh(SKEW "--json d" BY_NUMBER), "shuffle cause"),
                "6 null\n7 null\n10 null\n11 hot_key\n17 one_partition");
}

/* Nearly all of these rows have one day, but the log does not say in which zone. */
MountTest(causes, are_not_ruled_out_by_the_inputs_of_a_key)
{
    assert_contains(sh("cd '%s/spark-keys'; blockfs skew --keys --shuffle 1 --events events "
                       "blockmgr",
                       FIXTURES_DIR),
                    "no input of the key has 1% of it, but the key itself may");
}

MountTest(causes, are_not_ruled_out_by_indexes_alone)
{
    sh("mkdir d; cp " BLOCKS "/shuffle_[23]_*.index d");
    assert_contains(sh(SKEW "d"), "the data files are missing");
    sh("mkdir e; cp \"$SAMPLES-sql\"/blockmgr/*/shuffle_0_*.index e");
    assert_text(
        fields_of(sh("blockfs skew --keys --json --events \"$SAMPLES-sql\"/events e"), "cause"),
        "unknown");
}

/* ---- Shuffles of one map, whose rows are one BIGINT ---- */

enum {
    REDUCERS = 200
};

static struct builder segments[REDUCERS];
static uint32_t reducers = REDUCERS;

static uint32_t place_among(uint32_t count, uint64_t key)
{
    static const struct sql_type bigint = {.kind = SQL_BIGINT};
    uint32_t hash = SQL_HASH_SEED;
    sql_hash_value(&bigint, &(struct sql_value){.word = key}, &hash);
    return sql_partition(hash, count);
}

static uint32_t place(uint64_t key)
{
    return place_among(reducers, key);
}

static void put_rows(struct builder *segment, uint64_t key, size_t rows)
{
    for (; rows > 0; rows--) {
        put_big_endian(segment, sql_fixed_size(1), 4);
        put_repeated(segment, 0, 8);
        put_little_endian(segment, key, 8);
    }
}

static void add_key(uint64_t key, size_t rows)
{
    put_rows(&segments[place(key)], key, rows);
}

static void add_even_keys(size_t keys, size_t rows)
{
    for (uint64_t key = dice_between(1ULL << 40, 1ULL << 41); keys > 0; keys--)
        add_key(key++, rows);
}

static void save(const char *path, struct builder *bytes)
{
    int fd = start_file(path, "");
    assert_number(write(fd, bytes->start, bytes->size), bytes->size);
    must(close(fd));
    builder_free(bytes);
}

/* Writes the rows that were added, and starts afresh. */
static void write_shuffle(void)
{
    struct builder data = {.start = NULL};
    struct builder index = {.start = NULL};
    put_big_endian(&index, 0, 8);
    for (struct builder *segment = segments; segment < segments + reducers; segment++) {
        put_bytes(&data, segment->start, segment->size);
        put_big_endian(&index, data.size, 8);
        segment->size = 0;
    }
    save("shuffle_0_0_0.data", &data);
    save("shuffle_0_0_0.index", &index);
}

static bool has_cause(const char *cause)
{
    write_shuffle();
    return strcmp(fields_of(sh("blockfs skew --keys --json . | tee out"), "cause"), cause) == 0;
}

MountTest(causes, are_not_seen_in_even_keys_that_meet_by_chance)
{
    const size_t counts[] = {45, 50, 100, 200, 400, 1000, 5000};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        add_even_keys(counts[i], 200000 / counts[i]);
        holds(has_cause("null"));
    }
}

MountTest(causes, tell_few_keys_from_a_hot_one_and_from_few_rows)
{
    add_even_keys(dice_between(4, 30), 5000);
    holds(has_cause("few_keys"));
    add_even_keys(4, 5000);
    holds(has_cause("few_keys"));
    assert_contains(sh("blockfs skew --keys ."), "; and 1 more key\n");
    add_even_keys(12, 500);
    holds(has_cause("null"));
    add_even_keys(12, 1000);
    add_key(1ULL << 50, 20000);
    holds(has_cause("hot_key"));
}

MountTest(causes, include_keys_below_five_times_the_median)
{
    add_even_keys(200000, 1);
    add_key(1, 2100);
    add_key(2, 2000);
    holds(has_cause("hot_key"));
    assert_text(sh("jq -c '[.hot_reducers, .hot_keys[].key]' out"), "[[],[1],[2]]");
    add_even_keys(200000, 1);
    add_key(1, 1100);
    holds(has_cause("null"));
}

MountTest(causes, include_a_hot_key_among_two_reducers)
{
    reducers = 2;
    add_even_keys(12000, 1);
    add_key(1, 8000);
    holds(has_cause("hot_key"));
    add_even_keys(12000, 1);
    add_key(1, 1500);
    holds(has_cause("null"));
    add_even_keys(5, 4000);
    holds(!has_cause("hot_key"));
}

MountTest(causes, blame_no_key_and_no_setting_for_a_single_partition)
{
    reducers = 1;
    add_even_keys(12000, 1);
    holds(has_cause("one_partition"));
    assert_text(fields_of(sh("cat out"), "remedy no_key"),
                "avoid_single all rows go to a single partition");
}

MountTest(causes, include_many_keys_in_one_reducer)
{
    add_even_keys(40000, 1);
    for (uint64_t key = 0; key < 400000; key++)
        add_key(key, place(key) == 7);
    holds(has_cause("many_keys"));
}

/* Rows of a BIGINT and a STRING. */
static void add_texts(uint64_t key, size_t rows, size_t length)
{
    struct builder *segment = &segments[place(key)];
    for (; rows > 0; rows--) {
        put_big_endian(segment, sql_fixed_size(2) + length, 4);
        put_repeated(segment, 0, 8);
        put_little_endian(segment, key, 8);
        put_little_endian(segment, (uint64_t)sql_fixed_size(2) << 32 | length, 8);
        put_repeated(segment, 'x', length);
    }
}

/* Adds 36K of small rows to each of 16 reducers, and gives the finding. */
static const char *among_small_rows(void)
{
    for (uint64_t key = 1000; key < 17000; key++)
        add_texts(key, 1, 8);
    holds(has_cause("hot_key"));
    return sh("jq -r .remedy out; blockfs skew --keys .");
}

MountTest(causes, tell_large_rows_from_many)
{
    reducers = 16;
    add_texts(1, 1, 1 << 20);
    assert_contains(among_small_rows(), "smaller_rows\nShuffle 0: a large row\n");
    add_texts(1, 3, 1 << 20);
    add_texts(1, 50, 8);
    const char *out = among_small_rows();
    assert_contains(out, "smaller_rows\nShuffle 0: large rows\n");
    assert_contains(out, "has 53 rows (3.0M), mostly in rows of about 1.0M\n");
    add_texts(1, 1000, 1 << 10);
    add_texts(1, 1, 128 << 10);
    assert_contains(among_small_rows(), "finer_key\nShuffle 0: a hot key\n");
}

/* None of these rows is large enough to make its key hot. */
MountTest(causes, blame_large_rows_that_meet_and_not_the_keys_beside_them)
{
    reducers = 16;
    for (uint64_t key = 0, added = 0; added < 8; key++) {
        add_texts(key, place(key) == 7, 40 << 10);
        added += place(key) == 7;
    }
    assert_contains(among_small_rows(), "smaller_rows\nShuffle 0: large rows\n");
}

MountTest(causes, by_url_need_few_reducers)
{
    add_even_keys(20000, 1);
    add_key(1, 210);
    write_shuffle();
    sh("for map in {1..19}; do for kind in data index; do "
       "ln shuffle_0_0_0.$kind shuffle_0_${map}_0.$kind; done; done");
    struct mock *mock = mock_start();
    mock_order(mock, "blocks %s", sh("pwd"));
    assert_text(sh("blockfs skew --keys --json $URL | jq -c '[.cause, .hot_keys[0].rows]'"),
                "[\"hot_key\",4200]");
    long long fetched = sh_number(
        "awk '$2 == \"fetch\" { n += split($4, r, \",\") } END { print n }' %s", mock->log);
    cr_assert(fetched < 20 * REDUCERS / 10, "%lld", fetched);
}

MountTest(causes, by_url_take_in_the_other_side_of_a_join)
{
    struct mock *mock = mock_start();
    for (int shuffle = 0; shuffle < 2; shuffle++)
        mock_order(mock,
                   "blocks '" FIXTURES_DIR "/spark-causes/blockmgr' only=shuffle_%d_* stage=%d",
                   shuffle, shuffle);
    sh("zstd -dc \"$SAMPLES-causes\"/events.zstd | sed 's/local-[0-9]*/app-1/' > log");
    assert_text(
        fields_of(sh("blockfs skew --keys --events log --json --shuffle 1 $URL"), "shuffle cause"),
        "1 join_multiplies");
}

MountTest(causes, do_not_include_keys_enough_for_any_cluster)
{
    enum {
        KEYS = 1500,
        ROWS = 20,
        MANY_REDUCERS = 20000
    };
    static size_t rows_in[MANY_REDUCERS];
    static uint64_t key_in[MANY_REDUCERS];
    for (uint64_t key = 1ULL << 40; key < (1ULL << 40) + KEYS; key++) {
        rows_in[place_among(MANY_REDUCERS, key)] = ROWS;
        key_in[place_among(MANY_REDUCERS, key)] = key;
    }
    struct builder data = {.start = NULL};
    struct builder index = {.start = NULL};
    put_big_endian(&index, 0, 8);
    for (size_t reducer = 0; reducer < MANY_REDUCERS; reducer++) {
        put_rows(&data, key_in[reducer], rows_in[reducer]);
        put_big_endian(&index, data.size, 8);
    }
    save("shuffle_0_0_0.data", &data);
    save("shuffle_0_0_0.index", &index);
    assert_text(fields_of(sh("blockfs skew --keys --json ."), "key_basis cause"), "value null");
}
