#include "spark/events/plan_columns.h"

#include "base/error.h"
#include "spark/events/expression.h"

#include <errno.h>
#include <stdio.h>

enum {
    MOST_WORK = 64 << 20, /* bytes of paragraphs; one counts each time that a tree has its node */
    MOST_COLUMNS = 32768,
};

/* The rows that these give have the columns of those that they get. */
static const char passing_operators[] =
    "Filter Sort Exchange BroadcastExchange AQEShuffleRead ColumnarToRow RowToColumnar Coalesce "
    "LocalLimit GlobalLimit CollectLimit Sample WindowGroupLimit CollectMetrics";
static const char aggregates[] = "HashAggregate ObjectHashAggregate SortAggregate";
static const char joins[] =
    "SortMergeJoin SortMergeJoin(skew=true) ShuffledHashJoin ShuffledHashJoin(skew=true) "
    "BroadcastHashJoin BroadcastNestedLoopJoin CartesianProduct";

struct plan_column {
    const char *name; /* or NULL */
    struct bytes type;
};

struct walk {
    struct scope scope;
    size_t *work;
};

#define NO_LIST ((struct plan_list){.items = NULL})

static struct plan_list list(const struct walk *walk, const struct plan_node *node,
                             const char *label)
{
    return plan_list(node, label, walk->scope.arena);
}

/* The list that is the node's first argument, or its last. */
static struct plan_list argument_list(const struct walk *walk, const struct plan_node *node,
                                      bool is_last)
{
    struct bytes text = plan_field(node, "Arguments");
    for (size_t at; is_last && (at = text_find_outside(text, ", ")) < text.size;)
        text = text_from(text, at + 2);
    return plan_bare_list(text, walk->scope.arena);
}

static struct plan_list joined(const struct walk *walk, struct plan_list a, struct plan_list b)
{
    size_t count = a.count + b.count;
    if (!a.items || !b.items || a.cut > 0 || (*walk->work += count * sizeof *a.items) > MOST_WORK)
        return NO_LIST;
    struct bytes *items = arena_array(walk->scope.arena, count, sizeof *items);
    if (!items)
        return NO_LIST;
    memcpy(items, a.items, a.count * sizeof *items);
    memcpy(items + a.count, b.items, b.count * sizeof *items);
    return (struct plan_list){items, count, b.cut};
}

static struct plan_list mention(struct walk *walk, struct plan_list attributes)
{
    for (size_t i = 0; attributes.items && i < attributes.count; i++)
        scope_mention(&walk->scope, attributes.items[i]);
    return attributes;
}

/*
 * Turns each "EXPRESSION AS name#3" into its attribute. Where a second AS leaves open what the name
 * is, the item becomes empty.
 */
static struct plan_list define_aliases(struct walk *walk, struct plan_list items)
{
    for (struct bytes *item = items.items; item && item < items.items + items.count; item++) {
        if (scope_has(&walk->scope, *item) || !text_has(*item, " AS "))
            continue;
        struct bytes expression = text_before(*item, text_find_outside(*item, " AS "));
        *item = text_from(*item, expression.size + strlen(" AS "));
        if (text_find_outside(*item, " AS ") < item->size)
            item->size = 0;
        scope_define(&walk->scope, *item, expression_type(&walk->scope, expression));
    }
    return mention(walk, items);
}

static void define_each(struct walk *walk, struct plan_list attributes,
                        struct plan_list expressions)
{
    if (attributes.count + attributes.cut != expressions.count + expressions.cut)
        return;
    for (size_t i = 0; i < attributes.count && i < expressions.count; i++)
        scope_define(&walk->scope, attributes.items[i],
                     expression_type(&walk->scope, expressions.items[i]));
}

