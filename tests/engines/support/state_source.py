"""Asks Spark's statestore source. As a program it reads a JSON list of options, and prints the rows."""

import json
import sys
from pathlib import Path

from harness import new_folder
from pyspark.sql import functions as F
from spark_app import App


def answer(spark, options):
    """The rows as to_json spells them. The source must be told the checkpoint's format."""
    version = Path(options["path"], "commits/0").read_text()[1]
    spark.conf.set("spark.sql.streaming.stateStore.checkpointFormatVersion", version)
    rows = spark.read.format("statestore").options(**options).load()
    return [line for (line,) in rows.select(F.to_json(F.struct("*"), {"ignoreNullFields": "false"})).collect()]


if __name__ == "__main__":
    questions = json.load(sys.stdin)
    app = App([new_folder("local")], {"spark.eventLog.enabled": "false", "spark.sql.session.timeZone": "UTC"})
    assert not app.spark.streams.active  # This also starts the coordinator that the source needs.
    json.dump([answer(app.spark, question) for question in questions], sys.stdout)
