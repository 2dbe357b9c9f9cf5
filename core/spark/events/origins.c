#include "spark/events/origins.h"

#include <sys/param.h>

bool origin_follow(struct origin *origin, struct bytes line)
{
    if (event_is(line, "SparkListenerApplicationStart")) {
        origin->app_id = event_string(line, "App ID", &origin->candidates.arena);
        origin->started_ms = MAX(event_number(line, "Timestamp"), 0);
    } else if (event_is(line, "SparkListenerApplicationEnd")) {
        origin->ended_ms = MAX(event_number(line, "Timestamp"), 0);
    } else if (event_is(line, "SparkListenerJobEnd")) {
        origin->latest_ms = event_number(line, "Completion Time");
    }
    const char *app = origin->block->app;
    return !app || !origin->app_id || strcmp(app, origin->app_id) == 0;
}

const struct plan_node *event_plan(struct bytes line, struct arena *arena)
{
    const char *text = event_string(line, "physicalPlanDescription", arena);
    return text ? plan_parse(bytes_of(text), arena) : NULL;
}

int64_t job_execution(struct bytes line)
{
    struct bytes value = event_field(line, "spark.sql.execution.id");
    return text_take(&value, "\"") ? text_take_number(&value) : -1;
}
