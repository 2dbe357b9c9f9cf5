/*
 * A job lists its RDDs, and names its query. A cached DataFrame's RDD is named after the table, or
 * else by the first 1,024 characters of the cached plan, which tells it from the query's other
 * caches. A local checkpoint is the result of a query of its own, and later scans give its id.
 */
#include "spark/events/origins.h"

#include <errno.h>

#define SCAN "InMemoryTableScan"

struct search {
    struct origin *origin;
    int64_t execution; /* of the first query that reads or makes the RDD */
    const char *name;
    bool is_result; /* of that job, which is a checkpoint's */
};

/* ---- The job ---- */

/* From the RDD's id to the end of the line. */
static struct bytes find_rdd_info(struct bytes line, int32_t rdd, bool *is_last)
{
    struct bytes found = {.size = 0};
    *is_last = true;
    for (struct bytes rest = line; (rest = event_field(rest, "RDD ID")).size > 0;) {
        int64_t id = text_take_number(&rest);
        *is_last &= id <= rdd;
        found = id == rdd ? rest : found;
    }
    return found;
}

static bool is_true(struct bytes text, const char *key)
{
    return bytes_start_with(event_field(text, key), bytes_of("true"));
}

static void take_job(struct search *search, struct bytes line)
{
    struct origin *origin = search->origin;
    struct bfs_rdd_id rdd = origin->block->id.rdd;
    bool is_last;
    struct bytes info = find_rdd_info(line, rdd.id, &is_last);
    if (!(is_true(info, "Use Disk") || is_true(info, "Use Memory")) ||
        event_number(info, "Number of Partitions") <= rdd.split)
        return;
    origin->has_block = true;
    search->name = event_string(info, "Name", &origin->candidates.arena);
    search->execution = search->name ? job_execution(line) : -1;
    const char *scope = event_string(line, "spark.rdd.scope", &origin->candidates.arena);
    search->is_result = is_last && scope && strstr(scope, "\"checkpoint\"");
}

static int visit_job(void *context, struct bytes line)
{
    struct search *search = context;
    if (!origin_follow(search->origin, line))
        return LOG_ENOUGH;
    if (search->execution < 0 && event_is(line, "SparkListenerJobStart"))
        take_job(search, line);
    return search->execution >= 0 && !search->origin->wants_end ? LOG_ENOUGH : 0;
}

/* ---- The cached plan that an RDD is named by ---- */

static bool info_is(const json_t *info, const char *operators)
{
    return plan_node_is(&(struct plan_node){.name = string_of(info, "nodeName")}, operators);
}

static const json_t *first_child(const json_t *info)
{
    return json_array_get(json_object_get(info, "children"), 0);
}

/* The name spells an aggregate with more before its last bracket, and may end in "...". */
static bool take_operator(struct bytes *name, struct bytes words)
{
    plan_seek_operator(name);
    words.size -= words.size > 0 && words.start[words.size - 1] == ')';
    bool is_cut = name->size > 3 && bytes_equal(text_from(*name, name->size - 3), bytes_of("..."));
    bool is_same = bytes_start_with(*name, words) ||
                   (is_cut && bytes_start_with(words, text_before(*name, name->size - 3)));
    *name = is_same ? text_from(*name, words.size) : bytes_of("");
    text_take_until(name, "\n");
    return is_same;
}

/* NOLINTBEGIN(misc-no-recursion): jansson bounds the depth. */

/* How many operators of the tree the name starts with. */
static size_t count_matches(const json_t *info, struct bytes *name)
{
    size_t count =
        !info_is(info, PLAN_WRAPPERS) && take_operator(name, string_of(info, "simpleString"));
    size_t i;
    const json_t *child;
    json_array_foreach(json_object_get(info, "children"), i, child)
        count += name->size > 0 ? count_matches(child, name) : 0;
    return count;
}

struct best_scans {
    struct bytes name;
    size_t matches;
    json_t *all;
};

static void find_best_scans(struct best_scans *best, json_t *info)
{
    struct bytes name = best->name;
    size_t matches = info_is(info, SCAN) ? count_matches(first_child(info), &name) : 0;
    if (matches > best->matches) {
        best->matches = matches;
        json_array_clear(best->all);
    }
    if (matches > 0 && matches == best->matches)
        json_array_append(best->all, info);
    size_t i;
    json_t *child;
    json_array_foreach(json_object_get(info, "children"), i, child)
        find_best_scans(best, child);
}
/* NOLINTEND(misc-no-recursion) */

