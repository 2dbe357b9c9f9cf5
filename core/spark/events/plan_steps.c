#include "spark/events/plan_steps.h"

#include "spark/events/shuffle_index.h"

/* These hand on each row that they get, once. */
static const char carriers[] =
    "WholeStageCodegen InputAdapter ShuffleQueryStage BroadcastQueryStage AQEShuffleRead "
    "ReusedExchange BroadcastExchange Sort Project ColumnarToRow RowToColumnar";
/* What lies above these runs in another stage, or another query. */
static const char borders[] = "Exchange InMemoryTableScan InMemoryRelation Subquery "
                              "SubqueryBroadcast SubqueryAdaptiveBroadcast";

static const struct {
    enum consumer_kind kind;
    const char *names;
} operators[] = {
    {CONSUMER_JOIN, "SortMergeJoin ShuffledHashJoin BroadcastHashJoin StreamingSymmetricHashJoin"},
    {CONSUMER_AGGREGATE, "HashAggregate ObjectHashAggregate SortAggregate MergingSessions"},
    {CONSUMER_WINDOW, "Window WindowGroupLimit WindowInPandas ArrowWindowPython"},
    {CONSUMER_STATEFUL,
     "StateStoreRestore SessionWindowStateStoreRestore StreamingDeduplicate "
     "StreamingDeduplicateWithinWatermark FlatMapGroupsWithState FlatMapGroupsInPandasWithState "
     "TransformWithState TransformWithStateInPandas TransformWithStateInPySpark"},
    {CONSUMER_GROUPS, "MapGroups CoGroup FlatMapGroupsInPandas FlatMapGroupsInArrow "
                      "FlatMapCoGroupsInPandas FlatMapCoGroupsInArrow FlatMapGroupsInR "
                      "AggregateInPandas ArrowAggregatePython"},
    {CONSUMER_LIMIT, "GlobalLimit StreamingGlobalLimit"},
    {CONSUMER_WRITE, "WriteFiles Execute AppendData OverwriteByExpression "
                     "OverwritePartitionsDynamic ReplaceData WriteDelta WriteToDataSourceV2"},
};

struct plan_step *plan_step_add(struct plan_step *parent, struct plan_step *previous,
                                struct bytes name, struct arena *arena)
{
    struct plan_step *step = arena_array(arena, 1, sizeof *step);
    if (!step)
        return NULL;
    name = text_take_until(&name, " ");
    *step = (struct plan_step){text_take_until(&name, "("), bytes_of(""), .exchange = -1,
                               .output_rows = -1, .parent = parent};
    if (previous)
        previous->sibling = step;
    else if (parent)
        parent->child = step;
    return step;
}

static bool is_among(const struct plan_step *step, const char *names)
{
    return text_is_among(step->name, names);
}

static enum consumer_kind kind_of(const struct plan_step *step)
{
    if (is_among(step, "Sort")) /* Its second argument says whether the order is global. */
        return text_has(step->arguments, "], true, ") ? CONSUMER_SORT : CONSUMER_UNKNOWN;
    for (size_t i = 0; i < sizeof operators / sizeof *operators; i++)
        if (is_among(step, operators[i].names))
            return operators[i].kind;
    return CONSUMER_UNKNOWN;
}

/* Spark names the origin of an Exchange after its partitioning. */
static bool is_requested(const struct plan_step *exchange)
{
    return text_has(exchange->arguments, ", REPARTITION_BY_") ||
           text_has(exchange->arguments, ", REBALANCE_PARTITIONS_BY_");
}

/* ---- Aggregates ---- */

static enum consumer_kind kind_above(const struct plan_step *step)
{
    do
        step = step->parent;
    while (step && is_among(step, carriers));
    return step ? kind_of(step) : CONSUMER_UNKNOWN;
}

static bool calls(struct bytes functions, const char *function)
{
    static const char *const starts[] = {"[", " ", "partial_", "merge_"};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        for (struct bytes rest = functions; rest.size > 0;) {
            text_take_until(&rest, starts[i]);
            if (text_take(&rest, function) && text_take(&rest, "("))
                return true;
        }
    return false;
}

