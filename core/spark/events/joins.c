/*
 * Finds how many rows each join took in and put out, which needs no shuffle. A plan names the
 * accumulators of its operators, and a stage's end has their values. Either may come first, so one
 * pass collects the values, and another reads only the plans in which a large one occurs.
 */
#include "spark/events/passes.h"
#include "spark/events/plan_text.h"
#include "spark/events/shuffle_index.h"

#include <errno.h>
#include <stdlib.h>

static const char joins[] = "BroadcastHashJoin SortMergeJoin ShuffledHashJoin";
/* These put out no more rows than their children, and need not count them. */
static const char carriers[] = PLAN_WRAPPERS
    " ReusedExchange BroadcastExchange Sort Project Window Union Coalesce LocalLimit GlobalLimit";

struct count {
    int64_t accumulator;
    int64_t rows;
    int64_t stage; /* or -1, if the driver counted */
    bool is_taken; /* as a join's output. Each update of a plan shows the join again. */
};

struct pass {
    struct history *history;
    struct shuffle_index by_join;
    struct builder counts; /* by accumulator, after the first pass */
    struct builder joins;
    bool has_large_count;
};

/* ---- Counts ---- */

static bool counts_rows(struct bytes name)
{
    return text_take(&name, "number of output rows") || text_take(&name, "shuffle records written");
}

static void add_count(struct pass *pass, int64_t accumulator, int64_t rows, int64_t stage)
{
    struct count count = {accumulator, rows, stage, .is_taken = false};
    if (accumulator >= 0 && rows >= 0)
        put_bytes(&pass->counts, &count, sizeof count);
    pass->has_large_count |= stage >= 0 && rows >= JOIN_MANY_ROWS;
}

/* Each is like {"ID":7,"Name":"number of output rows","Value":"80",...}. */
static void take_stages_counts(struct pass *pass, struct bytes line)
{
    int64_t stage = event_number(line, "Stage ID");
    struct bytes rest = event_field(event_field(line, "Accumulables"), "ID");
    for (; rest.size > 0; rest = event_field(rest, "ID")) {
        int64_t accumulator = text_take_number(&rest);
        struct bytes name = event_field(rest, "Name");
        struct bytes value = event_field(rest, "Value");
        if (text_take(&name, "\"") && counts_rows(name) && text_take(&value, "\""))
            add_count(pass, accumulator, text_take_number(&value), stage);
    }
}

/* The driver counts a broadcast's rows, in a list like [[7,80],[8,1024]]. */
static void take_drivers_counts(struct pass *pass, struct bytes line)
{
    struct bytes rest = event_field(line, "accumUpdates");
    for (text_take(&rest, "["); text_take(&rest, "["); text_take(&rest, "],")) {
        int64_t accumulator = text_take_number(&rest);
        text_take(&rest, ",");
        add_count(pass, accumulator, text_take_number(&rest), -1);
    }
}

static int visit_counts(void *context, struct bytes line)
{
    struct pass *pass = context;
    if (event_is(line, "SparkListenerStageCompleted") &&
        event_field(line, "Failure Reason").size == 0)
        take_stages_counts(pass, line);
    else if (event_is(line, "SparkListenerDriverAccumUpdates"))
        take_drivers_counts(pass, line);
    return pass->counts.has_failed ? -ENOMEM : 0;
}

static int compare_accumulators(const void *a, const void *b)
{
    return ORDER(((const struct count *)a)->accumulator, ((const struct count *)b)->accumulator);
}

static int compare_counts(const void *a, const void *b)
{
    int order = compare_accumulators(a, b);
    return order ? order : ORDER(((const struct count *)a)->rows, ((const struct count *)b)->rows);
}

/* A sort runs its input twice, first for a sample, and an accumulator sums both. */
static void keep_first_counts(struct pass *pass)
{
    struct count *all = (struct count *)pass->counts.start;
    size_t count = pass->counts.size / sizeof *all;
    size_t kept = 0;
    qsort(all, count, sizeof *all, compare_counts);
    for (size_t i = 0; i < count; i++)
        if (kept == 0 || all[i].accumulator != all[kept - 1].accumulator)
            all[kept++] = all[i];
    pass->counts.size = kept * sizeof *all;
}

static struct count *find_count(const struct pass *pass, int64_t accumulator)
{
    struct count sought = {.accumulator = accumulator};
    return bsearch(&sought, pass->counts.start, pass->counts.size / sizeof sought, sizeof sought,
                   compare_accumulators);
}

/* ---- Plans ---- */

