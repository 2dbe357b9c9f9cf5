/*
 * The log has no broadcast's id. So a join's broadcast is found by elimination: it is that of some
 * BroadcastExchange with as many columns, if the log has all those that could have made it.
 */
#include "spark/events/origins.h"

static void add_exchange(struct origin *origin, const struct plan_node *node)
{
    struct candidates one = {.work = origin->candidates.work};
    candidates_add(&one, node, PLAN_INPUT);
    origin->candidates.work = one.work;
    uint32_t wanted = origin->column_count;
    if (one.is_unreadable || wanted == 0 || one.column_count == wanted)
        candidates_merge(&origin->candidates, &one);
    arena_free(&one.arena);
}

static void add_exchanges(struct origin *origin, struct bytes line)
{
    struct arena scratch = {.allocations = NULL};
    const struct plan_node *node = event_plan(line, &scratch);
    origin->candidates.is_unreadable |= !node;
    for (origin->candidates.work = 0; node; node = node->next)
        if (plan_node_is(node, "BroadcastExchange"))
            add_exchange(origin, node);
    arena_free(&scratch);
}

static int visit(void *context, struct bytes line)
{
    struct origin *origin = context;
    if (!origin_follow(origin, line))
        return LOG_ENOUGH;
    if (event_has_plan(line) && text_has(line, "BroadcastExchange"))
        add_exchanges(origin, line);
    else if (event_is(line, "SparkListenerJobStart") &&
             (text_has(line, "\"SQLExecutionRDD\"") ||
              (job_execution(line) < 0 && text_has(line, "BroadcastExchange"))))
        origin->doubt = "a query ran as an RDD, so its plan and its broadcasts may not be logged";
    return 0;
}

int find_broadcast_origin(struct origin *origin)
{
    struct log_reading reading = {origin->log, visit, .context = origin};
    int error = log_read(&reading);
    origin->has_block = origin->candidates.count > 0;
    if (reading.long_lines > 0 || origin->log->is_compacted)
        origin->doubt = "it lacks some plans, and any of them may have made this broadcast";
    else if (origin->ended_ms == 0 && origin->latest_ms < origin->block->modified_ms)
        origin->doubt = "it does not reach the time of this broadcast yet";
    return error;
}
