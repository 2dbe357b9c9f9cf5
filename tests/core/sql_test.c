/* Spark SQL's types and values as text. Whole rows are compared with Spark's in the mount suite. */
#include "base/error.h"
#include "java/real.h"
#include "spark/events/exchange.h"
#include "spark/rows/sql_shuffle.h"
#include "spark/sql/ddl.h"
#include "spark/sql/respell.h"
#include "spark/sql/row_json.h"
#include "spark/sql/spelling.h"
#include "tests/support/dice.h"
#include "tests/support/files.h"
#include "tests/support/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const char *taken(struct builder *builder)
{
    const char *copy = text("%s", builder_string(builder));
    builder_free(builder);
    return copy;
}

/* The schema in its plain form, or else the problem. */
static const char *parsed(const char *ddl)
{
    struct arena arena = {.allocations = NULL};
    struct builder out = {.start = NULL};
    struct error_catch refusal = {.visit = NULL};
    error_catch(&refusal);
    const struct sql_type *schema;
    if (sql_parse_schema(bytes_of(ddl), &arena, &schema) == 0)
        sql_put_schema(&out, schema);
    else
        put_string(&out, refusal.first.cause);
    error_release(&refusal);
    arena_free(&arena);
    return taken(&out);
}

Test(sql, ddl_is_read_as_people_type_it)
{
    static const char *const cases[][2] = {
        {"\ufeff a Long NOT null,\r\n\tb:integer -- why\n, /* , */ c\u00a0dec;",
         "a BIGINT, b INT, c DECIMAL(10,0)"},
        {"`a``b c` varchar(9) COMMENT 'it''s, \\' >' not null, é char(1)",
         "`a``b c` STRING, `é` STRING"},
        {"struct<a:map<short,array<struct<>>>>", "a MAP<SMALLINT, ARRAY<STRUCT<>>>"},
        {"(struct struct<x int not null comment \"y\">, date date)",
         "struct STRUCT<x: INT>, date DATE"},
        {"a interval, b interval year, c interval hour to second",
         "a INTERVAL, b INTERVAL YEAR, c INTERVAL HOUR TO SECOND"},
        {"a string collate utf8_binary, b string collate system.builtin.unicode_ci",
         "a STRING, b STRING COLLATE UNICODE_CI"},
        {"a numeric ( 38 , 2 ) default f(1, ')'), b timestamp without time zone",
         "a DECIMAL(38,2), b TIMESTAMP_NTZ"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_text(parsed(cases[i][0]), cases[i][1]);
        assert_text(parsed(cases[i][1]), cases[i][1]);
    }
}

Test(sql, fields_that_share_a_name_are_numbered)
{
    static const char *const cases[][2] = {
        {"sum int, n int, sum long, sum date", "sum INT, n INT, sum_2 BIGINT, sum_3 DATE"},
        {"a int, a int, a_2 date, a_2 long", "a INT, a_3 INT, a_2 DATE, a_2_2 BIGINT"},
        {"a int, A int, `` int, `` int", "a INT, A INT, `` INT, _2 INT"},
        {"a map<int, array<struct<a int, a int>>>", "a MAP<INT, ARRAY<STRUCT<a: INT, a_2: INT>>>"},
        {"`\xfe` int, `\xff` int", "`\xfe` INT, `\xff_2` INT"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_text(parsed(cases[i][0]), cases[i][1]);
}

Test(sql, keys_of_a_map_that_are_spelled_alike_are_numbered)
{
    /* The size of the keys; their count, null bits, slots and text; and the same for the values. */
    const uint64_t words[] = {
        64, 3, 0, 40ULL << 32 | 1, 48ULL << 32 | 1, 56ULL << 32 | 1, 0xfe, 0xff, 0xfe, 3, 0,
        1,  2, 3};
    static const char *const cases[][2] = {
        {"map<string, long>", "{\"\ufffd\":1,\"\ufffd_2\":2,\"\ufffd_3\":3}"},
        {"map<binary, long>", "{\"/g==\":1,\"/w==\":2,\"/g==_2\":3}"},
    };
    struct arena arena = {.allocations = NULL};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct builder out = {.start = NULL};
        const struct sql_type *type;
        struct sql_value map = {.bytes = {(const uint8_t *)words, sizeof words}};
        assert_number(sql_parse_type(bytes_of(cases[i][0]), &arena, &type), 0);
        assert_number(sql_put_value(&out, type, &map), 0);
        assert_text(taken(&out), cases[i][1]);
    }
    arena_free(&arena);
}

/* As row_json.h spells the value, or "?" if it is not understood. */
static const char *respelled(const char *ddl, const char *typed)
{
    struct arena arena = {.allocations = NULL};
    struct builder out = {.start = NULL};
    const struct sql_type *type;
    assert_number(sql_parse_type(bytes_of(ddl), &arena, &type), 0);
    bool fits = sql_respell(&out, type, bytes_of(typed));
    arena_free(&arena);
    const char *json = taken(&out);
    return fits ? json : "?";
}

Test(sql, a_value_is_understood_as_people_type_it)
{
    static const char *const cases[][3] = {
        {"tinyint", " -128 ", "-128"},
        {"tinyint", "128", "?"},
        {"int", "\"+0012.0\"", "12"},
        {"int", "1.5", "?"},
        {"int", "1,000", "?"},
        {"int", "", "?"},
        {"bigint", "1e3", "1000"},
        {"boolean", "True", "true"},
        {"float", "0.10", "0.1"},
        {"double", "10000000000", "1.0E10"},
        {"double", "nan", "\"NaN\""},
        {"double", "1e999", "?"},
        {"decimal(5,2)", "-.5", "-0.50"},
        {"decimal(5,2)", "1000", "?"},
        {"decimal(5,2)", "0.125", "?"},
        {"decimal(38,10)", "0", "0E-10"},
        {"decimal(38,0)", "-99999999999999999999999999999999999999",
         "-99999999999999999999999999999999999999"},
        {"date", "2024-2-9", "\"2024-02-09\""},
        {"date", "2023-02-29", "?"},
        {"date", "02/09/2024", "?"},
        {"timestamp", "2024-03-01", "\"2024-03-01T00:00:00.000Z\""},
        {"timestamp", "2024-03-01 01:02:03.4567 +0230", "\"2024-02-29T22:32:03.456Z\""},
        {"timestamp", "2024-03-01 01:02:03 CET", "?"},
        {"timestamp_ntz", "2024-03-01T01:02Z", "?"},
        {"time", "7:05", "\"07:05:00\""},
        {"string", "42", "\"42\""},
        {"string", "\"\\u00e9\"", "\"é\""},
        {"string", "'bob'", "?"},
        {"binary", "deadbeef", "?"},
        {"array<int>", "[ 1.0, NULL ]", "[1,null]"},
        {"array<int>", "[1,]", "?"},
        {"struct<a int, a string>", "{\"a_2\": \"},\\\"\", \"a\": 1}",
         "{\"a\":1,\"a_2\":\"},\\\"\"}"},
        {"struct<a int, b int>", "{\"a\": 1}", "?"},
        {"struct<a int>", "{\"a\": 1, \"a\": 2}", "?"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_text(respelled(cases[i][0], cases[i][1]), cases[i][2]);
}

Test(sql, a_value_that_is_typed_as_it_was_printed_stays_the_same)
{
    static const char *const types[] = {"bigint", "float",     "double",       "decimal(18,9)",
                                        "date",   "timestamp", "timestamp_ntz"};
    struct arena arena = {.allocations = NULL};
    for (size_t round = 0; round < 7000; round++) {
        struct builder out = {.start = NULL};
        const struct sql_type *type;
        const char *ddl = types[round % 7];
        sql_parse_type(bytes_of(ddl), &arena, &type);
        uint64_t bits = (uint64_t)dice_between(0, UINT32_MAX) << 32 | dice_between(0, UINT32_MAX);
        size_t shift = type->kind == SQL_DOUBLE ? 0 : dice_between(5, 63);
        struct sql_value value = {.word = (uint64_t)((int64_t)bits >> shift)};
        assert_number(sql_put_value(&out, type, &value), 0);
        const char *printed = taken(&out);
        assert_text(respelled(ddl, printed), printed);
    }
    arena_free(&arena);
}

Test(sql, bad_ddl_is_refused_with_its_place)
{
    static const char *const cases[][2] = {
        {"a int,\n b strng", "a type at line 2, column 4, but found 'strng'"},
        {"a int b int", "',' or the end at line 1, column 7"},
        {"a decimal(39)", "a precision of 1 to 38"},
        {"a decimal(2,3)", "a scale"},
        {"a interval day to month", "a smaller unit"},
        {"a array<int", "'>', but the text ends"},
        {"`a int", "'`', but the text ends"},
        {"a int /* b int", "the end of a comment"},
        {"", "empty"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_contains(parsed(cases[i][0]), cases[i][1]);
    const char *type = "INT";
    for (int depth = 1; depth < SQL_MAX_DEPTH; depth++)
        type = text("ARRAY<%s>", type);
    assert_text(parsed(text("a %s", type)), text("a %s", type));
    assert_contains(parsed(text("a ARRAY<%s>", type)), "at most 100 deep");
}

Test(sql, reals_are_spelled_as_java_17_spells_them)
{
    char *rest = (char *)read_file(FIXTURES_DIR "/spark-sql/reals.tsv");
    size_t count = 0;
    for (; rest[0]; count++) {
        struct builder out = {.start = NULL};
        const char *bits = strsep(&rest, "\t");
        if (count % 2 == 0)
            java_put_double(&out, strtoull(bits, NULL, 16));
        else
            java_put_float(&out, (uint32_t)strtoul(bits, NULL, 16));
        const char *expected = strsep(&rest, "\t\n");
        if (strcmp(builder_string(&out), expected) != 0)
            cr_assert_fail("%s is %s, not %s", bits, expected, builder_string(&out));
        builder_free(&out);
    }
    assert_number(count, 4200);
}

Test(sql, any_real_reads_back)
{
    struct builder out = {.start = NULL};
    for (int round = 0; round < 5000; round++) {
        union {
            uint64_t bits;
            double number;
        } real;
        dice_fill((uint8_t *)&real, sizeof real);
        if (round % 2 == 0)
            real.number = (double)dice_size(1, SIZE_MAX / 2) / (double)dice_size(1, SIZE_MAX / 2);
        out.size = 0;
        java_put_double(&out, real.bits);
        holds(!isfinite(real.number) || strtod(builder_string(&out), NULL) == real.number);
    }
    builder_free(&out);
}

/* sql_put_row() has a short cut for plain rows, and sql_put_value() has none. */
Test(sql, a_plain_row_is_checked_as_strictly_as_any_other)
{
    struct arena arena = {.allocations = NULL};
    const struct sql_type *schema;
    cr_assert_eq(
        sql_parse_schema(bytes_of("a string, b int, c boolean, d string"), &arena, &schema), 0);
    const uint64_t sound[] = {
        0, UINT64_C(40) << 32 | 3, 7, 1, UINT64_C(48) << 32 | 1, 0x636261, 'z', 0};
    struct builder row = {.start = NULL};
    size_t accepted = 0;
    for (int round = 0; round < 20000; round++) {
        row.size = 0;
        for (size_t i = 0; i < sizeof sound / sizeof *sound; i++)
            put_little_endian(&row, sound[i], sizeof *sound);
        for (size_t flips = dice_between(0, 2); flips > 0; flips--)
            row.start[dice_between(0, row.size - 1)] ^= 1 << dice_between(0, 7);
        row.size = dice_between(0, 3) ? row.size - sizeof *sound : dice_between(0, row.size);
        struct builder quick = {.start = NULL};
        struct builder general = {.start = NULL};
        int result = sql_put_row(&quick, schema, built(&row));
        holds(result == sql_put_value(&general, schema, &(struct sql_value){.bytes = built(&row)}));
        holds(bytes_equal(built(&quick), built(&general)));
        accepted += result == 0;
        builder_free(&quick);
        builder_free(&general);
    }
    cr_assert(accepted > 5000 && accepted < 15000);
    builder_free(&row);
    arena_free(&arena);
}

Test(sql, text_cannot_steer_a_terminal)
{
    struct builder json = {.start = NULL};
    struct builder safe = {.start = NULL};
    json_put_text(&json, bytes_of("\x1b[0m\x7f\xc2\x9b\u2028é\xff"));
    json_put_for_terminal(&safe, built(&json));
    assert_text(taken(&safe), "\"\\u001B[0m\\u007f\\u009b\\u2028é\ufffd\"");
    builder_free(&json);
}

/* A row of one variant: two elements of an array that share their bytes, nested again and again. */
Test(sql, a_variant_cannot_multiply_its_text)
{
    struct builder variant = {.start = NULL};
    put_bytes(&variant, (uint8_t[]){5 * 40 + 1, 0, 0, 0}, 4);
    for (int depth = 0; depth < 40; depth++)
        put_bytes(&variant, (uint8_t[]){3, 2, 0, 0, 0}, 5);
    put_bytes(&variant, (uint8_t[]){0, 1, 0, 0}, 4);
    struct builder out = {.start = NULL};
    assert_number(sql_put_value(&out, &(struct sql_type){.kind = SQL_VARIANT},
                                &(struct sql_value){.bytes = built(&variant)}),
                  -EBADMSG);
    assert_between(out.capacity, 1, 4096);
    builder_free(&out);
    builder_free(&variant);
}

/* Gives the bytes in pieces of any size, and now and then asks to be called again. */
static int fetch_some(void *context, struct bytes *piece)
{
    struct bytes *rest = context;
    if (rest->size == 0)
        return 0;
    if (dice_between(0, 9) == 0)
        return -EAGAIN;
    *piece = (struct bytes){rest->start, dice_size(1, rest->size)};
    *rest = (struct bytes){rest->start + piece->size, rest->size - piece->size};
    return 1;
}

Test(sql, rows_are_the_same_however_the_bytes_come)
{
    for (int round = 0; round < 300; round++) {
        struct builder written = {.start = NULL};
        struct builder copy = {.start = NULL};
        for (size_t rows = dice_between(1, 30); rows > 0; rows--) {
            uint8_t row[800];
            size_t size = 8 * (dice_size(1, 101) - 1);
            dice_fill(row, size);
            put_big_endian(&written, size, ROW_LENGTH_SIZE);
            put_bytes(&written, row, size);
        }
        size_t cut = dice_between(0, 3);
        struct bytes rest = {written.start, written.size - cut};
        struct row_reader reader = {fetch_some, &rest, .block_kind = BFS_KIND_SHUFFLE};
        struct bytes row;
        int result;
        while ((result = row_kind_read(&reader, &row, 1)) > 0 || result == -EAGAIN) {
            if (result > 0)
                put_bytes(&copy, row.start - ROW_LENGTH_SIZE, ROW_LENGTH_SIZE + row.size);
            if (dice_between(0, 9) == 0) /* A kind may look ahead by any number of rows. */
                row_reader_peek(&reader, dice_size(1, 2000), &row);
        }
        holds(result == (cut > 0 ? -EBADMSG : 0) && reader.offset == copy.size);
        holds(bytes_start_with(built(&written), built(&copy)) &&
              (cut > 0 || copy.size == written.size));
        builder_free(&written);
        builder_free(&copy);
        row_reader_free(&reader);
    }
}

Test(sql, a_plan_gives_columns_of_any_name)
{
    struct arena arena = {.allocations = NULL};
    struct exchange exchange;
    const char *words = "hashpartitioning(cast(f(a#1, b#2)#9 as bigint), x, y]\n#4L, 8), "
                        "REPARTITION_BY_COL, 1024, [plan_id=7]";
    exchange_parse(
        text("Exchange %s", words),
        text("(1) Exchange\nInput [3]: [x, y]\n#4L, f(a#1, b#2)#9, #1st#5]\nArguments: %s\n",
             words),
        &arena, &exchange);
    assert_text(exchange.partitioning, "hashpartitioning(cast(f(a, b) as bigint), x, y]\n, 8)");
    assert_number(exchange.column_count, 3);
    assert_text(text("%s|%s|%s", exchange.columns[0], exchange.columns[1], exchange.columns[2]),
                "x, y]\n|f(a, b)|#1st");
    assert_number(exchange.key_count, 2);
    cr_assert(exchange.keys[0].reads[0] == 1 && !exchange.keys[0].is_column);
    cr_assert(exchange.keys[1].reads[0] == 0 && exchange.keys[1].is_column);

    exchange_parse(text("Exchange %s", words), "a plan in another format", &arena, &exchange);
    cr_assert(exchange.method == EXCHANGE_HASH && exchange.key_count == 0 && !exchange.columns);
    arena_free(&arena);
}
