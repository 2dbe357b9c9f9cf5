/* The keys of the samples in spark-keys, whose README says what each shuffle holds. */
#include "spark/skew/census.h"
#include "spark/skew/skew.h"
#include "spark/sql/ddl.h"
#include "tests/support/files.h"
#include "tests/support/text.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <xxhash.h>

enum {
    LOWER,
    TO_DATE,
    DATE,
    SHA2,
    SORT,
    UNTYPED_SORT,
    SINGLE,
    NO_COLUMNS,
    NARROW_SIDE,
    WIDE_SIDE,
    NULL_SAFE_LEFT,
    NULL_SAFE_RIGHT,
    LONG_VALUE,
    SHUFFLES
};

static struct block_scan scan;
static struct map_indexes indexes;
static struct event_logs logs;
static struct history history;
static struct hot_keys found[SHUFFLES];

static void open_samples(void)
{
    char folder[] = FIXTURES_DIR "/spark-keys/blockmgr";
    scan.list.scope.prefix = "shuffle_";
    must(block_scan_run(&scan, (char *[]){folder}, 1));
    must(map_indexes_gather(&scan, 0, &indexes));
    must(event_logs_find(FIXTURES_DIR "/spark-keys/events", &logs));
    history.wants_readers = true;
    must(causes_read_history(&indexes, 0, &logs, ANY_SHUFFLE, false, &history));
    assert_number(history.shuffle_count, SHUFFLES);
    /* Only the event that was left out of the log, for its paths, names the zone. */
    history.shuffles[TO_DATE].exchange.zone = "America/New_York";
}

static void close_samples(void)
{
    for (size_t i = 0; i < SHUFFLES; i++)
        hot_keys_free(&found[i]);
    arena_free(&history.arena);
    arena_free(&logs.arena);
    free(indexes.all);
    block_scan_free(&scan);
}

TestSuite(hot_keys, .init = open_samples, .fini = close_samples);

/* The rows of a hot key compress so well that only a low factor is sure to find its reducer. */
static struct hot_keys *keys_of(int shuffle)
{
    size_t first = 0;
    while (indexes.all[first].shuffle != shuffle)
        first++;
    struct shuffle_stats stats = {.indexes = indexes.all + first,
                                  .index_count = map_indexes_in_shuffle(&indexes, first)};
    must(shuffle_stats_measure(&stats, 0.01, false));
    must(hot_keys_find(&stats, &history.shuffles[shuffle], NULL, &found[shuffle]));
    shuffle_stats_free(&stats);
    return &found[shuffle];
}

/* The types and values of the key with most rows, and their number. */
static const char *hottest_of(const struct hot_keys *keys)
{
    cr_assert_gt(keys->count, 0, "%s", keys->why_none);
    struct builder out = {.start = NULL};
    const struct hot_key *hottest = keys->all;
    for (size_t i = 1; i < keys->count; i++)
        hottest = keys->all[i].rows > hottest->rows ? &keys->all[i] : hottest;
    const char *value = hottest->values;
    for (size_t i = 0; i < keys->key.count; i++, value += strlen(value) + 1) {
        put_string(&out, i > 0 ? ", " : "");
        sql_put_type(&out, keys->key.parts[i].type);
        put_string(&out, text(" %s", value));
    }
    const char *words = text("%s: %" PRIu64, builder_string(&out), hottest->rows);
    builder_free(&out);
    return words;
}

static void assert_hottest(int shuffle, enum key_basis basis, const char *words)
{
    const struct hot_keys *keys = keys_of(shuffle);
    assert_text(hottest_of(keys), words);
    assert_number(keys->basis, basis);
}

Test(hot_keys, are_counted_by_the_value_of_an_expression)
{
    assert_hottest(LOWER, KEY_BY_VALUE, "STRING \"guest@x.org\": 600");
    assert_text(found[LOWER].key.parts->words, "lower(email)");
    assert_hottest(TO_DATE, KEY_BY_VALUE, "DATE \"2024-11-29\": 600");
}

Test(hot_keys, have_the_types_that_the_log_proves)
{
    assert_hottest(DATE, KEY_BY_VALUE, "DATE \"2024-11-29\": 600");
    cr_assert(found[DATE].key.parts->is_proved);
}

