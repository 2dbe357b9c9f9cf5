#include "tools/cli/skew_advice.h"

static const struct advice all[] = {
    [REMEDY_FILTER_NULLS] = {"filter_nulls",
                             {"Filter out the null keys before the join, since they match nothing.",
                              "If the result must keep those rows, add them back with a union."}},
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
    [REMEDY_ALREADY_SPLIT] =
        {"already_split",
         {"Adaptive execution has already split this reducer among several tasks. If they are "
          "still",
          "slow, lower spark.sql.adaptive.advisoryPartitionSizeInBytes, or salt the key."}},
    [REMEDY_DEDUPLICATE] =
        {"deduplicate",
         {"If one side should have one row for each key, deduplicate or aggregate it before the",
          "join. Otherwise join on more columns, or filter out a key that is only a placeholder."}},
    [REMEDY_TWO_STEPS] =
        {"two_steps",
         {"Aggregate in two steps: first with a random salt added to the GROUP BY, and then "
          "without.",
          "If it is collect_list or the like, collect less: filter first, or keep fewer columns."}},
    [REMEDY_COMBINE] =
        {"combine",
         {"Combine values before the shuffle: reduceByKey or aggregateByKey in place of "
          "groupByKey.",
          "For a join, broadcast the smaller side. Otherwise add a random salt to the key."}},
    [REMEDY_FINER_WINDOW] =
        {"finer_window",
         {"Add a column to the window's PARTITION BY, or filter out rows that need no window.",
          "For a total or the latest row of each key, use GROUP BY, and join the result back."}},
    [REMEDY_PARTITION_BY] =
        {"partition_by",
         {"Give the window a PARTITION BY. For a grand total, aggregate and join the result back.",
          "To number the rows, use monotonically_increasing_id() or zipWithIndex()."}},
    [REMEDY_FINER_SORT] =
        {"finer_sort",
         {"Add a column with many values, such as an id, to the end of the ORDER BY.",
          "Spark can then divide the rows that are now equal among several tasks."}},
    [REMEDY_REBALANCE] =
        {"rebalance",
         {"Repartition by a key with more values, or by a number alone, as in repartition(200).",
          "Before a write, use the hint /*+ REBALANCE(columns) */, which splits large "
          "partitions."}},
    [REMEDY_FINER_STATE] = {"finer_state",
                            {"Filter the key out if it is a placeholder, or add a column or a salt "
                             "to the state's key.",
                             "A stream needs a new checkpoint after its key has changed."}},
    [REMEDY_FINER_KEY] =
        {"finer_key",
         {"Add a column or a random salt to the key, or filter out a key that is a placeholder.",
          "More partitions will not help, since one key is never divided."}},
    [REMEDY_MORE_PARTITIONS] =
        {"more_partitions",
         {"Use more partitions: raise spark.sql.shuffle.partitions, or the number given to",
          "repartition() or to the RDD. Where keys follow a pattern, use a prime number."}},
};

const struct advice *advice_for(enum remedy remedy)
{
    return &all[remedy];
}
