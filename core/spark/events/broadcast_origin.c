/*
 * The log has no broadcast's id. So a join's broadcast is found by elimination: it is that of some
 * BroadcastExchange with as many columns and rows, if the log has all those that could have made
 * it.
 *
 * One that runs has an id in the tags of its jobs, and then logs its number of rows. If there are
 * as many of those numbers as of ids, no plan that was not logged has made a broadcast.
 */
#include "spark/events/origins.h"

#include "base/error.h"
#include "spark/live/live.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#define RUN_TAG "broadcast exchange (runId "

/* The objects serve as tables. */
struct search {
    struct origin *origin;
    json_t *runs;     /* their ids */
    json_t *plan_ids; /* by the accumulator of their rows */
    json_t *values;   /* that the driver has logged, by accumulator */
    json_t *rows;     /* by plan id */
    json_t *unseen;   /* those of `rows` that no plan's text has had so far */
    bool has_untagged_run, has_run_outside_queries, has_query_as_rdd;
    bool has_failed;
};

static void note(struct search *search, json_t *table, struct bytes key, json_t *value)
{
    search->has_failed |=
        json_object_setn_new_nocheck(table, (const char *)key.start, key.size, value) < 0;
}

static struct bytes plan_id_of(struct bytes words)
{
    text_take_until(&words, "[plan_id=");
    return text_take_until(&words, "]");
}

/* ---- Which ran, and with how many rows ---- */

/* A node's words and metrics lie around its children, so this needs the tree. */
/* NOLINTNEXTLINE(misc-no-recursion): jansson bounds the depth. */
static void note_accumulators(struct search *search, const json_t *info)
{
    struct bytes words = bytes_of(field_text(info, "simpleString"));
    bool is_broadcast = bytes_start_with(words, bytes_of("BroadcastExchange"));
    size_t i;
    const json_t *each;
    json_array_foreach(is_broadcast ? json_object_get(info, "metrics") : NULL, i, each) {
        if (strcmp(field_text(each, "name"), "number of output rows") != 0)
            continue;
        char key[24];
        snprintf(key, sizeof key, "%" PRId64, field_number(each, "accumulatorId"));
        struct bytes id = plan_id_of(words);
        note(search, search->plan_ids, bytes_of(key),
             json_stringn_nocheck((const char *)id.start, id.size));
    }
    json_array_foreach(json_object_get(info, "children"), i, each)
        note_accumulators(search, each);
}

/* The updates are "[[ACCUMULATOR,VALUE],...]". */
static void note_values(struct search *search, struct bytes updates)
{
    for (text_take(&updates, "["); text_take(&updates, "["); text_take_until(&updates, "],")) {
        struct bytes key = text_take_until(&updates, ",");
        note(search, search->values, key, json_integer(text_take_number(&updates)));
    }
}

/* A cached plan is logged only after its broadcasts have run. */
static void join_rows(struct search *search)
{
    const char *accumulator;
    const json_t *id;
    json_object_foreach(search->plan_ids, accumulator, id) {
        json_t *rows = json_object_get(search->values, accumulator);
        if (rows)
            note(search, search->rows, bytes_of(json_string_value(id)), json_incref(rows));
    }
}

static void note_job(struct search *search, struct bytes line)
{
    struct bytes scope = event_field(line, "spark.rdd.scope");
    struct bytes run = line;
    text_take_until(&run, RUN_TAG);
    bool is_run = run.size > 0 || text_has(text_take_until(&scope, "}"), "BroadcastExchange");
    if (run.size > 0)
        note(search, search->runs, text_take_until(&run, ")"), json_null());
    else
        search->has_untagged_run |= is_run;
    search->has_run_outside_queries |= is_run && job_execution(line) < 0;
    search->has_query_as_rdd |= text_has(line, "\"SQLExecutionRDD\"");
}

static bool plans_broadcast(struct bytes line)
{
    return event_has_plan(line) && text_has(line, "BroadcastExchange");
}

static int visit_runs(void *context, struct bytes line)
{
    struct search *search = context;
    if (!origin_follow(search->origin, line))
        return LOG_ENOUGH;
    if (plans_broadcast(line)) {
        json_auto_t *plan = event_value(line, "sparkPlanInfo");
        note_accumulators(search, plan);
    } else if (event_is(line, "SparkListenerDriverAccumUpdates")) {
        note_values(search, event_field(line, "accumUpdates"));
    } else if (event_is(line, "SparkListenerJobStart")) {
        note_job(search, line);
    }
    return search->has_failed ? -ENOMEM : 0;
}

static bool knows_all_runs(const struct search *search)
{
    return !search->has_untagged_run &&
           json_object_size(search->runs) == json_object_size(search->rows);
}

/* ---- Which could have made the block ---- */

