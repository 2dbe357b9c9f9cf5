#include "spark/events/ui_writers.h"

#include <ctype.h>

enum {
    MOST_STEPS = 4 << 20 /* through a graph's nodes and edges */
};

static const char limits[] = "CollectLimit TakeOrderedAndProject";
/* The graph has no nodes for these. */
static const char unseen[] = "ResultQueryStage ShuffleQueryStage BroadcastQueryStage "
                             "TableCacheQueryStage InMemoryRelation";

/* A cached plan is printed again for each of its scans, and all copies share their paragraphs. */
static struct writer *add_writer(struct writers *writers, struct writer writer)
{
    for (struct writer *old = writers->all; old < writers->all + writers->count; old++)
        if (old->node && writer.node && writer.node->details.size > 0 &&
            old->node->details.start == writer.node->details.start && old->stage == writer.stage &&
            old->records.most == writer.records.most)
            return old;
    writers->are_too_many |= writers->count == MOST_WRITERS;
    if (writers->are_too_many)
        return NULL;
    writers->all[writers->count] = writer;
    return &writers->all[writers->count++];
}

/* ---- Numbers, as the UI prints them ---- */

/* The digits, without any commas or point. Counts those after the point. */
static int64_t take_digits(struct bytes *text, int64_t *decimals)
{
    int64_t number = 0;
    bool has_point = false;
    for (*decimals = 0; text->size > 0 && number < INT64_MAX / 100; *text = text_from(*text, 1)) {
        uint8_t byte = text->start[0];
        if (!isdigit(byte) && byte != ',' && byte != '.')
            break;
        has_point |= byte == '.';
        *decimals += has_point && isdigit(byte);
        number = isdigit(byte) ? (10 * number) + (byte - '0') : number;
    }
    return number;
}

/* Such as "40", "3,001" or "3.00E+3". */
static struct span span_of_count(struct bytes text)
{
    int64_t decimals;
    int64_t digits = take_digits(&text, &decimals);
    int64_t unit = 1;
    int64_t exponent = text_take(&text, "E+") ? text_take_number(&text) : 0;
    for (; exponent > decimals && digits < INT64_MAX / 100 / unit; exponent--)
        unit *= 10;
    return (struct span){(digits * unit) - (unit / 2), (digits * unit) + ((unit - 1) / 2)};
}

/* Such as "1239.0 B" or "12.5 KiB". */
static struct span span_of_size(struct bytes text)
{
    static const char *const units[] = {" B", " KiB", " MiB", " GiB", " TiB"};
    int64_t decimals;
    int64_t tenths = take_digits(&text, &decimals);
    for (size_t i = 0; decimals == 1 && tenths < 20500 && i < sizeof units / sizeof *units; i++)
        if (text_take(&text, units[i]))
            return (struct span){((2 * tenths) - 1) * (INT64_C(1) << (10 * i)) / 20 + (i == 0),
                                 ((2 * tenths) + 1) * (INT64_C(1) << (10 * i)) / 20};
    return (struct span){0, 0};
}

/* ---- A query that runs ---- */

struct place {
    const struct plan_node *parent;
    struct writer *above;
    bool is_adaptive, is_cached, is_subquery;
};

static void add_exchange(struct writers *writers, const struct plan_node *node, struct place *place)
{
    struct writer writer = {node, WRITER_FIXED, .stage = -1, .above = place->above};
    if (place->parent && plan_node_is(place->parent, "ShuffleQueryStage")) {
        struct bytes rows = place->parent->statistics;
        text_take_until(&rows, "rowCount=");
        writer.records = span_of_count(rows);
        writer.state = rows.size == 0     ? WRITER_STAGED
                       : place->is_cached ? WRITER_CACHED
                                          : WRITER_RAN;
        if (rows.size > 0 && writer.records.most == 0)
            return;
    } else if (place->is_adaptive) {
        writer.state = WRITER_UNSTAGED;
        if (!place->is_cached && !place->is_subquery)
            return;
    }
    struct writer *added = add_writer(writers, writer);
    place->above = added && added->state == WRITER_RAN ? added : place->above;
}

/* NOLINTNEXTLINE(misc-no-recursion): PLAN_MAX_DEPTH bounds it. */
static void walk_text(struct writers *writers, const struct plan_node *node, struct place place)
{
    if (plan_node_is(node, "InMemoryRelation"))
        place = (struct place){.is_cached = true};
    place.is_adaptive |= plan_node_is(node, "AdaptiveSparkPlan");
    writers->scan_rdd |= bytes_equal(node->name, bytes_of("Scan")) ||
                         bytes_start_with(node->name, bytes_of("Scan ExistingRDD"));
    if (plan_node_is(node, "Exchange"))
        add_exchange(writers, node, &place);
    else if (plan_node_is(node, limits))
        add_writer(writers, (struct writer){node, WRITER_FIXED, .stage = -1});
    place.parent = node;
    for (const struct plan_node *child = node->child; child; child = child->sibling)
        walk_text(writers, child, place);
}

/* ---- A query that has ended ---- */

/*
 * The graph's nodes have metrics but no words, and other numbers than the text's. So both trees are
 * walked together from their roots. A node's edges are in the order of its children, and those of
 * its subqueries follow.
 */
struct graph {
    const json_t *nodes, *edges;
    struct twin {
        const struct plan_node *node; /* in the text, or NULL */
        bool is_unclear;
    } * twins; /* one for each node */
    size_t steps;
};