static void describe_aggregate(const struct plan_step *aggregate, struct consumer *consumer)
{
    struct bytes rest = aggregate->node ? aggregate->node->details : aggregate->arguments;
    text_take_until(&rest, aggregate->node ? "\nFunctions" : "functions=");
    struct bytes functions = text_take_until(&rest, "\n");
    consumer->collects = calls(functions, "collect_list") || calls(functions, "collect_set") ||
                         calls(functions, "listagg");
    consumer->has_exact_percentile =
        calls(functions, "percentile") || calls(functions, "percentile_disc");
    consumer->has_growing_buffers =
        consumer->collects || consumer->has_exact_percentile || calls(functions, "mode");
}

/* ---- Joins ---- */

static enum join_type join_type_of(struct bytes text)
{
    static const struct {
        const char *name;
        enum join_type type;
    } types[] = {
        {"Inner", JOIN_INNER},
        {"Cross", JOIN_INNER},
        {"LeftOuter", JOIN_LEFT_OUTER},
        {"RightOuter", JOIN_RIGHT_OUTER},
        {"FullOuter", JOIN_FULL_OUTER},
        {"LeftSemi", JOIN_LEFT_SEMI},
        {"ExistenceJoin", JOIN_LEFT_SEMI},
        {"LeftAnti", JOIN_LEFT_ANTI},
    };
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if (text_take(&text, types[i].name))
            return types[i].type;
    return JOIN_UNKNOWN;
}

static struct bytes take_argument(struct bytes *arguments)
{
    struct bytes first = text_before(*arguments, text_find_outside(*arguments, ", "));
    *arguments = text_from(*arguments, first.size + 2);
    return first;
}

/* The arguments are "[KEYS], [KEYS], TYPE", a hash join's build side, and any condition. */
static void read_join_arguments(struct bytes arguments, struct consuming_join *join)
{
    take_argument(&arguments);
    take_argument(&arguments);
    join->type = join_type_of(take_argument(&arguments));
    struct bytes next = take_argument(&arguments);
    if (text_is_among(next, "BuildLeft BuildRight"))
        next = take_argument(&arguments);
    join->has_condition = join->is_stateful ? !text_has(next, "full = null")
                                            : next.size > 0 && !text_is_among(next, "true false");
}

static struct consuming_join describe_join(const struct plan_step *step)
{
    struct consuming_join join = {.is_broadcast = is_among(step, "BroadcastHashJoin"),
                                  .is_stateful = is_among(step, "StreamingSymmetricHashJoin"),
                                  .partner = -1,
                                  .output_rows = -1};
    struct bytes type = step->node ? plan_field(step->node, "Join type") : bytes_of("");
    if (type.size == 0) {
        read_join_arguments(step->arguments, &join);
        return join;
    }
    join.type = join_type_of(type);
    join.has_condition = !bytes_equal(plan_field(step->node, "Join condition"), bytes_of("None"));
    return join;
}

/* The Exchange whose rows all arrive at this side of a join, or NULL. */
static const struct plan_step *source_of(const struct plan_step *side)
{
    while (side && side->exchange < 0 && is_among(side, carriers))
        side = side->child;
    return side && side->exchange >= 0 ? side : NULL;
}

/* `side` is the child of the join below which the Exchange lies. */
static void tie_join(const struct plan_step *exchange, const struct plan_step *side,
                     struct consuming_join *join, struct plan_ties *ties)
{
    const struct plan_step *left = side->parent->child;
    const struct plan_step *other = source_of(side == left ? left->sibling : left);
    /* A broadcast join takes rows in any partitioning, so a requested one may be by other keys. */
    if (other && source_of(side) == exchange && !(join->is_broadcast && is_requested(other)))
        ties->partner = other->exchange;
    join->is_right = side != left && ties->partner != exchange->exchange;
    ties->output_rows = side->parent->output_rows;
}

/* ---- Consumers ---- */

