/* What a guess for UnsafeRows makes of a count, names and types that are known beforehand. */
#include "base/error.h"
#include "spark/rows/sql_shuffle.h"
#include "spark/rows/unsafe_rows.h"
#include "tests/core/captured_log.h"
#include "tests/support/dice.h"
#include "tests/support/files.h"
#include "tests/support/text.h"

#define ROW(...) \
    ((struct bytes){(const uint8_t *)(uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__})})
#define SLOT(offset, size) ((uint64_t)(offset) << 32 | (size))

static const struct row_kind carried = {.name = "rows", UNSAFE_ROWS};
static const struct sql_type date_type = {.kind = SQL_DATE};
static const struct sql_type binary_type = {.kind = SQL_BINARY};

struct trial {
    const struct row_kind *kind;
    uint32_t column_count;
    const char *ddl;
    struct known_columns known;
    int surveys;
};

static int count_survey(void *trial, row_observer *observe, void *state)
{
    (void)observe;
    (void)state;
    ((struct trial *)trial)->surveys++;
    return 0;
}

/* The line of `shown` once the format is fitted to `sampled`, or else the error. */
static const char *printed(struct trial *trial, struct bytes sampled, struct bytes shown)
{
    struct row_sample sample = {trial->kind, .column_count = trial->column_count};
    struct row_format format = {.known = trial->known};
    struct builder out = {.start = NULL};
    struct error_catch refusal = {.visit = NULL};
    error_catch(&refusal);
    holds(row_sample_add(&sample, sampled, 0) == 0);
    holds(!trial->ddl || row_format_parse(&format, bytes_of(trial->ddl)) == 0);
    if (row_kind_fit(&format, &sample, &(struct row_survey){count_survey, trial}) == 0)
        row_kind_put_lines(trial->kind, &format, &out, shown);
    error_release(&refusal);
    const char *result =
        text("%s%s", builder_string(&out), refusal.first.code ? refusal.first.cause : "");
    builder_free(&out);
    row_sample_free(&sample);
    arena_free(&format.arena);
    return result;
}

Test(guess, unknown_bytes_are_bare_hex_only_in_a_shuffle)
{
    struct bytes row = ROW(0, SLOT(16, 1), 0xff);
    assert_text(printed(&(struct trial){.kind = &sql_shuffle_kind}, row, row),
                "{\"_c0\":\"ff\"}\n");
    assert_text(printed(&(struct trial){.kind = &carried}, row, row),
                "{\"_c0\":{\"@hex\":\"ff\"}}\n");
}

Test(guess, the_count_of_columns_that_a_block_states_wins)
{
    struct bytes row = ROW(0, SLOT(16, 1), 'a');
    assert_text(printed(&(struct trial){&carried, .column_count = 2}, row, row),
                "{\"_c0\":68719476737,\"_c1\":97}\n");
    assert_contains(printed(&(struct trial){&carried, 2, .ddl = "a STRING"}, row, row),
                    "it has 1 column, and they have 2");
}

Test(guess, proved_types_need_no_survey_but_each_row_must_fit_them)
{
    struct bytes row = ROW(0, 1, SLOT(24, 1), 'a');
    struct known_column known[] = {{"a", &date_type}, {"a", &binary_type}};
    struct trial trial = {&sql_shuffle_kind, .known = {known, 2}};
    assert_text(printed(&trial, row, row), "{\"a\":\"1970-01-02\",\"a_2\":\"YQ==\"}\n");
    assert_contains(printed(&trial, row, ROW(0, SLOT(1, 1), SLOT(24, 1), 'a')), "a row is damaged");
    assert_number(trial.surveys, 0);
    known[1].type = NULL;
    assert_text(printed(&trial, row, row), "{\"a\":\"1970-01-02\",\"a_2\":\"a\"}\n");
    assert_number(trial.surveys, 1);
}

Test(guess, what_the_rows_belie_is_not_used)
{
    struct bytes row = ROW(0, SLOT(1, 0), SLOT(24, 1), 'a');
    struct known_column known[] = {{"a", &date_type}, {"b", &binary_type}, {"c", NULL}};
    capture_log();
    assert_text(printed(&(struct trial){&carried, .known = {known, 2}}, row, row),
                "{\"a\":4294967296,\"b\":\"YQ==\"}\n");
    assert_contains(captured_log(), "do not have the DATE that the event log gives for `a`");
    assert_text(printed(&(struct trial){&carried, .known = {known, 3}}, row, row),
                "{\"_c0\":4294967296,\"_c1\":\"a\"}\n");
    assert_contains(captured_log(), "it has 3 columns, and they have 2");
}

Test(guess, a_wide_decimal_may_or_may_not_have_reserved_room)
{
    struct trial trial = {&carried, .ddl = "a DECIMAL(34,4), b STRING"};
    struct bytes reserved = ROW(0, SLOT(24, 1), SLOT(40, 1), 7, 0, 'x');
    struct bytes copied = ROW(0, SLOT(24, 1), SLOT(32, 1), 7, 'x');
    assert_text(printed(&trial, reserved, reserved), "{\"a\":0.0007,\"b\":\"x\"}\n");
    assert_text(printed(&trial, copied, copied), "{\"a\":0.0007,\"b\":\"x\"}\n");
}
