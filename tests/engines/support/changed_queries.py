"""Versions of streaming queries, for restarting one from the checkpoint of another."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable

import pyspark
from harness import new_folder, run
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import functions as F
from spark_app import App
from streaming_queries import IS_SPARK_4, ROCKSDB, STORE, on_jvm

COLUMNS = "user STRING, item STRING, amount LONG, price DECIMAL(20, 2), time TIMESTAMP"
STREAMING = "spark.sql.streaming."
AVRO = ROCKSDB | {STORE + "encodingFormat": "avro"}


@dataclass
class Query:
    result: Callable  # from a function that gives a new source of events
    mode: str = "append"
    settings: dict = field(default_factory=dict)


def grouped(key="user", values="sum(amount); max(amount)", settings=None, source=lambda read: read()):
    def result(read):
        return source(read).groupBy(*map(F.expr, key.split(";"))).agg(*map(F.expr, values.split(";")))
    return Query(result, "update", settings or {})


def distinct(*columns):
    return Query(lambda read: read().dropDuplicates(list(columns)))


def joined(columns="item", version="2"):
    def result(read):
        right = read().selectExpr("user AS buyer", "time AS bought", *columns.split())
        return read().select("user", "time").join(right, F.expr("user = buyer AND time = bought"))
    return Query(result, settings={STREAMING + "join.stateFormatVersion": version} | (ROCKSDB if version == "3" else {}))


def variables(change="", settings=ROCKSDB):
    return Query(lambda read: on_jvm(read().dropna(), "ChangedVariables", "transform", change), settings=settings)


def rate(read):
    rows = read().sparkSession.readStream.format("rate-micro-batch").option("rowsPerBatch", 2).load()
    return rows.selectExpr("IF(value > 0, STRING(value), NULL) AS user", "value AS amount")


QUERIES = {
    "sums": grouped(),
    "filtered": grouped(source=lambda read: read().where("amount > 1")),
    "swapped": grouped(values="max(amount); sum(amount)"),
    "one-more": grouped(values="sum(amount); max(amount); count(*)"),
    "decimal": grouped(values="sum(amount); max(price)"),
    "narrow-decimal": grouped(values="sum(amount); max(DECIMAL(price))"),
    "counted": grouped(values="count(*); max(amount)"),
    "by-item": grouped("item"),
    "by-amount": grouped("amount"),
    "by-both": grouped("user; item"),
    "by-both-swapped": grouped("item; user"),
    "never-null": grouped("coalesce(user, '') AS user"),
    "by-array": grouped("array(user) AS users"),
    "by-full-array": grouped("array(coalesce(user, '')) AS users"),
    "by-window": grouped("window(time, '5 minutes')"),
    "by-long-window": grouped("window(time, '10 minutes')"),
    "latest": grouped(values="max(user)"),
    "collated": grouped(values="max(user COLLATE UTF8_LCASE)"),
    "other-settings": grouped(settings={"spark.sql.shuffle.partitions": "2", STORE + "compression.codec": "zstd",
                                        STREAMING + "aggregation.stateFormatVersion": "1"}),
    "rocksdb": grouped(settings=ROCKSDB),
    "with-ids": grouped(settings=ROCKSDB | {STORE + "checkpointFormatVersion": "2"}),
    "format-1": grouped(settings={STREAMING + "aggregation.stateFormatVersion": "1"}),
    "format-1-more": grouped(values="sum(amount); max(amount); count(*)",
                             settings={STREAMING + "aggregation.stateFormatVersion": "1"}),
    "two-sources": grouped(source=lambda read: read().union(read())),
    "from-rate": grouped(source=rate),
    "complete": Query(grouped().result, "complete"),
    "stateless": Query(lambda read: read()),
    "distinct": distinct("user"),
    "distinct-pairs": distinct("user", "item"),
    "distinct-narrow": Query(lambda read: read().select("user", "time").dropDuplicates(["user"])),
    "within": Query(lambda read: read().dropDuplicatesWithinWatermark(["user"])),
    "distinct-sums": grouped(source=lambda read: read().dropDuplicates(["user"])),
    "groups": Query(lambda read: on_jvm(read(), "StreamingState", "flatMapGroups")),
    "groups-1": Query(lambda read: on_jvm(read(), "StreamingState", "flatMapGroups"),
                      settings={STREAMING + "flatMapGroupsWithState.stateFormatVersion": "1"}),
    "join": joined(),
    "join-wider": joined("item amount"),
    "join-3": joined(version="3"),
    "join-3-wider": joined("item amount", version="3"),
    "variables": variables(),
    **{f"variables-{change}": variables(change)
       for change in ["list", "int", "ttl", "renamed", "map", "map-by-long", "timeless", "update", "rekeyed"]},
    "avro-ttl": variables("ttl", AVRO),
    "avro": variables(settings=AVRO),
    "avro-int": variables("int", AVRO),
}


def start_app(needs_classes):
    classes = new_folder("classes")
    if needs_classes:
        sources = ["StreamingState.java"] + ["ChangedVariables.java"] * IS_SPARK_4
        run("javac", "-proc:none", "-cp", Path(pyspark.__file__).with_name("jars") / "*", "-d", classes,
            *(Path(__file__).with_name(source) for source in sources))
    return App([new_folder("local")], {
        "spark.driver.extraClassPath": str(classes),
        "spark.eventLog.enabled": "false",
        "spark.sql.shuffle.partitions": "1",
        # The rest saves time. Hadoop's other way to rename a file starts several processes.
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.artifact.isolation.enabled": "false",
        STREAMING + "checkpoint.fileChecksum.enabled": "false",
        STREAMING + "checkpointFileManagerClass": "org.apache.spark.sql.execution.streaming."
        + "checkpointing." * IS_SPARK_4 + "FileSystemBasedCheckpointFileManager",
        STORE + "maintenanceInterval": "1h",
    })


def run_batch(app, name, events, checkpoint):
    """Runs the query's next batch in a session of its own. Gives Spark's error, or None."""
    query, spark = QUERIES[name], app.spark.newSession()
    for key, value in query.settings.items():
        spark.conf.set(key, value)
    result = query.result(lambda: spark.readStream.schema(COLUMNS).json(str(events)).withWatermark("time", "1 hour"))
    try:
        result.writeStream.outputMode(query.mode).format("noop").trigger(once=True).start(
            checkpointLocation=str(checkpoint)).awaitTermination()
    except (PySparkException, Py4JJavaError) as error:
        return str(error)
    return None