Test(hot_keys, are_the_inputs_of_an_unknown_function)
{
    assert_hottest(SHA2, KEY_BY_INPUTS, "STRING \"GUEST@x.org\": 200");
    cr_assert(found[SHA2].key.parts->is_input);
}

/* One value is beyond the evaluator's room, and no sample has it. */
Test(hot_keys, are_the_inputs_once_a_row_cannot_be_computed)
{
    assert_hottest(LONG_VALUE, KEY_BY_INPUTS, "STRING \"same\": 600");
}

/* Had Spark computed the dates in this zone, most rows would lie in other reducers. */
Test(hot_keys, are_not_computed_where_the_hash_disagrees)
{
    history.shuffles[TO_DATE].exchange.zone = "UTC";
    assert_number(keys_of(TO_DATE)->basis, KEY_BY_INPUTS);
}

Test(hot_keys, of_a_range_are_computed_only_where_certain)
{
    assert_hottest(SORT, KEY_BY_VALUE, "STRING \"guest@x.org\": 600");
    assert_hottest(UNTYPED_SORT, KEY_BY_INPUTS, "INT -7: 600");
}

Test(hot_keys, are_found_among_many_readings)
{
    assert_hottest(NULL_SAFE_LEFT, KEY_BY_VALUE,
                   "BIGINT 0, BOOLEAN true, BIGINT 0, BOOLEAN true, INT -7, BOOLEAN false: 600");
}

static uint64_t rows_of(struct hot_keys *keys, uint32_t reducer)
{
    const struct reducer_keys *counted;
    must(hot_keys_of_reducer(keys, reducer, &counted));
    assert_number(counted->count, 0);
    return counted->rows;
}

Test(hot_keys, are_not_needed_to_count_rows)
{
    assert_number(rows_of(keys_of(SINGLE), 0), 1000);
    assert_number(rows_of(keys_of(NO_COLUMNS), 3), 250);
}

/* A number has its slot, and an MD5 has 32 bytes more. */
Test(hot_keys, come_with_the_shares_of_the_columns)
{
    const struct hot_keys *keys = keys_of(SINGLE);
    assert_number(keys->column_count, 2);
    cr_assert_lt(fabs(keys->column_shares[0] - (8.0 / 48)), 1e-9);
    cr_assert_lt(fabs(keys->column_shares[1] - (40.0 / 48)), 1e-9);
}

/* Gives the same keys for each batch, whatever its records. */
static int make_up_keys(const void *count, struct key_batch *batch)
{
    for (uint64_t i = 0; i < *(const uint64_t *)count; i++)
        key_counter_add(batch->counter, (struct keyed_rows){XXH3_64bits(&i, sizeof i), 1, 1, 1});
    return 0;
}

Test(hot_keys, are_estimated_at_any_number)
{
    struct hot_keys *keys = keys_of(SINGLE);
    struct series reducer = census_reducer(keys->census, 0);
    for (uint64_t count = 1000; count < 500000; count *= 4) {
        struct key_reader reader = {make_up_keys, .context = &count};
        struct reducer_keys counted;
        must(tally_keys(&(struct tally){&reader, &reducer, NULL}, &keys->arena, &counted));
        assert_between(counted.distinct, count * 95 / 100, count * 105 / 100);
    }
}

Test(hot_keys, are_matched_by_value_across_a_join)
{
    struct hot_keys *narrow = keys_of(NARROW_SIDE);
    struct hot_keys *wide = keys_of(WIDE_SIDE);
    assert_number(narrow->key.parts->column, 0);
    const struct reducer_keys *theirs;
    uint64_t rows[100];
    must(hot_keys_of_reducer(narrow, narrow->all->reducer, &theirs));
    must(hot_keys_match(wide, narrow, theirs, rows));
    assert_number(rows[0], 3);

    /* On the narrow side, these have far less than 1% each. */
    must(hot_keys_of_reducer(wide, narrow->all->reducer, &theirs));
    must(hot_keys_match(narrow, wide, theirs, rows));
    cr_assert_gt(theirs->count, 5);
    for (size_t i = 0; i < theirs->count; i++) {
        long value = strtol(theirs->all[i].values, NULL, 10);
        assert_number(rows[i], value == -7 ? 600 : value % 5 >= 3);
    }
    assert_number(hot_keys_match(keys_of(SHA2), wide, theirs, rows), -ENODATA);
}