static bool is_among(const json_t *node, const char *names)
{
    struct bytes name = string_of(node, "nodeName");
    name = text_take_until(&name, " ");
    return text_is_among(text_take_until(&name, "("), names);
}

static struct count *count_of(const struct pass *pass, const json_t *node)
{
    size_t i;
    const json_t *metric;
    json_array_foreach(json_object_get(node, "metrics"), i, metric)
        if (counts_rows(string_of(metric, "name")))
            return find_count(pass, json_integer_value(json_object_get(metric, "accumulatorId")));
    return NULL;
}

/* What the node's children put out together, or -1 if that is not known. */
/* NOLINTNEXTLINE(misc-no-recursion): jansson bounds the depth. */
static int64_t input_of(const struct pass *pass, const json_t *node)
{
    int64_t sum = 0;
    size_t i;
    const json_t *child;
    json_array_foreach(json_object_get(node, "children"), i, child) {
        if (is_among(child, "Subquery ReusedSubquery SubqueryBroadcast"))
            continue;
        const struct count *count = count_of(pass, child);
        int64_t rows = count ? count->rows : is_among(child, carriers) ? input_of(pass, child) : -1;
        if (rows < 0 || __builtin_add_overflow(sum, rows, &sum))
            return -1;
    }
    return sum > 0 ? sum : -1;
}

/* A join's words are "NAME [KEYS], [KEYS], TYPE, ...". */
static const char *keys_of(const json_t *join, struct arena *arena)
{
    struct bytes words = string_of(join, "simpleString");
    struct bytes sides[2];
    text_take_until(&words, " ");
    for (int side = 0; side < 2; side++) {
        sides[side] = text_before(words, text_find_outside(words, ", "));
        words = text_from(words, sides[side].size + 2);
        text_take(&sides[side], "[");
        text_drop(&sides[side], "]");
    }
    struct builder keys = {.start = NULL};
    put_without_ids(&keys, sides[0]);
    put_string(&keys, " = ");
    put_without_ids(&keys, sides[1]);
    return text_keep(&keys, arena);
}

static bool is_new_and_large(const struct count *count)
{
    return count && !count->is_taken && count->stage >= 0 && count->rows >= JOIN_MANY_ROWS;
}

/* NOLINTNEXTLINE(misc-no-recursion): as above. */
static void take_joins(struct pass *pass, const json_t *node)
{
    struct count *output = count_of(pass, node);
    int64_t input = is_new_and_large(output) && is_among(node, joins) ? input_of(pass, node) : -1;
    if (input > 0 && output->rows > input) {
        struct logged_join join = {output->stage, output->accumulator, input, output->rows,
                                   .keys = keys_of(node, &pass->history->arena)};
        put_bytes(&pass->joins, &join, sizeof join);
        struct shuffle_index sides = shuffles_with(pass->by_join, join.accumulator);
        for (size_t i = 0; i < sides.count; i++)
            sides.all[i].shuffle->consumer.join.input_rows = input;
    }
    if (output)
        output->is_taken = true;
    size_t i;
    const json_t *child;
    json_array_foreach(json_object_get(node, "children"), i, child)
        take_joins(pass, child);
}

static bool may_have_new_join(const struct pass *pass, struct bytes line)
{
    if (!event_has_plan(line) || !text_has(line, "Join"))
        return false;
    while ((line = event_field(line, "accumulatorId")).size > 0)
        if (is_new_and_large(find_count(pass, text_take_number(&line))))
            return true;
    return false;
}

/* A plan that is too deep to parse costs only its joins. */
static int visit_plan(void *context, struct bytes line)
{
    struct pass *pass = context;
    if (!may_have_new_join(pass, line))
        return 0;
    json_auto_t *plan = event_value(line, "sparkPlanInfo");
    take_joins(pass, plan);
    return pass->joins.has_failed ? -ENOMEM : 0;
}

int read_joins(struct history *history, struct log_reading *reading)
{
    struct pass pass = {history, .by_join = index_shuffles(
                                     history, offsetof(struct logged_shuffle, ties.output_rows))};
    reading->visit = visit_counts;
    reading->context = &pass;
    int error = log_read(reading);
    if (!error && pass.has_large_count) {
        keep_first_counts(&pass);
        reading->visit = visit_plan;
        error = log_read(reading);
    }
    size_t count = pass.joins.size / sizeof *history->joins;
    if (count > 0 &&
        (history->joins = arena_array(&history->arena, count, sizeof *history->joins))) {
        memcpy(history->joins, pass.joins.start, pass.joins.size);
        history->join_count = count;
    }
    builder_free(&pass.counts);
    builder_free(&pass.joins);
    return error;
}
