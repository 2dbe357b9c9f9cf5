/* The columns that an event log gives, beside those of Spark's own plans. */
#include "base/error.h"
#include "spark/events/logged_columns.h"
#include "spark/events/plan_columns.h"
#include "spark/sql/ddl.h"
#include "tests/support/files.h"
#include "tests/support/text.h"

#include <jansson.h>

static const char *fixture(const char *version, const char *name)
{
    return text(FIXTURES_DIR "/spark-plans/%s/%s", version, name);
}

static const char *type_text(const struct sql_type *type)
{
    struct builder ddl = {.start = NULL};
    if (type)
        sql_put_type(&ddl, type);
    const char *copy = text("%s", type ? builder_string(&ddl) : "?");
    builder_free(&ddl);
    return copy;
}

/* Returns the names of the columns without a type, or "none" if there is no answer. */
static const char *compare(const char *log, const char *name, const json_t *truth)
{
    struct block_clues block = {.map_bytes = UINT64_MAX,
                                .column_count = (uint32_t)json_array_size(truth)};
    cr_assert(bfs_block_id_of_file(name, &block.id));
    struct arena arena = {.allocations = NULL};
    struct known_columns known;
    struct error_catch refusal = {.visit = NULL};
    error_catch(&refusal);
    int error = logged_columns_find(log, &block, &arena, &known);
    error_release(&refusal);
    assert_number(known.count, error == -ENODATA ? 0 : json_array_size(truth));
    const char *open = error ? " none" : "";
    for (size_t i = 0; i < known.count; i++) {
        const json_t *column = json_array_get(truth, i);
        assert_text(known.all[i].name, json_string_value(json_array_get(column, 0)));
        if (known.all[i].type)
            assert_text(type_text(known.all[i].type), json_string_value(json_array_get(column, 1)));
        else
            open = text("%s %s", open, known.all[i].name);
    }
    arena_free(&arena);
    return open;
}

static const char *compare_all(const char *version)
{
    json_auto_t *all = json_load_file(fixture(version, "columns.json"), 0, NULL);
    const char *open = "";
    const char *name;
    const json_t *truth;
    json_object_foreach(all, name, truth)
        open = text("%s%s", open, compare(fixture(version, "events.zstd"), name, truth));
    return open;
}

/*
 * Three broadcasts have two columns, and so cannot be told apart. No type is logged for a folder's
 * column (region), createDataFrame (v, d), a checkpoint's scan (day), or the literal 1.5 (l).
 */
#define OPEN " none none none v d region region v d day region l"

Test(logged_columns, are_those_of_spark_4)
{
    assert_text(compare_all("4.1"), OPEN);
}

Test(logged_columns, are_those_of_spark_3)
{
    assert_text(compare_all("3.5"), OPEN);
}

Test(logged_columns, tell_apart_caches_that_are_scanned_in_the_same_words)
{
    json_auto_t *first =
        json_loads("[[\"day\", \"DATE\"], [\"amount\", \"DECIMAL(12,2)\"]]", 0, NULL);
    json_auto_t *second = json_loads("[[\"day\", \"DATE\"], [\"at\", \"TIMESTAMP\"]]", 0, NULL);
    assert_text(compare(fixture("4.1", "two_counts.zstd"), "rdd_44_0", first), "");
    assert_text(compare(fixture("4.1", "two_counts.zstd"), "rdd_49_0", second), "");
}

static const char *broadcast_names(const char *log, uint32_t columns, uint64_t rows)
{
    struct block_clues block = {.column_count = columns, .row_count = rows};
    cr_assert(bfs_block_id_of_file("broadcast_1_piece0", &block.id));
    struct arena arena = {.allocations = NULL};
    struct known_columns known;
    struct error_catch refusal = {.visit = NULL};
    error_catch(&refusal);
    logged_columns_find(log, &block, &arena, &known);
    error_release(&refusal);
    const char *names = text("%s", refusal.first.cause);
    for (size_t i = 0; i < known.count; i++)
        names = text("%s%s;", names, known.all[i].name);
    arena_free(&arena);
    return names;
}

Test(logged_columns, tell_apart_broadcasts_by_their_rows)
{
    const char *log = fixture("4.1", "broadcasts.zstd");
    assert_text(broadcast_names(log, 5, 200), "cust_id;name;country;signup;score;");
    assert_text(broadcast_names(log, 3, 200), "cust_id;name;signup;");
    assert_text(broadcast_names(log, 3, 30), "prod_id;product;price;");
    assert_text(broadcast_names(log, 3, 4), "country;latest;cust_id;");
    assert_contains(broadcast_names(log, 3, 29), "no plan");
    assert_contains(broadcast_names(log, 3, 0), "several nodes");
}

/* The columns of a projection of a scan, or else why there are none. */
static const char *projected(int count, const char *items)
{
    const char *plan = text("== Physical Plan ==\nProject (2)\n+- Scan parquet  (1)\n\n\n"
                            "(1) Scan parquet \nOutput [3]: [a AS b#1, s#2, cut#3]\n"
                            "ReadSchema: struct<a AS b:date,s:struct<x y:int>,cut:timestamp...\n\n"
                            "(2) Project\nOutput [%d]: [%s]\n\n",
                            count, items);
    struct candidates candidates = {.count = 0};
    candidates_add(&candidates, plan_parse(bytes_of(plan), &candidates.arena), PLAN_OUTPUT);
    struct known_columns known = {.count = 0};
    struct error_catch refusal = {.visit = NULL};
    error_catch(&refusal);
    candidates_conclude(&candidates, &candidates.arena, &known);
    error_release(&refusal);
    const char *all = text("%s", refusal.first.cause);
    for (const struct known_column *each = known.all; each < known.all + known.count; each++)
        all = text("%s%s %s;", all, each->name ? each->name : "?", type_text(each->type));
    arena_free(&candidates.arena);
    return all;
}

Test(logged_columns, are_not_guessed_from_text_that_looks_like_syntax)
{
    assert_text(projected(3, "a AS b#1, s#2, cut#3"), "a AS b DATE;s STRUCT<`x y`: INT>;cut ?;");
    assert_text(projected(2, "2024-01-01 AS d#4, true AS item #1#5"), "d ?;item #1 ?;");
    assert_text(projected(2, "cast(x as int) AS t#4, x AS y AS z#5"), "t ?;? ?;");
    assert_text(projected(1, "cast(s#2 as struct<a:int,... 3 more fields>) AS c#4"), "c ?;");
    assert_text(projected(1, "max(x, y#9) AS m#4"), "m ?;");
    assert_text(projected(1, "if (isnull(s#2)) null else a AS b#1 AS n#4"), "? ?;");
    assert_text(projected(1, "if (isnull(s#2)) null else s#2.x y AS n#4"), "n INT;");
    assert_contains(projected(1, "x#7, y AS t#4"), "does not list");
}
