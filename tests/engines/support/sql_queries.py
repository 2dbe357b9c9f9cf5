"""Queries whose shuffles have a known key, and what Spark itself says that those shuffles hold."""

import json
from collections import defaultdict
from dataclasses import dataclass

import pyspark
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

IS_SPARK_4 = not pyspark.__version__.startswith("3.")
REDUCERS = 16
SETTINGS = {
    "spark.sql.shuffle.partitions": REDUCERS,
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.autoBroadcastJoinThreshold": -1,
    "spark.sql.jsonGenerator.ignoreNullFields": "false",
    "spark.sql.ansi.enabled": "false",
}

# Each is computed from `n`, which is any BIGINT, and from the small `id`.
TYPES = {
    "yes": "n % 2 = 0",
    "tiny": "cast(n as tinyint)",
    "small": "cast(n as smallint)",
    "whole": "cast(n as int)",
    "big": "n",
    "single": "cast(n / pow(10, id % 60 - 10) as float)",
    "real": "n * pow(10, (id * 7) % 630 - 342)",
    "near": "n % 100000 / pow(10, id % 12)",
    "odd": "array(-0.0d, double('nan'), double('inf'), double('-inf'), 2e23, 1e7, 1e-3, 4.9e-324)[id % 8]",
    "price": "cast(n % 100000 / 100 as decimal(12, 2))",
    "speck": "cast(n % 3 / 1e10 as decimal(18, 10))",
    "wide": "cast(n as decimal(24, 0)) * 12345.6789",
    "text": "concat('a\"\\\\/ é😀', char(id % 256), repeat('x', id % 19))",
    "broken": "cast(unhex(hex(n)) as string)",
    "padded": "cast(id as varchar(9))",
    "raw": "unhex(substr(hex(n), 1, id % 16))",
    "day": "date_from_unix_date(cast(n % 5000000 as int))",
    "moment": "timestamp_micros(n div 20)",
    "wall": "cast(timestamp_micros(n div 4000) as timestamp_ntz)",
    "months": "make_ym_interval(0, cast(n % 500 as int))",
    "years": "cast(make_ym_interval(cast(n % 50 as int)) as interval year)",
    "span": "make_dt_interval(0, 0, 0, n % 1000000000000 / 1000000)",
    "hours": "cast(make_dt_interval(0, 0, cast(n % 9000 as int)) as interval hour to minute)",
    "seconds": "cast(make_dt_interval(0, 0, 0, n % 90000 / 1000) as interval second)",
    "mixed": "make_interval(0, id % 30 - 9, 0, id % 3, 0, id % 200, n % 7000 / 1000)",
    "nothing": "null",
    "list": "array(cast(n as smallint), null, cast(id as smallint))",
    "voids": "array(null, null)",
    "lists": "array(array(cast(n as decimal(30, 3)), null), array())",
    "names": "map(string(id), named_struct('a b', n, 'c', array(string(n), null)))",
    "by_day": "map(date_from_unix_date(cast(id as int)), map(id / 4, id > 5))",
    "by_pair": "map(named_struct('a', id, 'b', 'x'), map(cast(id as decimal(5, 1)), 1))",
}
if IS_SPARK_4:
    TYPES |= {
        "folded": "collate(string(n), 'UTF8_LCASE')",
        "any": """parse_json(concat('{"z":[1.50,null,true,1e300,"é"],"a":{"b":', n, '}}'))""",
        "cast": """array(cast(timestamp_micros(n div 4000) as variant), cast(date'2024-02-29' as variant),
            cast(x'00ff' as variant), cast(1.5f as variant), cast(repeat('s', 70) as variant),
            cast(timestamp_ntz'2024-02-29 01:02:00' as variant), cast(100.00 as variant))""",
    }


def every_type(spark, count=400):
    """More than 64 columns: each type twice, the second time with nulls."""
    plain = [f"{value} as `{name}`" for name, value in TYPES.items()]
    sparse = [f"if(id % 3 = 0, null, {value}) as `{name} 2`" for name, value in TYPES.items()]
    numbers = spark.range(0, count, 1, 2).selectExpr("id", "xxhash64(id) as n")
    return numbers.selectExpr("id", *plain, *sparse).repartition("id")