/* Whether the paragraph has each id of the first list in the words. */
static bool has_same_ids(struct bytes words, struct bytes details)
{
    text_take_until(&words, "[");
    words = text_before(words, text_find_outside(words, "]"));
    for (size_t at = 0; at < words.size; at++) {
        size_t size = attribute_id_size(text_from(words, at));
        if (size > 0 && !memmem(details.start, details.size, words.start + at, size))
            return false;
    }
    return true;
}

/* Two caches may be scanned in the same words, as by a count. This follows their first children. */
static bool may_be_same(const json_t *info, const struct plan_node *node)
{
    for (;; info = first_child(info), node = node->child) {
        while (info && info_is(info, PLAN_WRAPPERS))
            info = first_child(info);
        while (node && plan_node_is(node, PLAN_WRAPPERS))
            node = node->child;
        bool has_info = info && !info_is(info, PLAN_BORDERS);
        bool has_node = node && !plan_node_is(node, PLAN_BORDERS);
        if (!has_info || !has_node)
            return has_info == has_node;
        if (info_is(info, "Project Scan") && node->details.size > 0 &&
            !has_same_ids(string_of(info, "simpleString"), node->details))
            return false;
    }
}

/* Only the JSON of a plan has the words of the name, and only its text has whole lists. */
static void add_scan(struct candidates *candidates, const json_t *info,
                     const struct plan_node *node)
{
    struct bytes arguments = text_from(string_of(info, "simpleString"), strlen(SCAN " "));
    size_t before = candidates->count;
    for (; node; node = node->next)
        if (plan_node_is(node, SCAN) && node->child &&
            bytes_equal(plan_field(node, "Arguments"), arguments) && may_be_same(info, node))
            candidates_add(candidates, node->child, PLAN_OUTPUT);
    candidates->is_unreadable |= candidates->count == before;
}

static void add_cached_plans(struct search *search, struct bytes line, const struct plan_node *root)
{
    json_auto_t *plan = event_value(line, "sparkPlanInfo");
    json_auto_t *scans = json_array();
    find_best_scans(&(struct best_scans){bytes_of(search->name), .all = scans}, plan);
    size_t i;
    const json_t *scan;
    json_array_foreach(scans, i, scan)
        add_scan(&search->origin->candidates, scan, root);
}

/* ---- The query ---- */

/* The stack of the call starts with the method of Dataset that ran the query. */
static bool is_checkpoint_query(struct bytes line)
{
    struct bytes stack = event_field(line, "details");
    struct bytes method = text_take_until(&stack, "(");
    return text_has(method, "Dataset.localCheckpoint") || text_has(method, "Dataset.checkpoint");
}

static int visit_query(void *context, struct bytes line)
{
    struct search *search = context;
    struct candidates *candidates = &search->origin->candidates;
    if (!event_is(line, "SQLExecutionStart") ||
        event_number(line, "executionId") != search->execution)
        return 0;
    struct arena scratch = {.allocations = NULL};
    const struct plan_node *root = event_plan(line, &scratch);
    if (!root)
        candidates->is_unreadable = true;
    else if (search->is_result && is_checkpoint_query(line))
        candidates_add(candidates, root, PLAN_OUTPUT);
    else
        candidates_add_named_scans(candidates, root, search->name,
                                   search->origin->block->id.rdd.id);
    if (root && candidates->count == 0)
        add_cached_plans(search, line, root);
    bool has_failed = scratch.has_failed;
    arena_free(&scratch);
    return has_failed ? -ENOMEM : LOG_ENOUGH;
}

int find_rdd_origin(struct origin *origin)
{
    struct search search = {origin, .execution = -1};
    int error = log_read(&(struct log_reading){origin->log, visit_job, .context = &search});
    if (!origin->has_block)
        origin->doubt = "no job in it caches this partition: it is the log of another "
                        "application, or does not reach that job yet";
    else if (search.execution < 0)
        origin->doubt = "no query in it reads this RDD";
    if (error || origin->doubt)
        return error;
    return log_read(&(struct log_reading){origin->log, visit_query, .context = &search});
}