/* Above a requested shuffle may be operators that would do as well without it. */
static bool needs_partitioning(const struct plan_step *step, enum consumer_kind kind)
{
    if (kind == CONSUMER_AGGREGATE) /* Alone it is the partial one, for the next shuffle. */
        return kind_above(step) == CONSUMER_AGGREGATE;
    return !is_among(step, "BroadcastHashJoin");
}

static struct consumer find_consumer(const struct plan_step *exchange, struct plan_ties *ties)
{
    struct consumer found = {.join = {.partner = -1, .output_rows = -1},
                             .is_requested = is_requested(exchange),
                             .is_by_number = text_has(exchange->arguments, ", REPARTITION_BY_NUM"),
                             .is_rebalanced =
                                 text_has(exchange->arguments, ", REBALANCE_PARTITIONS_BY_")};
    if (is_among(exchange, "CollectLimit TakeOrderedAndProject"))
        found.kind = CONSUMER_LIMIT;
    const struct plan_step *below = exchange;
    for (const struct plan_step *step = exchange->parent;
         step && !found.kind && !is_among(step, borders); below = step, step = step->parent) {
        if (is_among(step, "AQEShuffleRead")) {
            found.is_split = text_has(step->arguments, "skewed");
            found.is_read_locally = text_has(step->arguments, "local");
        }
        enum consumer_kind kind = kind_of(step);
        if (found.is_requested && !needs_partitioning(step, kind))
            continue;
        found.kind = kind;
        if (kind == CONSUMER_JOIN) {
            found.join = describe_join(step);
            tie_join(exchange, below, &found.join, ties);
        } else if (kind == CONSUMER_AGGREGATE) {
            describe_aggregate(step, &found);
            found.kind = kind_above(step) == CONSUMER_STATEFUL ? CONSUMER_STATEFUL : kind;
        }
    }
    if (!found.kind && found.is_requested)
        found.kind = CONSUMER_REPARTITION;
    return found;
}

static void keep_common(struct logged_shuffle *shuffle, const struct consumer *other,
                        const struct plan_ties *ties)
{
    struct consumer *own = &shuffle->consumer;
    if (own->kind != other->kind)
        own->kind = CONSUMER_UNKNOWN;
    if (own->join.type != other->join.type || own->join.is_right != other->join.is_right)
        own->join.type = JOIN_UNKNOWN;
    if (shuffle->ties.partner != ties->partner)
        shuffle->ties.partner = -1;
    if (shuffle->ties.output_rows != ties->output_rows)
        shuffle->ties.output_rows = -1;
    own->join.has_condition |= other->join.has_condition;
    own->join.is_broadcast &= other->join.is_broadcast;
    own->has_growing_buffers |= other->has_growing_buffers;
    own->collects |= other->collects;
    own->has_exact_percentile |= other->has_exact_percentile;
    own->is_split &= other->is_split;
    own->is_read_locally &= other->is_read_locally;
}

void consumer_note(struct logged_shuffle *shuffle, const struct plan_step *exchange, size_t plan)
{
    struct plan_ties ties = {exchange->exchange, .partner = -1, .output_rows = -1, .plan = plan};
    struct consumer found = find_consumer(exchange, &ties);
    /* A join's broadcast is shown again below a scan that it prunes, where nothing consumes it. */
    if (shuffle->ties.plan == plan && found.kind) {
        keep_common(shuffle, &found, &ties);
    } else if (shuffle->ties.plan != plan) {
        shuffle->consumer = found;
        shuffle->ties = ties;
        shuffle->ties.plan = found.kind ? plan : 0;
    }
}

void consumers_pair(struct history *history)
{
    struct shuffle_index index =
        index_shuffles(history, offsetof(struct logged_shuffle, ties.exchange));
    for (size_t i = 0; i < history->shuffle_count; i++) {
        struct logged_shuffle *shuffle = &history->shuffles[i];
        struct shuffle_index partners = shuffles_with(index, shuffle->ties.partner);
        if (partners.count == 1)
            shuffle->consumer.join.partner = partners.all->shuffle->id;
    }
}
