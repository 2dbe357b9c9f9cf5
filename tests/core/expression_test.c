/* A plan's keys and their values, beside what Spark made of them. */
#include "spark/events/exchange.h"
#include "spark/events/plan_text.h"
#include "spark/sql/ddl.h"
#include "spark/sql/evaluate.h"
#include "spark/sql/hash.h"
#include "spark/sql/zone.h"
#include "tests/support/files.h"
#include "tests/support/text.h"

#include <jansson.h>
#include <time.h>

enum {
    MOST_COLUMNS = 16
};

static const char *const versions[] = {"3.5", "4.1"};
static struct arena arena;

static void free_arena(void)
{
    arena_free(&arena);
}

TestSuite(expression, .fini = free_arena);

static json_t *load(const char *version)
{
    json_t *fixture =
        json_load_file(text(FIXTURES_DIR "/spark-expressions/%s.json", version), 0, NULL);
    cr_assert(fixture);
    return fixture;
}

static const char *string_of(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static struct bytes from_hex(const char *hex)
{
    size_t size = strlen(hex) / 2;
    uint8_t *bytes = arena_array(&arena, size, 1);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)strtoul((char[]){hex[2 * i], hex[2 * i + 1], '\0'}, NULL, 16);
    return (struct bytes){bytes, size};
}

static struct exchange exchange_over(const char *node, const char *input, size_t count)
{
    struct exchange exchange;
    exchange_parse(node,
                   text("(1) Exchange\nInput [%zu]: [%s]\nArguments: %s\n", count, input,
                        strchr(node, ' ') + 1),
                   &arena, &exchange);
    return exchange;
}

/* Returns what is wrong, or "". */
static const char *check_key(const json_t *fixture, const json_t *key,
                             const struct sql_binding *binding)
{
    const char *sql = json_string_value(json_array_get(key, 0));
    struct exchange exchange = exchange_over(json_string_value(json_array_get(key, 1)),
                                             string_of(fixture, "input"), binding->column_count);
    cr_assert(exchange.key_count == 1 && exchange.keys->read_count > 0, "%s", sql);
    const struct sql_program *program = sql_compile(exchange.keys->expr, binding, &arena);
    if (!program)
        return text("%s is not known; ", sql);
    size_t i;
    const json_t *row;
    json_array_foreach(json_object_get(fixture, "rows"), i, row) {
        struct sql_room room;
        struct sql_value value;
        uint32_t hash = SQL_HASH_SEED;
        if (!sql_evaluate(program, from_hex(json_string_value(row)), &room, &value))
            return text("%s has no value in row %zu; ", sql, i);
        cr_assert(sql_hash_value(sql_program_type(program), &value, &hash));
        if ((int32_t)hash != json_integer_value(json_array_get(json_array_get(key, 2), i)))
            return text("%s is wrong in row %zu; ", sql, i);
    }
    return "";
}

Test(expression, values_have_the_hashes_that_spark_gave)
{
    for (size_t version = 0; version < 2; version++) {
        json_auto_t *fixture = load(versions[version]);
        const struct sql_type *schema;
        cr_assert(sql_parse_schema(bytes_of(string_of(fixture, "schema")), &arena, &schema) == 0);
        const struct sql_type *types[MOST_COLUMNS];
        for (size_t i = 0; i < schema->field_count; i++)
            types[i] = schema->fields[i].type;
        struct sql_binding binding = {types, schema->field_count,
                                      .zone = string_of(fixture, "zone")};
        const char *faults = "";
        size_t i;
        const json_t *key;
        json_array_foreach(json_object_get(fixture, "keys"), i, key)
            faults = text("%s%s", faults, check_key(fixture, key, &binding));
        /* Their literals look like syntax. */
        assert_text(faults, "concat(t, '(', s) is not known; concat(s, 'a, b') is not known; "
                            "date_format(ts, 'MM, yyyy') is not known; ");
    }
}