def orders(spark, count=6000):
    """Four rows in five have k = 7. `twin` equals `k` in all rows but those."""
    rows = spark.range(0, count, 1, 3).selectExpr("id", "if(id % 5 > 0, 7, id) as k")
    return rows.selectExpr(
        "if(k = 7, id, k) as twin",
        "k",
        "if(k = 7, 'ACME <Corp.>', concat('c', k)) as customer",
        "if(k = 7, null, cast(k as int)) as region",
        "date_from_unix_date(cast(k + 19775 as int)) as day",
        "cast(-k % 100 as tinyint) as tiny",
        "cast(k as decimal(25, 2)) as wide",
        "if(k = 7, -0.0d, k / 8) as ratio",
        "named_struct('a', k, 'b', string(k)) as pair",
        "md5(string(id)) as note",
        "1 as one",
    )


def customers(spark):
    return spark.range(0, 300, 1, 2).selectExpr("concat('c', id) as customer", "id as rank")


@dataclass
class Exchange:
    shuffle: int
    ddl: str
    columns: list
    key_columns: list | None
    rows: DataFrame

    def by_reducer(self, value):
        """Each row's reducer, and the value as JSON. One task reads them all, since tasks are dear."""
        return self.rows.select(F.spark_partition_id().alias("reducer"), F.to_json(value).alias("json")).coalesce(1)

    def lines(self):
        """Maps each reducer to the sorted JSON of its rows."""
        found = defaultdict(list)
        for reducer, line in self.by_reducer(F.struct("*")).collect():
            found[reducer].append(line)
        return {reducer: sorted(lines) for reducer, lines in found.items()}

    def largest_group(self):
        """The reducer, key and count of the commonest key, by GROUP BY."""
        key = F.struct(*(self.rows.columns[i] for i in self.key_columns))
        groups = self.by_reducer(key).groupBy("reducer", "json").count()
        reducer, text, count = groups.orderBy(F.desc("count")).first()
        return reducer, list(json.loads(text).values()), count


def items(sequence):
    return [sequence.apply(i) for i in range(sequence.size())]


def exchange_nodes(plan):
    kind = plan.getClass().getSimpleName()
    if kind == "AdaptiveSparkPlanExec":
        children = [plan.executedPlan()]
    else:
        children = [plan.plan()] if kind.endswith("QueryStageExec") else items(plan.children())
    for child in children:
        yield from exchange_nodes(child)
    if kind == "ShuffleExchangeExec":
        yield plan


def key_columns_of(node):
    partitioning = node.outputPartitioning()
    if partitioning.getClass().getSimpleName() != "HashPartitioning":
        return None
    columns = [column.toString() for column in items(node.output())]
    keys = [key.toString() for key in items(partitioning.expressions())]
    # A join wraps a floating key in a call that changes no hash.
    keys = [key.removeprefix("knownfloatingpointnormalized(normalizenanandzero(").removesuffix("))") for key in keys]
    return [columns.index(key) for key in keys] if set(keys) <= set(columns) else None


def run_query(frame, description):
    """Runs it, and gives its exchanges. Their `rows` read the shuffle files that it wrote."""
    spark = frame.sparkSession
    spark.sparkContext.setJobDescription(description)
    frame._jdf.collectAsList()
    spark.sparkContext.setJobDescription(None)
    exchanges = []
    for node in exchange_nodes(frame._jdf.queryExecution().executedPlan()):
        rows = DataFrame(spark._jsparkSession.internalCreateDataFrame(node.execute(), node.schema(), False), spark)
        columns = list(node.schema().fieldNames())
        if len(set(columns)) < len(columns):
            rows = rows.toDF(*(f"{name}_{i}" for i, name in enumerate(columns)))
        shuffle = node.shuffleDependency().shuffleId()
        exchanges.append(Exchange(shuffle, rows._jdf.schema().toDDL(), columns, key_columns_of(node), rows))
    return exchanges
