/*
 * A query's start has its description and its plan. With adaptive execution, the Exchange that
 * really ran is only in one of the updates that follow, so its description takes another pass. What
 * consumed its rows is in the last update that has it.
 */
#include "base/builder.h"
#include "spark/events/passes.h"
#include "spark/events/plan_steps.h"
#include "spark/events/shuffle_index.h"

#include <errno.h>

struct pass {
    struct history *history;
    struct shuffle_index sought; /* by their accumulators, or their executions */
    size_t found;
    size_t plans; /* that were parsed */
};

/* One event that has a plan. */
struct plan_event {
    struct pass *pass;
    struct bytes line;
    int64_t execution;
    json_t *text; /* the plan as EXPLAIN prints it; NULL until it is needed */
    struct arena steps;
};

/* A later query shows the Exchange again if it scans a cache, but does not run it. */
static struct logged_shuffle *sought_shuffle(const struct plan_event *event, int64_t accumulator)
{
    struct logged_shuffle *shuffle = shuffle_with(event->pass->sought, accumulator);
    if (!shuffle || !shuffle->exchange.partitioning)
        return shuffle;
    bool follows = event->pass->history->wants_readers && shuffle->execution == event->execution;
    return follows ? shuffle : NULL;
}

static bool has_sought_accumulator(const struct plan_event *event)
{
    static const char key[] = "accumulatorId";
    for (struct bytes rest = event->line; (rest = event_field(rest, key)).size > 0;)
        if (sought_shuffle(event, text_take_number(&rest)))
            return true;
    return false;
}

static void take_exchange(struct plan_event *event, const char *words,
                          struct logged_shuffle *shuffle)
{
    struct history *history = event->pass->history;
    if (!event->text)
        event->text = event_value(event->line, "physicalPlanDescription");
    const char *text = json_string_value(event->text);
    history_take_exchange(history, shuffle, words, text ? text : "");
    shuffle->execution = event->execution;
    event->pass->found++;
}

static void take_metrics(struct plan_event *event, const json_t *node, struct plan_step *step)
{
    const char *words = json_string_value(json_object_get(node, "simpleString"));
    size_t i;
    const json_t *metric;
    json_array_foreach(json_object_get(node, "metrics"), i, metric) {
        const json_t *id = json_object_get(metric, "accumulatorId");
        int64_t accumulator = json_is_integer(id) ? json_integer_value(id) : -1;
        struct logged_shuffle *shuffle = sought_shuffle(event, accumulator);
        if (shuffle && words && !shuffle->exchange.partitioning)
            take_exchange(event, words, shuffle);
        if (shuffle || bytes_equal(string_of(metric, "name"), bytes_of("shuffle bytes written")))
            step->exchange = accumulator;
        else if (bytes_equal(string_of(metric, "name"), bytes_of("number of output rows")))
            step->output_rows = accumulator;
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): jansson bounds the depth. */
static struct plan_step *take_node(struct plan_event *event, const json_t *node,
                                   struct plan_step *parent, struct plan_step *previous)
{
    struct plan_step *step =
        plan_step_add(parent, previous, string_of(node, "nodeName"), &event->steps);
    if (!step)
        return NULL;
    step->arguments = text_from(string_of(node, "simpleString"), step->name.size);
    take_metrics(event, node, step);
    struct plan_step *last = NULL;
    size_t i;
    const json_t *child;
    json_array_foreach(json_object_get(node, "children"), i, child)
        last = take_node(event, child, step, last);
    return step;
}

/* NOLINTNEXTLINE(misc-no-recursion): as above. */
static void note_consumers(const struct plan_event *event, const struct plan_step *step)
{
    struct logged_shuffle *shuffle = sought_shuffle(event, step->exchange);
    if (shuffle)
        consumer_note(shuffle, step, event->pass->plans);
    for (const struct plan_step *child = step->child; child; child = child->sibling)
        note_consumers(event, child);
}

static int visit_plan(void *context, struct bytes line)
{
    struct pass *pass = context;
    if (!event_has_plan(line))
        return 0;
    struct plan_event event = {pass, line, .execution = event_number(line, "executionId")};
    if (!has_sought_accumulator(&event))
        return 0;
    json_auto_t *plan = event_value(line, "sparkPlanInfo");
    if (!plan)
        return -EBADMSG;
    pass->plans++;
    const struct plan_step *root = take_node(&event, plan, NULL, NULL);
    bool has_failed = event.steps.has_failed;
    if (!has_failed && pass->history->wants_readers)
        note_consumers(&event, root);
    json_decref(event.text);
    arena_free(&event.steps);
    if (has_failed)
        return -ENOMEM;
    return pass->found == pass->sought.count && !pass->history->wants_readers ? LOG_ENOUGH : 0;
}

static int visit_start(void *context, struct bytes line)
{
    struct pass *pass = context;
    if (!event_is(line, "SQLExecutionStart"))
        return 0;
    struct shuffle_index own = shuffles_with(pass->sought, event_number(line, "executionId"));
    if (own.count == 0 || own.all->shuffle->query)
        return 0;
    const char *query = event_string(line, "description", &pass->history->arena);
    const char *zone = event_string(line, SESSION_ZONE, &pass->history->arena);
    for (size_t i = 0; i < own.count; i++, pass->found++) {
        struct logged_shuffle *shuffle = own.all[i].shuffle;
        shuffle->query = query;
        if (!shuffle->exchange.zone)
            shuffle->exchange.zone = zone ? zone : pass->history->zone;
    }
    return pass->found >= pass->sought.count ? LOG_ENOUGH : 0;
}

static int run_pass(struct history *history, struct log_reading *reading,
                    int (*visit)(void *context, struct bytes line), size_t field)
{
    struct pass pass = {history, .sought = index_shuffles(history, field)};
    if (pass.sought.count == 0)
        return 0;
    reading->visit = visit;
    reading->context = &pass;
    return log_read(reading);
}

int read_plans(struct history *history, struct log_reading *reading)
{
    int error =
        run_pass(history, reading, visit_plan, offsetof(struct logged_shuffle, accumulator));
    consumers_pair(history);
    if (error)
        return error;
    return run_pass(history, reading, visit_start, offsetof(struct logged_shuffle, execution));
}