/* Each key's words, then "=" if it is a column or else "<", and the columns that it reads. */
static const char *describe(const struct exchange *exchange)
{
    static const char *const methods[] = {"other", "hash", "range", "single", "round robin"};
    const char *all = methods[exchange->method];
    for (size_t i = 0; i < exchange->key_count; i++) {
        const struct exchange_key *key = &exchange->keys[i];
        all = text("%s; %s %s", all, key->words, key->is_column ? "=" : "<");
        for (size_t read = 0; read < key->read_count; read++)
            all = text("%s %s", all, exchange->columns[key->reads[read]]);
    }
    return all;
}

static const char *describe_first_exchange(const char *plan)
{
    const struct plan_node *node = plan_parse(bytes_of(plan), &arena);
    while (!plan_node_is(node, "Exchange"))
        node = node->next;
    struct bytes arguments = plan_field(node, "Arguments");
    struct exchange exchange;
    exchange_parse(text("Exchange %.*s", (int)arguments.size, arguments.start), plan, &arena,
                   &exchange);
    return describe(&exchange);
}

Test(expression, keys_come_in_the_words_of_the_query)
{
    static const char *const cases[][2] = {
        {"group",
         "hash; lower(s) = _groupingexpression; cast(ts as date) = _groupingexpression; d = d"},
        {"window", "hash; hour(ts) = _w1; t = t"},
        {"udf", "hash; upper(<lambda>(trim(s))) = _groupingexpression"},
        {"udf_join", "hash; <lambda>(s) = pythonUDF0"},
        {"null_safe", "hash; coalesce(s, '') < s; isnull(s) < s; d = d"},
        {"sort", "range; day = day; lower(s) < s"},
        {"field", "hash; st.city = _extract_city"},
        {"salt", "hash; s = s; FLOOR((rand(1) * 8.0)) < _nondeterministic"},
        {"single", "single"},
        {"round_robin", "round robin"},
    };
    for (size_t version = 0; version < 2; version++) {
        json_auto_t *fixture = load(versions[version]);
        for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
            assert_text(
                describe_first_exchange(string_of(json_object_get(fixture, "plans"), cases[i][0])),
                cases[i][1]);
    }
}

static const char *describe_keys(const char *keys)
{
    struct exchange exchange =
        exchange_over(text("Exchange hashpartitioning(%s, 8), X, [plan_id=1]", keys),
                      "a#1, b (c#2L, sum(a#1)#3", 3);
    return describe(&exchange);
}

Test(expression, any_key_tells_which_columns_it_reads)
{
    assert_text(describe_keys("f(b (c#2L, #1, A#1, b (c#2L), sum(a#1)#3"),
                "hash; f(b (c, #1, A, b (c) < b (c a; sum(a) = sum(a)");
    assert_text(describe_keys("a#1 LIKE x%, 1"), "hash; a LIKE x% < a; 1 <");
    assert_text(describe_keys("f(a#1, :-(), b (c#2L"), "hash; f(a, :-(), b (c < a b (c");
    assert_text(describe_keys("a#1, ... 3 more fields"), "hash");

    const char *deep = "a#1";
    for (int i = 0; i < 10 * EXPR_MAX_DEPTH; i++)
        deep = text("lower(%s)", deep);
    cr_assert(strstr(describe_keys(deep), ")) < a"));
}

Test(expression, zones_agree_with_libc)
{
    static const char *const names[] = {"America/New_York", "Europe/Dublin", "Australia/Lord_Howe",
                                        "America/Nuuk",     "Asia/Kolkata",  "Etc/GMT+5"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const struct zone *zone = zone_load(bytes_of(names[i]), &arena);
        cr_assert(zone, "%s needs tzdata", names[i]);
        setenv("TZ", names[i], true);
        tzset();
        struct tm local;
        for (time_t at = -4000000000; at < 30000000000; at += 1000003)
            if (zone_offset_at(zone, at) != localtime_r(&at, &local)->tm_gmtoff)
                cr_assert_fail("%s at %ld", names[i], at);
    }
    assert_number(zone_offset_at(zone_load(bytes_of("GMT+8"), &arena), 0), 28800);
    cr_assert(!zone_load(bytes_of("Mars/Olympus"), &arena));
    cr_assert(!zone_load(bytes_of("../zoneinfo/Asia/Kolkata"), &arena));
}