/* The columns that a file's folders give follow those of the ReadSchema, and have no type there. */
static struct plan_list read_scan(struct walk *walk, const struct plan_node *node)
{
    struct plan_list output = list(walk, node, "Output");
    struct bytes fields = plan_field(node, "ReadSchema");
    bool has_schema = text_take(&fields, "struct<");
    for (size_t i = 0; has_schema && i < output.count; i++) {
        struct bytes name = text_before(output.items[i], attribute_name_size(output.items[i]));
        scope_define(&walk->scope, output.items[i], take_field_type(&fields, name));
    }
    return mention(walk, output);
}

static struct plan_list read_aggregate(struct walk *walk, const struct plan_node *node)
{
    struct plan_list keys = define_aliases(walk, list(walk, node, "Keys"));
    struct plan_list functions = list(walk, node, "Functions");
    struct plan_list results = list(walk, node, "Results");
    struct bytes first = functions.count > 0 ? functions.items[0] : bytes_of("");
    if (!text_take(&first, "partial_") && !text_take(&first, "merge_"))
        define_each(walk, mention(walk, list(walk, node, "Aggregate Attributes")), functions);
    else if (keys.items && keys.count < results.count)
        define_buffers(
            &walk->scope, functions,
            (struct plan_list){results.items + keys.count, .count = results.count - keys.count});
    return define_aliases(walk, results);
}

/* Its arguments are "[[a#1, 0], [null, 1]], [a#5, gid#6]": the projections, and the output. */
static struct plan_list read_expand(struct walk *walk, const struct plan_node *node)
{
    struct plan_list output = argument_list(walk, node, true);
    struct plan_list projections = argument_list(walk, node, false);
    for (size_t i = 0; i < projections.count; i++) {
        struct plan_list row = plan_bare_list(projections.items[i], walk->scope.arena);
        for (size_t at = 0; row.count == output.count && at < row.count; at++)
            if (scope_has(&walk->scope, row.items[at]))
                scope_define(&walk->scope, output.items[at],
                             expression_type(&walk->scope, row.items[at]));
    }
    return mention(walk, output);
}

/* Its arguments are "explode(tags#2), [id#1], false, [tag#3]". An empty list is left out. */
static struct plan_list read_generate(struct walk *walk, const struct plan_node *node)
{
    struct bytes text = plan_field(node, "Arguments");
    struct bytes generator = text_before(text, text_find_outside(text, ", "));
    struct plan_list made = argument_list(walk, node, true);
    define_each(walk, made, (struct plan_list){&generator, .count = 1});
    return joined(walk, plan_bare_list(text_from(text, generator.size + 2), walk->scope.arena),
                  mention(walk, made));
}

static struct plan_list join_output(const struct walk *walk, const struct plan_node *node,
                                    const struct plan_list sides[2])
{
    struct bytes type = plan_field(node, "Join type");
    if (text_is_among(type, "LeftSemi LeftAnti"))
        return sides[0];
    return text_is_among(type, "Inner Cross LeftOuter RightOuter FullOuter")
               ? joined(walk, sides[0], sides[1])
               : NO_LIST;
}

/* NOLINTBEGIN(misc-no-recursion): PLAN_MAX_DEPTH bounds it. */
static struct plan_list read_node(struct walk *walk, const struct plan_node *node);

/*
 * A relation gives new ids to the columns of its cached plan, which may use ids of the query's for
 * other types. It returns that plan's columns if it can, since its own list is cut.
 */
static struct plan_list read_relation(struct walk *walk, const struct plan_node *node)
{
    struct walk inner = {{.arena = walk->scope.arena}, walk->work};
    struct plan_list own = argument_list(walk, node, false);
    struct plan_list cached = node->child ? read_node(&inner, node->child) : NO_LIST;
    bool has_own = own.items != NULL;
    for (size_t i = 0; has_own && i < own.count; i++)
        has_own &= attribute_name_size(own.items[i]) < own.items[i].size;
    if (!cached.items || cached.cut > 0 || (has_own && cached.count != own.count + own.cut))
        cached = NO_LIST;
    for (size_t i = 0; i < cached.count; i++) {
        struct bytes type = expression_type(&inner.scope, cached.items[i]);
        scope_define(&walk->scope, cached.items[i], type);
        if (has_own && i < own.count)
            scope_define(&walk->scope, own.items[i], type);
        if (has_own && i < own.count && cached.items[i].size == 0)
            cached.items[i] = own.items[i];
    }
    scope_free(&inner.scope);
    return cached.items ? cached : has_own ? mention(walk, own) : NO_LIST;
}