#define NO_NODE SIZE_MAX

static size_t index_of(const struct graph *graph, int64_t id)
{
    /* The ids count from zero, and the highest comes first. */
    size_t index = json_array_size(graph->nodes) - 1 - (size_t)id;
    const json_t *node = json_array_get(graph->nodes, index);
    return node && field_number(node, "nodeId") == id ? index : NO_NODE;
}

/* Steps from the edge at `*from` to the node's next child. */
static size_t next_child(struct graph *graph, size_t parent, size_t *from)
{
    int64_t id = field_number(json_array_get(graph->nodes, parent), "nodeId");
    while (*from < json_array_size(graph->edges) && graph->steps++ < MOST_STEPS) {
        const json_t *edge = json_array_get(graph->edges, (*from)++);
        if (field_number(edge, "toId") == id)
            return index_of(graph, field_number(edge, "fromId"));
    }
    return NO_NODE;
}

static struct bytes operator_of(const struct graph *graph, size_t index)
{
    struct bytes name = bytes_of(field_text(json_array_get(graph->nodes, index), "nodeName"));
    return text_take_until(&name, " ");
}

static void note_twin(struct twin *twin, const struct plan_node *node)
{
    twin->is_unclear |= twin->node && twin->node->details.start != node->details.start;
    twin->node = node;
}

/* Returns whether the two trees have one shape. If `notes`, it pairs them as far as they do. */
/* NOLINTNEXTLINE(misc-no-recursion): PLAN_MAX_DEPTH bounds it. */
static bool walk_both(struct graph *graph, size_t index, const struct plan_node *node, bool notes)
{
    while (node->child && plan_node_is(node, unseen))
        node = node->child;
    if (plan_node_is(node, "ReusedExchange"))
        return true;
    struct bytes name = node->name;
    if (index == NO_NODE || !bytes_equal(text_take_until(&name, " "), operator_of(graph, index)))
        return false;
    if (notes)
        note_twin(&graph->twins[index], node);
    bool is_same = true;
    size_t edge = 0;
    for (const struct plan_node *child = node->child; child; child = child->sibling)
        is_same &= walk_both(graph, next_child(graph, index, &edge), child, notes);
    return is_same;
}

/* The text has its subqueries at the end, so only their shapes say which is which. */
static void pair_subquery(struct graph *graph, const struct plan_node *root)
{
    for (size_t i = 0; i < json_array_size(graph->nodes) && graph->steps++ < MOST_STEPS; i++) {
        size_t edge = 0;
        size_t top = text_is_among(operator_of(graph, i), "Subquery SubqueryBroadcast")
                         ? next_child(graph, i, &edge)
                         : NO_NODE;
        if (top != NO_NODE && walk_both(graph, top, root, false))
            walk_both(graph, top, root, true);
    }
}

static struct bytes metric_of(const json_t *node, const char *name)
{
    size_t i;
    const json_t *metric;
    json_array_foreach(json_object_get(node, "metrics"), i, metric)
        if (strcmp(field_text(metric, "name"), name) == 0)
            return bytes_of(field_text(metric, "value"));
    return bytes_of("");
}

/* Of several tasks, a size is "HEADING\n1.2 MiB (1.0 B, 2.0 B, 3.0 B (stage 3.0: task 12))". */
static struct writer writer_of(const json_t *node)
{
    struct bytes size = metric_of(node, "shuffle bytes written");
    if (text_has(size, "\n"))
        text_take_until(&size, "\n");
    struct writer writer = {.records = span_of_count(metric_of(node, "shuffle records written")),
                            .bytes = span_of_size(size)};
    text_take_until(&size, "(stage ");
    writer.stage = text_take_number(&size);
    return writer;
}

static void walk_graph(struct writers *writers, struct ui_query *query)
{
    struct graph graph = {json_object_get(query->reply, "nodes"),
                          .edges = json_object_get(query->reply, "edges")};
    size_t count = json_array_size(graph.nodes);
    if (!(graph.twins = arena_array(&query->arena, count, sizeof *graph.twins)))
        return;
    size_t top = index_of(&graph, 0);
    if (bytes_equal(operator_of(&graph, top), bytes_of("WholeStageCodegen")))
        top = index_of(&graph, 1);
    walk_both(&graph, top, query->root, true);
    for (const struct plan_node *node = query->root->next; node; node = node->next)
        if (node->is_root)
            pair_subquery(&graph, node);
    writers->are_too_many = graph.steps >= MOST_STEPS;
    for (size_t i = 0; i < count; i++) {
        struct writer writer = writer_of(json_array_get(graph.nodes, i));
        writer.node = graph.twins[i].is_unclear ? NULL : graph.twins[i].node;
        if (writer.records.most > 0)
            add_writer(writers, writer);
    }
}

void writers_find(struct ui_query *query, struct writers *writers)
{
    size_t i;
    const json_t *each;
    json_array_foreach(json_object_get(query->reply, "nodes"), i, each)
        writers->have_metrics |= json_array_size(json_object_get(each, "metrics")) > 0;
    if (writers->have_metrics) {
        walk_graph(writers, query);
        return;
    }
    for (const struct plan_node *node = query->root; node; node = node->next)
        if (node->is_root)
            walk_text(writers, node, (struct place){.is_subquery = node != query->root});
}
