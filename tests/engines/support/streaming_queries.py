"""Structured Streaming queries with each kind of state."""

import json
import os
from pathlib import Path

import pyspark
from harness import new_folder, run, wait_until
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from spark_app import App

IS_SPARK_4 = pyspark.__version__ >= "4"
BATCHES = 4
STORE = "spark.sql.streaming.stateStore."
ROCKSDB = {STORE + "providerClass": "org.apache.spark.sql.execution.streaming.state.RocksDBStateStoreProvider"}
CHANGELOG = ROCKSDB | {STORE + "rocksdb.changelogCheckpointing.enabled": "true"}
USERS = ["alice", "bob", "", "é/😀", None, "a user whose name is long", "42"]


def events_of(batch):
    """Each batch is ten minutes later, so that the watermark removes some of the state."""
    for i in range(9):
        yield {
            "user": USERS[(batch * 2 + i * i) % len(USERS)],
            "item": f"item-{(i + batch) % 3}",
            "amount": 13 if (batch, i) == (2, 7) else batch * 100 + i,
            "price": f"{batch - i}.25",
            "time": f"2024-02-29T10:{batch}{i}:00Z",
        }


def start_app():
    classes = new_folder("classes")
    sources = ["StreamingState.java"] + ["StateVariables.java"] * IS_SPARK_4
    jars = Path(pyspark.__file__).with_name("jars") / "*"
    run("javac", "-proc:none", "-encoding", "UTF-8", "-cp", jars, "-d", classes,
        *(Path(__file__).with_name(source) for source in sources))
    return App([new_folder("local")], {
        "spark.driver.extraClassPath": str(classes),
        "spark.eventLog.enabled": "false",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.streaming.noDataMicroBatches.enabled": "false",
        STORE + "minDeltasForSnapshot": "1",
    })


def joined(events):
    left = events.select("user", "amount", "time")
    right = events.selectExpr("user AS buyer", "item", "time AS bought")
    return left.join(right, F.expr("user = buyer AND bought BETWEEN time AND time + INTERVAL 2 MINUTES"), "leftOuter")


def on_jvm(events, name, method, *arguments):
    spark = events.sparkSession
    return DataFrame(getattr(getattr(spark._jvm, name), method)(events._jdf, *arguments), spark)


def many_types(events):
    """Keys whose text loses something in a JSON parser, or is not what Spark stores."""
    return events.selectExpr(
        "CAST(amount AS DECIMAL(38, 0)) * 1234567890123456789012345 AS wide", "price",
        "CAST(amount / 7 AS FLOAT) AS ratio", "IF(amount = 1, DOUBLE('NaN'), amount * 1E20) AS huge",
        "CAST(time AS DATE) AS day", "timestamp_micros(amount * 1001) AS instant", "CAST(item AS BINARY) AS bytes",
        "make_dt_interval(0, 0, INT(amount)) AS span", "array(price, NULL) AS list",
        "named_struct('a', user, 'a', amount > 3) AS pair", "CAST(X'ff' AS STRING) AS broken",
    ).dropDuplicates()


# Each gives its output mode, and its result.
QUERIES = {
    "aggregate": lambda events: ("update", events.groupBy("user").agg(
        F.count("*"), F.sum("price"), F.avg("amount"), F.max(F.struct("time", "item")), F.collect_list("amount"))),
    "total": lambda events: ("complete", events.agg(F.sum("amount"))),
    "windows": lambda events: ("append", events.dropDuplicates(["amount", "time"])
                               .groupBy(F.window("time", "5 minutes"), "item").count()),
    "sessions": lambda events: ("append", events.groupBy(F.session_window("time", "3 minutes"), "user").count()),
    "within": lambda events: ("append", events.dropDuplicatesWithinWatermark(["amount"])),
    "join": lambda events: ("append", joined(events)),
    "groups": lambda events: ("append", on_jvm(events, "StreamingState", "flatMapGroups")),
    "variables": lambda events: ("append", on_jvm(events, "StateVariables", "transform", False)),
    "expiring": lambda events: ("append", on_jvm(events, "StateVariables", "transform", True)),
    "types": lambda events: ("append", many_types(events)),
    "twice": lambda events: ("append", events.repartition("item", "item").dropDuplicates(["item"])),
    "widened": lambda events: ("append", on_jvm(events, "StateVariables", "transformByAmount")),
}


def unload_stores(app):
    """Spark 4's stop() waits for maintenance while it holds the lock that maintenance needs."""
    stores = getattr(getattr(app.jvm.org.apache.spark.sql.execution.streaming.state, "StateStore$"), "MODULE$")
    if IS_SPARK_4:
        stores.stopMaintenanceTaskWithoutLock()
    stores.stop()


def add_events(folder, batch):
    (folder / ".next").write_text("\n".join(map(json.dumps, events_of(batch))))
    os.rename(folder / ".next", folder / f"{batch}.json")


def writer_of(app, name, folder, checkpoint):
    events = app.spark.readStream.schema("user STRING, item STRING, amount LONG, price DECIMAL(20, 2), time TIMESTAMP")
    mode, result = QUERIES[name](events.json(str(folder)).withWatermark("time", "5 minutes"))
    return result.writeStream.outputMode(mode).format("noop").option("checkpointLocation", str(checkpoint))


def run_batches(writer, batches, folder, checkpoint):
    query = writer.start()
    for batch in batches:
        add_events(folder, batch)
        wait_until("the batch is committed", lambda: query.exception() or (checkpoint / f"commits/{batch}").exists())
        assert not query.exception(), query.exception()
    query.processAllAvailable()
    return query


def run_query(app, name, settings, checkpoint):
    """Restarts it halfway with no maintenance, so that the later batches are changes upon a snapshot."""
    spark, folder = app.spark, new_folder("events")
    for key, value in (settings | {STORE + "maintenanceInterval": "200ms"}).items():
        spark.conf.set(key, value)
    writer = writer_of(app, name, folder, checkpoint)
    query = run_batches(writer, range(BATCHES // 2), folder, checkpoint)
    wait_until("there is a snapshot", lambda: any(
        path.suffix in (".snapshot", ".zip") for path in checkpoint.glob("state/**/[0-9]*")))
    query.stop()
    unload_stores(app)
    spark.conf.set(STORE + "maintenanceInterval", "1h")
    run_batches(writer, range(BATCHES // 2, BATCHES), folder, checkpoint).stop()
    unload_stores(app)
    for key in settings:
        spark.conf.unset(key)


def run_one_batch(app, name, settings):
    """Returns its checkpoint."""
    folder, checkpoint = new_folder("events"), new_folder(name)
    for key, value in settings.items():
        app.spark.conf.set(key, value)
    run_batches(writer_of(app, name, folder, checkpoint), [0], folder, checkpoint).stop()
    unload_stores(app)
    for key in settings:
        app.spark.conf.unset(key)
    return checkpoint
