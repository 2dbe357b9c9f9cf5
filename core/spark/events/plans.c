/*
 * A query's start has its description and its plan. With adaptive execution, the Exchange that
 * really ran is only in one of the updates that follow, so its description takes another pass.
 */
#include "base/builder.h"
#include "spark/events/passes.h"

#include <errno.h>
#include <stdlib.h>

/* A shuffle that a pass has yet to learn about, by its accumulator or its execution. */
struct sought {
    int64_t id;
    struct logged_shuffle *shuffle;
};

struct pass {
    struct history *history;
    struct sought *all; /* by id */
    size_t count;
    size_t found;
};

/* One event that has a plan. */
struct plan_event {
    struct pass *pass;
    struct bytes line;
    const char *text; /* the plan as EXPLAIN prints it */
};

static int compare_sought(const void *first, const void *second)
{
    return ORDER(((const struct sought *)first)->id, ((const struct sought *)second)->id);
}

static struct sought *find(const struct pass *pass, int64_t id)
{
    return bsearch(&(struct sought){.id = id}, pass->all, pass->count, sizeof *pass->all,
                   compare_sought);
}

static struct logged_shuffle *shuffle_without_plan(const struct pass *pass, int64_t accumulator)
{
    const struct sought *sought = find(pass, accumulator);
    return sought && !sought->shuffle->exchange.partitioning ? sought->shuffle : NULL;
}

static bool has_sought_accumulator(const struct pass *pass, struct bytes line)
{
    static const char key[] = "accumulatorId";
    for (struct bytes rest = line; rest.size > 0; rest = event_field(rest, key))
        if (shuffle_without_plan(pass, event_number(rest, key)))
            return true;
    return false;
}

/* NOLINTNEXTLINE(misc-no-recursion): jansson bounds the depth. */
static void search_node(const struct plan_event *event, const json_t *node)
{
    const char *words = json_string_value(json_object_get(node, "simpleString"));
    size_t i;
    const json_t *child;
    json_array_foreach(json_object_get(node, "metrics"), i, child) {
        const json_t *id = json_object_get(child, "accumulatorId");
        struct logged_shuffle *shuffle =
            json_is_integer(id) ? shuffle_without_plan(event->pass, json_integer_value(id)) : NULL;
        if (!shuffle || !words)
            continue;
        struct arena *arena = &event->pass->history->arena;
        exchange_parse(words, event->text, arena, &shuffle->exchange);
        if (shuffle->wants_plan && (shuffle->node = arena_copy(arena, words, strlen(words))))
            shuffle->plan = arena_copy(arena, event->text, strlen(event->text));
        shuffle->execution = event_number(event->line, "executionId");
        event->pass->found++;
    }
    json_array_foreach(json_object_get(node, "children"), i, child)
        search_node(event, child);
}

static int visit_plan(void *context, struct bytes line)
{
    struct pass *pass = context;
    if (!event_has_plan(line) || !has_sought_accumulator(pass, line))
        return 0;
    json_auto_t *text = event_value(line, "physicalPlanDescription");
    json_auto_t *plan = event_value(line, "sparkPlanInfo");
    if (!plan)
        return -EBADMSG;
    const char *words = json_string_value(text);
    search_node(&(struct plan_event){pass, line, words ? words : ""}, plan);
    return pass->found == pass->count ? LOG_ENOUGH : 0;
}

static int visit_start(void *context, struct bytes line)
{
    struct pass *pass = context;
    if (!event_is(line, "SQLExecutionStart"))
        return 0;
    int64_t execution = event_number(line, "executionId");
    const struct sought *at = find(pass, execution);
    if (!at || at->shuffle->query)
        return 0;
    const char *query = event_string(line, "description", &pass->history->arena);
    while (at > pass->all && at[-1].id == execution)
        at--;
    for (; at < pass->all + pass->count && at->id == execution; at++, pass->found++)
        at->shuffle->query = query;
    return pass->found >= pass->count ? LOG_ENOUGH : 0;
}

static int run_pass(struct history *history, struct log_reading *reading,
                    int (*visit)(void *context, struct bytes line))
{
    struct pass pass = {
        history, .all = arena_array(&history->arena, history->shuffle_count, sizeof *pass.all)};
    for (size_t i = 0; pass.all && i < history->shuffle_count; i++) {
        struct logged_shuffle *shuffle = &history->shuffles[i];
        int64_t id = visit == visit_plan ? shuffle->accumulator : shuffle->execution;
        if (id >= 0)
            pass.all[pass.count++] = (struct sought){id, shuffle};
    }
    if (pass.count == 0)
        return 0;
    qsort(pass.all, pass.count, sizeof *pass.all, compare_sought);
    reading->visit = visit;
    reading->context = &pass;
    return log_read(reading);
}

int read_plans(struct history *history, struct log_reading *reading)
{
    int error = run_pass(history, reading, visit_plan);
    return error ? error : run_pass(history, reading, visit_start);
}
