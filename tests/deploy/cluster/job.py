"""A Spark application with one executor's pod, which joins on a hot key until it is told to stop.

Usage: job.py FOLDER [SETTING=VALUE]...

It adds a line to FOLDER/rounds for each join whose result is right, and ends when FOLDER/stop exists.
Its event log goes to FOLDER/events, and its id to FOLDER/id.
"""

import sys
from pathlib import Path

from pyspark.sql import SparkSession

ROWS = 40_000
JOIN = f"""
    SELECT count(*), sum(o.id)
    FROM (SELECT id, if(id % 2 = 0, 'ACME', string(id)) AS customer FROM range(0, {ROWS}, 1, 4)) o
    JOIN (SELECT if(id = 0, 'ACME', string(id)) AS customer FROM range(0, {ROWS}, 1, 2)) c USING (customer)
"""

folder = Path(sys.argv[1])
(folder / "events").mkdir()
settings = {
    "spark.master": "k8s://https://127.0.0.1:6443",
    "spark.app.name": "orders",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.executor.instances": "1",
    "spark.executor.memory": "512m",
    "spark.kubernetes.container.image": "localhost/busybox:1",
    "spark.kubernetes.executor.podTemplateFile": str(Path(__file__).with_name("executor.yaml")),
    "spark.eventLog.enabled": "true",
    "spark.eventLog.compress": "false",
    "spark.eventLog.dir": str(folder / "events"),
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.autoBroadcastJoinThreshold": "-1",
    "spark.sql.shuffle.partitions": "8",
    "spark.cleaner.referenceTracking": "false",
} | dict(setting.split("=", 1) for setting in sys.argv[2:])

with SparkSession.builder.config(map=settings).getOrCreate() as spark:
    (folder / "id").write_text(spark.sparkContext.applicationId)
    while not (folder / "stop").exists():
        result = tuple(spark.sql(JOIN).first())
        assert result == (ROWS, sum(range(ROWS))), result
        with open(folder / "rounds", "a") as rounds:
            print(result, file=rounds)
