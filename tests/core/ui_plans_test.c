/* What the REST API tells of shuffles and caches, beside the columns of Spark's own plans. */
#include "base/error.h"
#include "spark/events/ui.h"
#include "spark/sql/ddl.h"
#include "tests/core/live_app.h"
#include "tests/support/recorded_ui.h"

TestSuite(ui_plans, .init = live_test_begin, .fini = live_test_end);

/* Returns whether there is an answer. Its names must be Spark's, as must any types. */
static bool check(int error, const struct candidates *candidates, const json_t *truth)
{
    struct arena arena = {.allocations = NULL};
    struct known_columns known = {.count = 0};
    error = error ? error : candidates_conclude(candidates, &arena, &known);
    cr_assert(error == 0 || error == -ENODATA || error == -ESRCH, "%d", error);
    assert_number(known.count, error ? 0 : json_array_size(truth));
    for (size_t i = 0; i < known.count; i++) {
        const json_t *column = json_array_get(truth, i);
        assert_text(known.all[i].name, json_string_value(json_array_get(column, 0)));
        struct builder type = {.start = NULL};
        if (known.all[i].type)
            sql_put_type(&type, known.all[i].type);
        if (known.all[i].type)
            assert_text(builder_string(&type), json_string_value(json_array_get(column, 1)));
        builder_free(&type);
    }
    arena_free(&arena);
    return !error;
}

/* A mark for each map stage of the query, + for those that are named, and then -. */
static const char *marks_of(struct live_app *app, const json_t *recording, const char *query)
{
    struct ui ui = {.app = app};
    struct error_catch refusals = {.visit = NULL};
    error_catch(&refusals);
    const char *marks = "";
    size_t i;
    const json_t *truth;
    json_array_foreach(json_object_get(recording, "stages"), i, truth) {
        json_int_t stage;
        const char *description;
        int reducers;
        json_t *columns;
        json_unpack((json_t *)truth, "[Isio]", &stage, &description, &reducers, &columns);
        if (strcmp(description, query) != 0)
            continue;
        struct candidates candidates = {.count = 0};
        const struct plan_node *node;
        int error = ui_find_query(&ui, stage);
        if (!error) {
            assert_text(ui.query.description, query);
            error = ui_find_exchange(&ui, stage, (uint32_t)reducers, &node);
        }
        if (!error)
            candidates_add(&candidates, node, PLAN_INPUT);
        bool is_named = check(error, &candidates, columns);
        marks = is_named ? text("+%s", marks) : text("%s-", marks);
        arena_free(&candidates.arena);
    }
    error_release(&refusals);
    ui_free(&ui);
    return marks;
}

static const struct {
    const char *query, *while_it_runs, *afterwards;
} cases[] = {
    {"join", "++", "++"},         {"one task", "+", "+"},
    {"twins", "--", "++"},       /* as many rows on each side */
    {"small twins", "--", "++"}, /* and one task, so that only the bytes differ */
    {"equal", "--", "--"},       /* and as many bytes */
    {"star", "++++", "++++"},    /* two have as many rows, but one needs the other */
    {"sort", "++", "++"},         {"reuse", "+", "+"},
    {"subquery", "+++", "+++"},   {"dropped", "+--", "+--"}, /* two are no longer in the plan */
    {"of an RDD", "--", "+-"},    {"limit", "++", "++"},
    {"maps", "+", "+"}, /* while its own tasks run */
    {"cached shuffle", "+", "+"}, {"cache again", "+", "+"},
    {"fixed", "+", "+"}, /* without adaptive execution */
    {"fixed join", "--", "++"},
};

static void check_shuffles(const char *version)
{
    json_auto_t *recording = recording_load(version);
    struct live_app *app = open_app(mock->url);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        recording_replay(recording, cases[i].query, mock);
        const char *marks = marks_of(app, recording, cases[i].query);
        cr_expect(strcmp(marks, cases[i].while_it_runs) == 0, "%s runs: %s", cases[i].query, marks);
    }
    recording_replay(recording, "end", mock);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const char *marks = marks_of(app, recording, cases[i].query);
        cr_expect(strcmp(marks, cases[i].afterwards) == 0, "%s: %s", cases[i].query, marks);
    }
    assert_text(marks_of(app, recording, "no query"), "-");
}

static void check_rdds(const char *version)
{
    json_auto_t *recording = recording_load(version);
    recording_replay(recording, "end", mock);
    struct ui ui = {.app = open_app(mock->url)};
    size_t named = 0;
    const char *id;
    const json_t *truth;
    json_object_foreach(json_object_get(recording, "rdds"), id, truth) {
        struct candidates candidates = {.count = 0};
        int error = ui_find_rdd(&ui, (int32_t)strtol(id, NULL, 10), &candidates);
        named += check(error, &candidates, truth);
        arena_free(&candidates.arena);
    }
    ui_free(&ui);
    assert_number(named, 8);
}

Test(ui_plans, name_the_shuffles_of_spark_4)
{
    check_shuffles("4.1");
}

Test(ui_plans, name_the_shuffles_of_spark_3)
{
    check_shuffles("3.5");
}

Test(ui_plans, name_the_caches_of_spark_4)
{
    check_rdds("4.1");
}

Test(ui_plans, name_the_caches_of_spark_3)
{
    check_rdds("3.5");
}

Test(ui_plans, fetch_only_the_plan_that_is_needed)
{
    json_auto_t *recording = recording_load("4.1");
    recording_replay(recording, "end", mock);
    struct live_app *app = open_app(mock->url);
    mock_clear_log(mock);
    assert_text(marks_of(app, recording, "star"), "++++");
    assert_number(mock_count(mock, "ui */jobs"), 1);
    assert_number(mock_count(mock, "ui */sql\\?details=false&planDescription=false&*"), 1);
    assert_number(mock_count(mock, "ui */sql/*"), 1);
    assert_number(mock_count(mock, "ui */stages"), 0);
}

Test(ui_plans, do_not_eliminate_among_stages_that_are_gone)
{
    json_auto_t *recording = recording_load("4.1");
    recording_replay(recording, "join", mock);
    mock_order(mock, "fault miss 'ui */stages/1[?]*'");
    assert_text(marks_of(open_app(mock->url), recording, "join"), "--");
}
