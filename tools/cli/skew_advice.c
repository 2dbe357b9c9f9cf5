#include "tools/cli/skew_advice.h"

/* Advice that would change a query's result says so. */
static const struct advice all[] = {
    [REMEDY_FILTER_NULLS] =
        {"filter_nulls",
         {"Filter out this side's null keys before the join, since they match nothing.",
          "If an outer or anti join keeps this side's unmatched rows, add them back with a "
          "union."}},
    [REMEDY_BROADCAST] =
        {"broadcast",
         {"Broadcast the other side of the join, which is small. Then this side needs no shuffle:",
          "join(broadcast(small), ...), or in SQL the hint /*+ BROADCAST(small) */."}},
    [REMEDY_SPLIT_JOIN] =
        {"split_join",
         {"Salt the key, or let adaptive execution split the skewed join: in spark.sql.adaptive,",
          "lower skewJoin.skewedPartitionThresholdInBytes and advisoryPartitionSizeInBytes."}},
    [REMEDY_SALT_JOIN] =
        {"salt_join",
         {"Salt the key: add a random number from 0 to N on the hot side, and repeat the other",
          "side's rows for each number. Spark cannot split this join by itself."}},
    [REMEDY_JOIN_APART] =
        {"join_apart",
         {"Take the key out of both sides, inner join its rows by a broadcast, and union the two.",
          "An outer join must add back those with no match. A salt would repeat unmatched rows."}},
    [REMEDY_DISTINCT_SIDE] =
        {"distinct_side",
         {"Select only the columns that the join compares from this side, and call distinct().",
          "A semi or anti join asks only whether there is a match, so its result stays the same."}},
    [REMEDY_ALREADY_SPLIT] =
        {"already_split",
         {"Adaptive execution has already split this reducer among several tasks. If they are",
          "still slow, lower spark.sql.adaptive.advisoryPartitionSizeInBytes."}},
    [REMEDY_DEDUPLICATE] =
        {"deduplicate",
         {"If these matches are not meant, change the result: deduplicate or aggregate one side,",
          "join on more columns, or filter out a key that is only a placeholder."}},
    [REMEDY_TWO_STEPS] = {"two_steps",
                          {"Aggregate in two steps: add a column to the GROUP BY, and then merge "
                           "the partial results.",
                           "Add a random salt for a sum or a count, and the value itself for a "
                           "mode or a DISTINCT."}},
    [REMEDY_COLLECT_LESS] =
        {"collect_less",
         {"One key's list is itself large, so a salt will not help. Change what is collected:",
          "filter first, keep fewer columns or the top N, or leave the values as rows."}},
    [REMEDY_APPROXIMATE] =
        {"approximate",
         {"An exact percentile or median takes all of a key's values to one task. If an estimate",
          "will do, use percentile_approx, which the maps cut down to a small summary."}},
    [REMEDY_COMBINE] =
        {"combine",
         {"Combine values before the shuffle: reduceByKey or aggregateByKey in place of "
          "groupByKey.",
          "For a join, take the key out of both sides, join its rows by a broadcast, and union."}},
    [REMEDY_FINER_WINDOW] =
        {"finer_window",
         {"For a total or the latest row of each key, use GROUP BY, and join the result back by "
          "<=>.",
          "If the result may change, add a column to the PARTITION BY, or filter the key out."}},
    [REMEDY_PARTITION_BY] =
        {"partition_by",
         {"Give the window a PARTITION BY, if its result may then be for each group. Otherwise",
          "aggregate a total and join it back, or number the sorted rows with zipWithIndex()."}},
    [REMEDY_FINER_SORT] =
        {"finer_sort",
         {"Add a column with many values, such as an id, to the end of the ORDER BY.",
          "Spark can then divide the rows that are now equal among several tasks."}},
    [REMEDY_REBALANCE] = {"rebalance",
                          {"Unless a key's rows must stay together, repartition by more columns or "
                           "by a number alone.",
                           "Before a write, use the hint /*+ REBALANCE(columns) */, which splits "
                           "large partitions."}},
    [REMEDY_LOWER_ADVISORY] =
        {"lower_advisory",
         {"REBALANCE splits only partitions above spark.sql.adaptive.advisoryPartitionSizeInBytes.",
          "Lower that size, and keep adaptive execution on."}},
    [REMEDY_FINER_STATE] =
        {"finer_state",
         {"If the result may change, filter the key out, or add a column to the state's key.",
          "A stream needs a new checkpoint after its key has changed."}},
    [REMEDY_FINER_KEY] =
        {"finer_key",
         {"Add a column to the key, or filter out a placeholder. That changes any result by key,",
          "unless you merge the parts afterwards. More partitions never divide one key."}},
    [REMEDY_SMALLER_ROWS] =
        {"smaller_rows",
         {"No salt or setting divides a row. Drop or shrink its large value before the shuffle,",
          "or cut that into many rows, with a part number in the key, and merge the results."}},
    [REMEDY_MORE_PARTITIONS] = {"more_partitions",
                                {"Raise spark.sql.shuffle.partitions, or the number given to "
                                 "repartition() if there is one.",
                                 "Where keys follow a pattern, use a prime. A stream's state needs "
                                 "a new checkpoint for it."}},
    [REMEDY_RAISE_NUMBER] = {"raise_number",
                             {"Raise the number of partitions that is given to repartition(), or "
                              "to the RDD's operation.",
                              "Where keys follow a pattern, use a prime number."}},
    [REMEDY_DROP_REPARTITION] =
        {"drop_repartition",
         {"Drop the repartition(1), or raise its number. A write then makes several files.",
          "If there must be one file, one task has to write it."}},
    [REMEDY_AVOID_SINGLE] =
        {"avoid_single",
         {"Drop or raise any repartition(1), or an RDD's single partition. A window without",
          "PARTITION BY, an aggregate without GROUP BY and a LIMIT also take all rows to one "
          "task."}},
};

const struct advice *advice_for(enum remedy remedy)
{
    return &all[remedy];
}