/* Defines the attributes that the node and those below it make, and returns its output. */
static struct plan_list read_node(struct walk *walk, const struct plan_node *node)
{
    if ((*walk->work += node->details.size + 1) > MOST_WORK)
        return NO_LIST;
    if (plan_node_is(node, "InMemoryRelation"))
        return read_relation(walk, node);
    struct plan_list sides[2] = {NO_LIST, NO_LIST};
    size_t count = 0;
    for (const struct plan_node *child = node->child; child; child = child->sibling, count++) {
        struct plan_list output = read_node(walk, child);
        if (count < 2)
            sides[count] = output;
    }
    struct plan_list input = mention(walk, list(walk, node, "Input"));
    if (plan_node_is(node, passing_operators))
        return input;
    if (plan_node_is(node, "Project"))
        return define_aliases(walk, list(walk, node, "Output"));
    if (plan_node_is(node, aggregates))
        return read_aggregate(walk, node);
    if (plan_node_is(node, "Window"))
        return joined(walk, input, define_aliases(walk, argument_list(walk, node, false)));
    if (plan_node_is(node, "TakeOrderedAndProject"))
        return define_aliases(walk, argument_list(walk, node, true));
    if (plan_node_is(node, "Expand"))
        return read_expand(walk, node);
    if (plan_node_is(node, "Generate"))
        return read_generate(walk, node);
    if (plan_node_is(node, joins))
        return join_output(walk, node, sides);
    return plan_node_is(node, "Union") ? sides[0] : read_scan(walk, node);
}
/* NOLINTEND(misc-no-recursion) */

static const char *name_of(struct bytes attribute, struct arena *arena)
{
    if (attribute_name_size(attribute) == attribute.size)
        return NULL;
    struct builder name = {.start = NULL};
    put_attribute_name(&name, attribute);
    return text_keep(&name, arena);
}

