"""A Spark application, and the evidence of what it did.

Applications of one test share a JVM, one after another, because starting one takes longer than
most jobs.
"""

import contextlib
import json
import os
import random
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import PATIENCE_SECONDS, digest, new_folder
from pyspark import RDD, SparkContext
from pyspark.serializers import UTF8Deserializer
from pyspark.sql import SparkSession

# Short jobs never earn back the optimizing compiler or a parallel collector.
JAVA_OPTIONS = (
    "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData"
    f" -Djava.io.tmpdir={tempfile.gettempdir()}"
)
os.environ.update(JAVA_TOOL_OPTIONS=JAVA_OPTIONS, SPARK_LOCAL_IP="127.0.0.1")


@dataclass
class Task:
    is_map: bool
    executor: str
    outcome: str
    spilled_bytes: int
    remote_bytes: int

    @classmethod
    def from_event(cls, event):
        metrics = event.get("Task Metrics", {})
        return cls(
            is_map=event["Task Type"] == "ShuffleMapTask",
            executor=event["Task Info"]["Executor ID"],
            outcome=event["Task End Reason"]["Reason"],
            spilled_bytes=metrics.get("Disk Bytes Spilled", 0),
            remote_bytes=metrics.get("Shuffle Read Metrics", {}).get("Remote Bytes Read", 0),
        )


def maps_of(tasks):
    return [task for task in tasks if task.is_map]


def reducers_of(tasks):
    return [task for task in tasks if not task.is_map]


def random_lines(count, width=100):
    """Distinct lines that hardly compress, the same on every run."""
    source = random.Random(count)
    return [source.randbytes(width // 2).hex() for _ in range(count)]


class App:
    def __init__(self, local_dirs, settings=None, master="local[2]"):
        self.local_dirs = local_dirs
        self.events = new_folder("events")
        builder = SparkSession.builder.master(master)
        for key, value in {
            "spark.local.dir": ",".join(map(str, local_dirs)),
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.shuffle.partitions": "2",
            "spark.eventLog.enabled": "true",
            "spark.eventLog.dir": str(self.events),
            "spark.eventLog.compress": "false",
            "spark.eventLog.rolling.enabled": "false",
            # Blocks go when a test says so, not when the collector happens to run.
            "spark.cleaner.referenceTracking": "false",
            **(settings or {}),
        }.items():
            if value is not None:  # None leaves a setting at Spark's default.
                builder.config(key, value)
        self.spark = builder.getOrCreate()
        self.context = self.spark.sparkContext
        self.jvm = self.context._jvm
        self.block_manager = self.context._jsc.sc().env().blockManager()
        self.managers = [
            Path(folder.getPath()) for folder in self.block_manager.diskBlockManager().localDirs()
        ]

    def stop(self):
        self.spark.stop()
        # Or the JVM's next application would put its spark-* folder on this one's mount.
        utils = getattr(self.jvm.org.apache.spark.util, "Utils$")
        getattr(utils, "MODULE$").clearLocalRootDirs()

    def exit(self):
        """Stops the application and its JVM, for good."""
        self.stop()
        process = SparkContext._gateway.proc
        process.stdin.close()
        process.wait(PATIENCE_SECONDS)

    def finished_tasks(self):
        self.context._jsc.sc().listenerBus().waitUntilEmpty()
        (log,) = self.events.glob("[!.]*")
        lines = log.read_text().split("\n")[:-1]
        events = (json.loads(line) for line in lines if '"SparkListenerTaskEnd"' in line)
        return [Task.from_event(event) for event in events]

    @contextlib.contextmanager
    def recording(self):
        """Gives a list that holds, after the block, the tasks that ended in it."""
        tasks = []
        before = len(self.finished_tasks())
        yield tasks
        tasks += self.finished_tasks()[before:]

    def java_rdd(self, lines, partitions):
        """Strings on the JVM. A Python RDD would shuffle a few pickled batches instead."""
        folder = new_folder("input")
        for i in range(partitions):
            (folder / str(i)).write_text("\n".join(lines[i::partitions]))
        return self.context._jsc.textFile(str(folder), 1)

    def python_rdd(self, java_rdd):
        return RDD(java_rdd, self.context, UTF8Deserializer())

    def sorted_lines(self, java_rdd):
        return sorted(self.python_rdd(java_rdd).collect())

    def remove_shuffle(self, java_rdd):
        """Does what Spark's cleaner does with a shuffle that is out of use."""
        self.block_manager.master().removeShuffle(shuffle_of(java_rdd).shuffleId(), True)

    def committed(self, pattern="shuffle_*"):
        """Maps MANAGER/NAME to its SHA-256, for the files in Spark's own folders."""
        return {
            f"{manager.name}/{path.name}": digest(path)
            for manager in self.managers
            for path in manager.glob(f"??/{pattern}")
        }


def shuffle_of(java_rdd):
    """The nearest ShuffleDependency in an RDD's lineage."""
    dependency = java_rdd.rdd().dependencies().head()
    while dependency.getClass().getSimpleName() != "ShuffleDependency":
        dependency = dependency.rdd().dependencies().head()
    return dependency