static bool filters_nulls(const struct plan_node *node, struct bytes attribute)
{
    for (; node && plan_node_is(node, "Project Filter"); node = node->child) {
        struct bytes condition = plan_field(node, "Condition");
        bool is_plain = !text_has(condition, " OR ") && !text_has(condition, "CASE ");
        while (is_plain && condition.size > 0) {
            text_take_until(&condition, "isnotnull(");
            if (bytes_equal(text_take_until(&condition, ")"), attribute))
                return true;
        }
    }
    return false;
}

/* A hash relation leaves out the rows with a null in a key. Such a key is "input[0, int, true]". */
static bool may_drop_rows(const struct plan_node *node, struct arena *scratch)
{
    struct plan_list columns = plan_list(node, "Input", scratch);
    struct bytes keys = plan_field(node, "Arguments");
    for (text_take_until(&keys, "input["); keys.size > 0; text_take_until(&keys, "input[")) {
        size_t column = (size_t)text_take_number(&keys);
        if (text_has(text_take_until(&keys, "]"), ", true") &&
            (column >= columns.count || !filters_nulls(node->child, columns.items[column])))
            return true;
    }
    return false;
}

static bool has_rows(struct search *search, const struct plan_node *node, struct arena *scratch)
{
    struct bytes id = plan_id_of(plan_field(node, "Arguments"));
    const json_t *logged = json_object_getn(search->rows, (const char *)id.start, id.size);
    if (!logged)
        return !search->unseen || id.size == 0;
    json_object_deln(search->unseen, (const char *)id.start, id.size);
    uint64_t rows = (uint64_t)json_integer_value(logged);
    uint64_t wanted = search->origin->block->row_count;
    return wanted == 0 || rows == wanted || (rows > wanted && may_drop_rows(node, scratch));
}

static void add_exchange(struct origin *origin, const struct plan_node *node)
{
    struct candidates one = {.work = origin->candidates.work};
    candidates_add(&one, node, PLAN_INPUT);
    origin->candidates.work = one.work;
    uint32_t wanted = origin->block->column_count;
    if (one.is_unreadable || wanted == 0 || one.column_count == wanted)
        candidates_merge(&origin->candidates, &one);
    arena_free(&one.arena);
}

static int visit_plan(void *context, struct bytes line)
{
    struct search *search = context;
    struct origin *origin = search->origin;
    if (!origin_follow(origin, line))
        return LOG_ENOUGH;
    if (!plans_broadcast(line))
        return 0;
    struct arena scratch = {.allocations = NULL};
    const struct plan_node *node = event_plan(line, &scratch);
    origin->candidates.is_unreadable |= !node;
    for (origin->candidates.work = 0; node; node = node->next)
        if (plan_node_is(node, "BroadcastExchange") && has_rows(search, node, &scratch))
            add_exchange(origin, node);
    arena_free(&scratch);
    return 0;
}

/*
 * With `unseen`, only the nodes that ran count. But a stream's text has other plan ids than its
 * metrics, and then all count.
 */
static int add_exchanges(struct search *search, struct log_reading *reading)
{
    join_rows(search);
    if (search->has_failed)
        return error_explain(-ENOMEM, "out of memory");
    json_auto_t *unseen = json_copy(search->rows);
    search->unseen = knows_all_runs(search) && json_object_size(unseen) > 0 ? unseen : NULL;
    reading->visit = visit_plan;
    int error = log_read(reading);
    bool has_missed_some = json_object_size(search->unseen) > 0;
    search->unseen = NULL;
    return !error && has_missed_some ? log_read(reading) : error;
}

int find_broadcast_origin(struct origin *origin)
{
    json_auto_t *runs = json_object();
    json_auto_t *plan_ids = json_object();
    json_auto_t *values = json_object();
    json_auto_t *rows = json_object();
    struct search search = {origin, runs, plan_ids, values, .rows = rows};
    struct log_reading reading = {origin->log, visit_runs, .context = &search};
    int error = log_read(&reading);
    /* What the log gains from here on is not in the tables, so it must not count as reached. */
    bool is_too_short = origin->ended_ms == 0 && origin->latest_ms < origin->block->modified_ms;
    if (!error)
        error = add_exchanges(&search, &reading);
    origin->has_block = origin->candidates.count > 0;
    if (reading.long_lines > 0 || origin->log->is_compacted)
        origin->doubt = "it lacks some plans, and any of them may have made this broadcast";
    else if (is_too_short)
        origin->doubt = "it does not reach the time of this broadcast yet";
    else if (search.has_run_outside_queries ||
             (search.has_query_as_rdd && !knows_all_runs(&search)))
        origin->doubt = "a query ran as an RDD, so its plan and its broadcasts may not be logged";
    return error;
}
