/* Cached batches, made here to reach each case. The mount suite compares real ones with Spark's. */
#include "base/error.h"
#include "spark/rows/cached_rows.h"
#include "spark/sql/row_json.h"
#include "spark/values/cached_batch.h"
#include "tests/core/captured_log.h"
#include "tests/support/dice.h"
#include "tests/support/files.h"
#include "tests/support/text.h"

#include <errno.h>
#include <stdlib.h>

#define BYTES(literal) ((struct bytes){(const uint8_t *)(literal), sizeof(literal) - 1})
#define NO_NULLS "\0\0\0\0"
#define ONE_NULL "\1\0\0\0\0\0\0\0"
#define PLAIN "\0\0\0\0"

static const struct row_kind kind = {.name = "batches", CACHED_ROWS};
static const struct sql_type untold = {.kind = SQL_VOID};
static const struct sql_type int_type = {.kind = SQL_INT};
static const struct sql_type date_type = {.kind = SQL_DATE};
static const struct sql_type string_type = {.kind = SQL_STRING};
static const struct sql_type cents_type = {.kind = SQL_DECIMAL, .precision = 9, .scale = 2};

struct stored_column {
    const struct sql_type *type;
    struct bytes buffer;
};

/* Of its exact size, so that a sanitizer sees a read beyond it. */
static struct bytes batch_of(uint32_t rows, uint32_t count, const struct stored_column *columns)
{
    struct builder packed = {.start = NULL};
    cached_batch_begin(&packed, count);
    cached_batch_set_rows(&packed, rows);
    for (uint32_t i = 0; i < count; i++) {
        put_bytes(&packed, columns[i].buffer.start, columns[i].buffer.size);
        cached_batch_end_column(&packed, i);
        cached_batch_set_type(&packed, i, columns[i].type);
    }
    return (struct bytes){until_test_ends(realloc(packed.start, packed.size)), packed.size};
}

static struct bytes column_of(uint32_t rows, const struct sql_type *type, struct bytes buffer)
{
    return batch_of(rows, 1, &(struct stored_column){type, buffer});
}

/* The lines of `shown` once the format is fitted to `sampled`, or else the error. */
static const char *printed(struct row_format format, const char *ddl, struct bytes sampled,
                           struct bytes shown)
{
    struct row_sample sample = {.kind = &kind};
    struct builder out = {.limit = 1 << 20};
    struct error_catch refusal = {.visit = NULL};
    error_catch(&refusal);
    holds(row_sample_add(&sample, sampled, 0) == 0);
    holds(!ddl || row_format_parse(&format, bytes_of(ddl)) == 0);
    int error = row_kind_fit(&format, &sample, NULL);
    if (!error)
        error = row_kind_put_lines(&kind, &format, &out, shown);
    error_release(&refusal);
    const char *result = error == -ENOMEM ? "no room"
                         : error          ? text("error: %s", refusal.first.cause)
                                          : text("%s", builder_string(&out));
    builder_free(&out);
    row_sample_free(&sample);
    arena_free(&format.arena);
    return result;
}

static const char *as(const char *ddl, struct bytes batch)
{
    return printed((struct row_format){.schema = NULL}, ddl, batch, batch);
}

static const char *knowing(struct known_column *all, size_t count, struct bytes batch)
{
    return printed((struct row_format){.known = {all, count}}, NULL, batch, batch);
}

