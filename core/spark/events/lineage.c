#include "spark/events/lineage.h"

#include "spark/events/log_lines.h"
#include "spark/events/plan_text.h"

#include <stdlib.h>

int64_t take_listed_id(struct bytes *list)
{
    while (text_take(list, "[") || text_take(list, ",") || text_take(list, " "))
        continue;
    return text_take_number(list);
}

static bool starts_as(struct bytes text, const char *key, const char *value)
{
    return bytes_start_with(event_field(text, key), bytes_of(value));
}

/* Only its scope, which is JSON within a string, tells a join from a cogroup(). */
static enum join_type join_of(struct bytes rdd)
{
    static const char *const methods[] = {[JOIN_INNER] = "join",
                                          [JOIN_LEFT_OUTER] = "leftOuterJoin",
                                          [JOIN_RIGHT_OUTER] = "rightOuterJoin",
                                          [JOIN_FULL_OUTER] = "fullOuterJoin"};
    if (!starts_as(rdd, "Name", "\"CoGroupedRDD\""))
        return JOIN_UNKNOWN;
    struct bytes scope = event_field(rdd, "Scope");
    text_take_until(&scope, "\\\"name\\\":\\\"");
    struct bytes method = text_take_until(&scope, "\\\"");
    for (enum join_type type = JOIN_INNER; type <= JOIN_FULL_OUTER; type++)
        if (bytes_equal(method, bytes_of(methods[type])))
            return type;
    return JOIN_UNKNOWN;
}

static int compare_newest_first(const void *a, const void *b)
{
    return ORDER(((const struct stage_rdd *)b)->id, ((const struct stage_rdd *)a)->id);
}

/* An RDD is made after its parents, so each is reached before them. */
static void follow_parents(struct lineage *lineage)
{
    lineage->rdds[0].is_needed = true;
    for (struct stage_rdd *rdd = lineage->rdds; rdd < lineage->rdds + lineage->count; rdd++) {
        rdd->is_needed &= !rdd->is_persisted;
        lineage->caches += rdd->is_persisted;
        struct bytes parents = rdd->parents;
        for (struct stage_rdd sought; (sought.id = take_listed_id(&parents)) >= 0;) {
            struct stage_rdd *parent =
                bsearch(&sought, lineage->rdds, lineage->count, sizeof *rdd, compare_newest_first);
            if (parent)
                parent->is_needed |= rdd->is_needed;
            lineage->shuffles += !parent;
            lineage->needed_shuffles += !parent && rdd->is_needed;
        }
    }
}

bool lineage_read(struct lineage *lineage, struct bytes line)
{
    *lineage = (struct lineage){.partitions = event_number(line, "Number of Partitions"),
                                .room = lineage->room};
    lineage->room.size = 0;
    struct bytes rest = event_field(line, "RDD ID");
    struct bytes last = line;
    for (struct bytes next; rest.size > 0; rest = next) {
        next = event_field(rest, "RDD ID");
        struct bytes own = text_before(rest, rest.size - next.size);
        struct stage_rdd rdd = {
            .parents = last = event_field(own, "Parent IDs"),
            .join = join_of(own),
            .reads_sql_shuffle = starts_as(own, "Name", "\"ShuffledRowRDD\""),
            .is_persisted =
                starts_as(own, "Use Disk", "true") || starts_as(own, "Use Memory", "true"),
        };
        rdd.id = text_take_number(&own);
        put_bytes(&lineage->room, &rdd, sizeof rdd);
    }
    lineage->parent_stages = event_field(last, "Parent IDs");
    lineage->rdds = (struct stage_rdd *)lineage->room.start;
    lineage->count = lineage->room.size / sizeof *lineage->rdds;
    if (lineage->count > 0) {
        qsort(lineage->rdds, lineage->count, sizeof *lineage->rdds, compare_newest_first);
        follow_parents(lineage);
    }
    return !lineage->room.has_failed;
}