static bool is_same_name(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static void add_columns(struct candidates *candidates, const struct plan_column *columns,
                        size_t count)
{
    struct arena *arena = &candidates->arena;
    if (!candidates->columns) {
        candidates->columns = arena_array(arena, count, sizeof *columns);
        for (size_t i = 0; candidates->columns && i < count; i++) {
            const char *name = columns[i].name;
            const char *type = arena_copy(arena, columns[i].type.start, columns[i].type.size);
            candidates->columns[candidates->column_count++] = (struct plan_column){
                name ? arena_copy(arena, name, strlen(name)) : NULL, bytes_of(type ? type : "")};
        }
    }
    candidates->disagree |= count != candidates->column_count;
    for (size_t i = 0; candidates->columns && !candidates->disagree && i < count; i++) {
        struct plan_column *common = &candidates->columns[i];
        candidates->disagree = !is_same_name(common->name, columns[i].name);
        if (!bytes_equal(common->type, columns[i].type))
            common->type.size = 0;
    }
}

void candidates_add(struct candidates *candidates, const struct plan_node *node,
                    enum plan_side side)
{
    struct arena scratch = {.allocations = NULL};
    struct walk walk = {{.arena = &scratch}, &candidates->work};
    struct plan_list attributes = read_node(&walk, node);
    if (side == PLAN_INPUT && candidates->work <= MOST_WORK)
        attributes = list(&walk, node, "Input");
    size_t count = attributes.count + attributes.cut;
    bool is_read = attributes.items && count <= MOST_COLUMNS && candidates->work <= MOST_WORK;
    struct plan_column *columns = is_read ? arena_array(&scratch, count, sizeof *columns) : NULL;
    for (size_t i = 0; columns && i < count; i++) {
        struct bytes attribute = i < attributes.count ? attributes.items[i] : bytes_of("");
        columns[i].name = name_of(attribute, &scratch);
        columns[i].type = columns[i].name ? expression_type(&walk.scope, attribute) : bytes_of("");
    }
    if (columns)
        add_columns(candidates, columns, count);
    candidates->count++;
    candidates->is_unreadable |= !columns;
    candidates->arena.has_failed |= scratch.has_failed;
    scope_free(&walk.scope);
    arena_free(&scratch);
}

void candidates_merge(struct candidates *candidates, const struct candidates *others)
{
    if (others->columns)
        add_columns(candidates, others->columns, others->column_count);
    candidates->count += others->count;
    candidates->is_unreadable |= others->is_unreadable;
    candidates->disagree |= others->disagree;
    candidates->arena.has_failed |= others->arena.has_failed;
}

static void add_inputs(struct candidates *candidates, const struct plan_node *node,
                       struct bytes name, struct bytes arguments)
{
    for (; node; node = node->next)
        if (bytes_equal(node->name, name) &&
            bytes_start_with(plan_field(node, "Arguments"), arguments))
            candidates_add(candidates, node, PLAN_INPUT);
}

void candidates_add_shuffle(struct candidates *candidates, const char *words, const char *plan)
{
    struct arena scratch = {.allocations = NULL};
    const struct plan_node *root = plan_parse(bytes_of(plan), &scratch);
    /* A limit shuffles without an Exchange, and its words are not its arguments. */
    struct bytes name = text_before(bytes_of(words), strcspn(words, " ("));
    struct bytes arguments =
        text_has(name, "Exchange") ? text_from(bytes_of(words), name.size + 1) : bytes_of("");
    add_inputs(candidates, root, name, arguments);
    /* Spark plans a stream's batch once more for the text, which gives its nodes other plan ids. */
    if (candidates->count == 0)
        add_inputs(candidates, root, name, text_take_until(&arguments, "[plan_id="));
    candidates->is_unreadable |= candidates->count == 0;
    candidates->arena.has_failed |= scratch.has_failed;
    arena_free(&scratch);
}

void candidates_add_named_scans(struct candidates *candidates, const struct plan_node *root,
                                const char *rdd_name, int32_t rdd)
{
    char words[32];
    snprintf(words, sizeof words, "RDD[%d] at ", rdd);
    for (const struct plan_node *node = root; node; node = node->next) {
        struct bytes name = node->name;
        if (!text_take(&name, "Scan "))
            continue;
        if (node->child && bytes_equal(name, bytes_of(rdd_name)))
            candidates_add(candidates, node->child, PLAN_OUTPUT);
        else if (text_take(&name, "ExistingRDD") && text_has(plan_field(node, "Arguments"), words))
            candidates_add(candidates, node, PLAN_OUTPUT);
    }
}

int candidates_conclude(const struct candidates *candidates, struct arena *arena,
                        struct known_columns *columns)
{
    if (candidates->arena.has_failed)
        return error_explain(-ENOMEM, "out of memory");
    if (candidates->is_unreadable)
        return error_explain(-ENODATA, "the plan does not list these columns; it "
                                       "must be whole, and spark.sql.ui.explainMode=formatted");
    if (candidates->disagree)
        return error_explain(-ENODATA, "several nodes of the plans could have "
                                       "made these rows, and their columns differ");
    if (candidates->count == 0)
        return error_explain(-ENODATA, "no plan in the event log has the node that made these "
                                       "rows, or the log does not reach it yet");
    struct known_column *all = arena_array(arena, candidates->column_count, sizeof *all);
    for (size_t i = 0; all && i < candidates->column_count; i++) {
        const struct plan_column *column = &candidates->columns[i];
        all[i].name = column->name ? arena_copy(arena, column->name, strlen(column->name)) : NULL;
        all[i].type = parse_plan_type(column->type, arena);
    }
    if (arena->has_failed)
        return error_explain(-ENOMEM, "out of memory");
    *columns = (struct known_columns){all, candidates->column_count};
    return 0;
}