Test(cached_batch, each_encoding_gives_its_values_and_refuses_any_other_length)
{
    static const struct sql_type boolean_type = {.kind = SQL_BOOLEAN};
    static const struct sql_type bigint_type = {.kind = SQL_BIGINT};
    const struct {
        const struct sql_type *type;
        struct bytes data;
        const char *first, *last;
    } cases[] = {
        {&int_type, BYTES(PLAIN "\xff\xff\xff\xff\7\0\0\0"), "-1", "7"},
        {&string_type, BYTES(PLAIN "\0\0\0\0\2\0\0\0\"\n"), "\"\"", "\"\\\"\\n\""},
        {&string_type, BYTES("\1\0\0\0\1\0\0\0x\2\0\0\0"), "\"x\"", "\"x\""},
        {&string_type, BYTES("\2\0\0\0\2\0\0\0\1\0\0\0x\1\0\0\0y\1\0\0\0"), "\"y\"", "\"x\""},
        {&boolean_type, BYTES("\3\0\0\0\2\0\0\0\2\0\0\0\0\0\0\0"), "false", "true"},
        {&int_type, BYTES("\4\0\0\0\x80\xff\xff\xff\x7f\1"), "2147483647", "-2147483648"},
        {&bigint_type, BYTES("\5\0\0\0\x80\1\0\0\0\0\0\0\0\x81"), "1", "-126"},
        {&untold, BYTES("\1\0\0\0\xab\0\0\0\0"), "{\"@hex\":\"ab\"}", "{\"@hex\":\"\"}"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        uint8_t buffer[64] = {1, 0, 0, 0, 1, 0, 0, 0}; /* The second of three rows is null. */
        memcpy(buffer + 8, cases[i].data.start, cases[i].data.size);
        size_t whole = 8 + cases[i].data.size;
        assert_text(
            as(NULL, column_of(3, cases[i].type, (struct bytes){buffer, whole})),
            text("{\"_c0\":%s}\n{\"_c0\":null}\n{\"_c0\":%s}\n", cases[i].first, cases[i].last));
        for (size_t size = 0; size <= whole + 1; size++)
            holds(size == whole ||
                  strstr(as(NULL, column_of(3, cases[i].type, (struct bytes){buffer, size})),
                         "`_c0` of a batch is damaged"));
    }
}

Test(cached_batch, damage_is_named)
{
    static const struct sql_type boolean_type = {.kind = SQL_BOOLEAN};
    const struct {
        struct bytes buffer;
        const char *cause;
    } cases[] = {
        {BYTES("\2\0\0\0\1\0\0\0\0\0\0\0"), "a null's row number"},
        {BYTES(NO_NULLS "\6\0\0\0"), "its encoding is unknown"},
        {BYTES(NO_NULLS "\1\0\0\0\7\0\0\0\0\0\0\0"), "a run's length"},
        {BYTES(NO_NULLS "\2\0\0\0\1\0\0\0\7\0\0\0\0\0\1\0"), "outside its dictionary"},
        {BYTES(NO_NULLS "\4\0\0\0\1\1"), "no value to start from"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_contains(as(NULL, column_of(2, &int_type, cases[i].buffer)), cases[i].cause);
    assert_contains(as(NULL, column_of(1, &boolean_type, BYTES(NO_NULLS PLAIN "\2"))),
                    "neither true nor false");
    assert_contains(as(NULL, batch_of(INT32_MAX, 0, NULL)), "limit of 16777216 rows");
    assert_text(as(NULL, batch_of(1 << 24, 0, NULL)), "no room");
    assert_text(as(NULL, batch_of(2, 0, NULL)), "{}\n{}\n");
}

Test(cached_batch, a_schema_must_agree_with_the_stored_types)
{
    struct bytes cents = column_of(1, &cents_type, BYTES(NO_NULLS PLAIN "\5\0\0\0\0\0\0\0"));
    struct bytes blob = column_of(1, &untold, BYTES(NO_NULLS "\1\0\0\0a"));
    assert_text(as("a DECIMAL(9,2)", cents), "{\"a\":0.05}\n");
    assert_contains(as("a DECIMAL(9,3)", cents),
                    "`a` is not DECIMAL(9,3): it is stored as DECIMAL(9,2)");
    assert_contains(as("a BIGINT", cents), "`a` is not BIGINT");
    assert_contains(as("a DECIMAL(9,2), b INT", cents), "it has 2 columns, and they have 1");
    assert_text(as("a BINARY", blob), "{\"a\":\"YQ==\"}\n");
    assert_contains(as("a STRING", blob), "`a` is not STRING: it is stored as BINARY, ARRAY");
    assert_contains(as("a ARRAY<INT>", blob), "does not fit the rows: `a` is not ARRAY<INT>");
    assert_contains(as("a INTERVAL", blob), "`a` is not INTERVAL");
}

Test(cached_batch, a_type_that_the_sample_lacks_comes_from_each_batch)
{
    struct row_format none = {.schema = NULL};
    struct bytes nulls = column_of(1, &untold, BYTES(ONE_NULL PLAIN));
    struct bytes words = column_of(1, &string_type, BYTES(NO_NULLS PLAIN "\1\0\0\0a"));
    struct bytes cents = column_of(1, &cents_type, BYTES(NO_NULLS PLAIN "\5\0\0\0\0\0\0\0"));
    assert_text(printed(none, NULL, nulls, words), "{\"_c0\":\"a\"}\n");
    assert_text(printed(none, NULL, nulls, cents), "{\"_c0\":0.05}\n");
    assert_text(printed(none, NULL, words, nulls), "{\"_c0\":null}\n");
    assert_contains(printed(none, NULL, words, cents), "`_c0` is not STRING");
    assert_contains(printed(none, "a INT", nulls, words), "`a` is not INT");
}

/* Twelve months are also the size of the rest. */
Test(cached_batch, an_interval_is_shown_only_where_nothing_else_has_its_layout)
{
    struct bytes month = column_of(1, &untold, BYTES(NO_NULLS "\1\0\0\0\2\0\0\0\0\0\0\0\0\0\0\0"));
    struct bytes year = column_of(1, &untold, BYTES(NO_NULLS "\14\0\0\0\2\0\0\0\0\0\0\0\0\0\0\0"));
    assert_text(as(NULL, month), "{\"_c0\":\"1 months 2 days\"}\n");
    assert_text(as(NULL, year), "{\"_c0\":{\"@hex\":\"020000000000000000000000\"}}\n");
    assert_text(as("a INTERVAL", year), "{\"a\":\"1 years 2 days\"}\n");
    uint8_t two_years[4 + 2 * 16] = {[4] = 24, [4 + 16] = 24};
    assert_contains(as(NULL, column_of(2, &untold, (struct bytes){two_years, sizeof two_years})),
                    "need a schema: `_c0` may be INTERVAL or BINARY");
}

Test(cached_batch, what_is_known_is_used_unless_the_rows_belie_it)
{
    struct stored_column one = {&int_type, BYTES(NO_NULLS PLAIN "\1\0\0\0")};
    struct bytes batch = batch_of(1, 3, (struct stored_column[]){one, one, one});
    struct known_column known[] = {{"day", &date_type}, {"day", NULL}, {NULL, NULL}};
    const char *unnamed = "{\"_c0\":1,\"_c1\":1,\"_c2\":1}\n";
    capture_log();
    assert_text(knowing(known, 3, batch), "{\"day\":\"1970-01-02\",\"day_2\":1,\"_c2\":1}\n");
    assert_text(captured_log(), "");
    assert_text(knowing(known, 2, batch), unnamed);
    assert_contains(captured_log(), "it has 2 columns, and they have 3");
    known[0].type = &string_type;
    assert_text(knowing(known, 3, batch), unnamed);
    assert_contains(captured_log(), "`day` is not STRING");
}

/* Long names and long texts pass the room that a row gets at first. */
Test(cached_batch, a_row_is_spelled_as_an_unsafe_row_is)
{
    for (int round = 0; round < 300; round++) {
        const char *name = text("%0*d", (int)dice_between(1, 70), 0);
        char letters[3000];
        size_t size = dice_size(1, sizeof letters) - 1;
        for (size_t i = 0; i < size; i++)
            letters[i] = (char)(dice_between(0, size) > 0 ? 'a' + i % 26 : dice_between(0, 255));
        struct builder buffer = {.start = NULL};
        struct builder value = {.start = NULL};
        put_little_endian(&buffer, 0, 8);
        put_little_endian(&buffer, size, 4);
        put_bytes(&buffer, letters, size);
        sql_put_value(&value, &string_type,
                      &(struct sql_value){.bytes = {(uint8_t *)letters, size}});
        struct stored_column column = {&string_type, built(&buffer)};
        const char *json = builder_string(&value);
        holds(strcmp(as(text("a STRING, `%s` STRING", name),
                        batch_of(1, 2, (struct stored_column[]){column, column})),
                     text("{\"a\":%s,\"%s\":%s}\n", json, name, json)) == 0);
        builder_free(&buffer);
        builder_free(&value);
    }
}
