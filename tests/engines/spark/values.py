"""rows and views/json on cached blocks, broadcasts and RDD shuffles, against Spark's to_json and Python's values.

BLOCKFS_SEED changes the schemas and values. BLOCKFS_SOAK=1 tries more, with each codec under each serializer.
"""
# Engines: spark4 spark3

import json
import os
import random
import shutil
import subprocess
import unittest

from harness import PATIENCE_SECONDS, Mount, main, new_folder, run
from pyspark import StorageLevel
from pyspark.sql import functions as F
from random_values import random_frame, random_value, spell
from same_rows import difference, parse
from spark_app import App, random_lines, shuffle_of
from sql_queries import IS_SPARK_4, SETTINGS, TYPES, items

BLOCKFS = os.environ["BLOCKFS"]
SEED = int(os.environ["BLOCKFS_SEED"] or 1)
IS_SOAK = bool(os.environ["BLOCKFS_SOAK"])
CODECS = ["lz4", "zstd", "snappy", "lzf"]
SECRET = "planted-fake-key"
# Each makes another kind of relation: dense, sparse, of two packed integers, of any key, and none.
JOIN_KEYS = [["id div 2"], ["xxhash64(id % 90)"], ["int(id % 7)", "int(id)"], ["string(id % 90)"], []]


def json_lines(frame):
    return [line for (line,) in frame.select(F.to_json(F.struct("*"))).collect()]


def schema_of(frame):
    return ["--schema", frame._jdf.schema().toDDL()]


def rows(*arguments):
    return run(BLOCKFS, "rows", *map(str, arguments))


def lines_of(text):
    return text.split("\n")[:-1]


def broadcast_nodes(plan):
    if plan.getClass().getSimpleName() == "BroadcastExchangeExec":
        yield plan
    for child in items(plan.children()):
        yield from broadcast_nodes(child)


class Application:
    """The JVM keeps the settings of its first application, so each one sets them all."""

    maxDiff = 4000

    @classmethod
    def start(cls, codec, serializer, is_compressed, settings=None):
        cls.local = new_folder("local")
        cls.app = App([cls.local], SETTINGS | {
            "spark.io.compression.codec": codec,
            "spark.serializer": f"org.apache.spark.serializer.{serializer}Serializer",
            "spark.rdd.compress": str(is_compressed),
            "spark.broadcast.blockSize": "4k",
            "spark.hadoop.fs.s3a.secret.key": SECRET,
        } | (settings or {}))
        cls.addClassCleanup(cls.app.stop)
        cls.spark, cls.context = cls.app.spark, cls.app.context
        (cls.manager,) = cls.app.managers

    def newest_rdd(self):
        return max(self.context._jsc.getPersistentRDDs())

    def evict(self):
        """Does what Spark does when a task needs the memory: broadcasts and checkpoints go to disk."""
        jvm = self.app.jvm
        store, on_heap = self.app.block_manager.memoryStore(), jvm.org.apache.spark.memory.MemoryMode.ON_HEAP
        while store.evictBlocksToFreeSpace(jvm.scala.Option.empty(), 1, on_heap):
            pass

    def forms_of(self, broadcast):
        """Gives a folder with the pieces of the broadcast, and one with its evicted value if there is that."""
        self.evict()
        name = f"broadcast_{broadcast}"
        for pattern in f"{name}_piece*", name:
            folder = new_folder("form")
            if [shutil.copy(path, folder) for path in self.manager.glob(f"??/{pattern}")] or pattern != name:
                yield folder, name


class RandomBlocks(Application):
    """Between them, four applications in a row have each type twice, and each kind of relation."""

    turn: int
    serializer: str

    @classmethod
    def setUpClass(cls):
        cls.start(CODECS[(cls.turn + SEED) % 4], cls.serializer, cls.turn != SEED % 4, {"spark.sql.adaptive.enabled": "false"})

    def setUp(self):
        print(f"BLOCKFS_SEED={SEED}", flush=True)
        self.dice = random.Random(f"{SEED} {self.id()}")

    def frames(self):
        for number in range(5 if IS_SOAK else 1):
            kinds = random.Random(f"{SEED} {number} {self.serializer}").sample(list(TYPES), len(TYPES))
            yield random_frame(self.spark, self.dice, kinds[self.turn // 2::2])

    def assert_values(self, printed, values, is_ordered=True):
        self.assertIsNone(difference(printed, [parse(spell(value)) for value in values], is_ordered))

    def assert_frame(self, frame, expected, *source, order=list):
        self.assertEqual(order(lines_of(rows(*schema_of(frame), *source))), order(expected))
        guessed = [len(json.loads(line)) for line in lines_of(rows(*source))]
        self.assertEqual(guessed, [len(frame._jdf.columns())] * len(expected))

    def test_dataframes(self):
        """One frame serves all three, since Spark takes longer to compile a query than to run it."""
        for frame in self.frames():
            self.spark.conf.set("spark.sql.inMemoryColumnarStorage.batchSize", self.dice.choice([64, 100, 10000]))
            expected = json_lines(frame.persist(StorageLevel.DISK_ONLY))
            with self.subTest("cached"):
                self.assert_frame(frame, expected, "--rdd", self.newest_rdd(), self.manager)
            saved = frame.localCheckpoint()
            with self.subTest("checkpoint"):
                self.evict()
                self.assert_frame(saved, expected, "--rdd", self.newest_rdd(), self.manager)
            for keys in JOIN_KEYS:
                with self.subTest(f"joined by {keys}"):
                    for source in self.forms_of(self.broadcast_for_join(saved, keys)):
                        self.assert_frame(saved, expected, *source, order=sorted)

    def broadcast_for_join(self, frame, keys):
        """Runs the join as far as its broadcast."""
        equal = [f"{key.replace('id', 'probe')} = {key}" for key in keys]
        probes = self.spark.range(3).toDF("probe")
        joined = probes.join(F.broadcast(frame), F.expr(" and ".join(equal) or "probe < id"), "left")
        (node,) = broadcast_nodes(joined._jdf.queryExecution().executedPlan())
        return node.executeBroadcast().id()

    def test_python_values(self):
        values = [random_value(self.dice) for _ in range(3000 if IS_SOAK else 300)]
        pairs = list(enumerate(values))
        cached = self.context.parallelize(pairs, 2).map(lambda pair: pair).persist(StorageLevel.DISK_ONLY)
        shuffled = cached.partitionBy(2)
        shuffled._jrdd.count()
        self.assert_values(rows("--rdd", cached.id(), self.manager), pairs)
        self.assert_values(rows("--shuffle", shuffle_of(shuffled._jrdd).shuffleId(), self.manager), pairs, False)
        shared = self.context.broadcast(values)
        for source in self.forms_of(shared._jbroadcast.id()):
            self.assert_values(rows(*source), [values])

    def test_objects_of_the_jvm(self):
        lines = random_lines(700, 20)
        pairs = [(line, number) for number, line in enumerate(lines)]
        on_disk = self.context._getJavaStorageLevel(StorageLevel.DISK_ONLY)
        cached = self.app.java_rdd(lines, 1).zipWithIndex().persist(on_disk)
        shuffled = cached.partitionBy(self.app.jvm.org.apache.spark.HashPartitioner(2))
        shuffled.count()
        self.assert_values(rows("--rdd", cached.id(), self.manager), pairs)
        self.assert_values(rows("--shuffle", shuffle_of(shuffled).shuffleId(), self.manager), pairs, False)

    def test_secrets_are_named_and_not_printed(self):
        self.evict()
        before = set(self.manager.glob("??/broadcast_*"))
        self.app.java_rdd(["a line"], 1).count()
        self.evict()
        new = {path.name.split("_")[1] for path in set(self.manager.glob("??/broadcast_*")) - before}
        configuration, task = sorted(map(int, new))
        for broadcast, words in (configuration, "Hadoop"), (task, "task"):
            for source in self.forms_of(broadcast):
                done = subprocess.run([BLOCKFS, "rows", *source], capture_output=True, text=True, timeout=PATIENCE_SECONDS)
                self.assertEqual([done.returncode, done.stdout], [1, ""])
                self.assertIn(words, done.stderr)
                self.assertNotIn(SECRET, done.stderr)


for turn in range(4):
    for serializer in ["Java", "Kryo"] if IS_SOAK else [["Java", "Kryo"][(turn + IS_SPARK_4) % 2]]:
        name = f"{serializer}{turn}"
        globals()[name] = type(name, (RandomBlocks, unittest.TestCase), {"turn": turn, "serializer": serializer})


class NewUser(Application, unittest.TestCase):
    def test_column_by_name_without_a_schema(self):
        self.start("lz4", "Java", False, {"spark.sql.adaptive.enabled": "true"})
        mount = Mount(f"watch={self.local},event_log={self.app.events}")
        self.addCleanup(mount.stop)
        table = str(new_folder("table") / "orders")
        self.spark.range(0, 300, 1, 1).selectExpr(
            "concat('c', id) as customer", "cast(id / 4 as decimal(9, 2)) as amount",
            "date_from_unix_date(int(id)) as day", "timestamp_seconds(id) as placed", "array(id, 7) as parts",
        ).write.parquet(table)
        frame = self.spark.read.parquet(table).persist(StorageLevel.DISK_ONLY)
        frame.count()
        self.context._jsc.sc().listenerBus().waitUntilEmpty()
        (shown,) = (mount.path / "views/json/rdd" / self.manager.name).iterdir()
        self.assertEqual(run("jq", "-r", ".customer", shown).split(), [f"c{i}" for i in range(300)])
        printed = rows("--events", self.app.events, "--rdd", self.newest_rdd(), self.local)
        expected = json_lines(frame)
        self.assertEqual(lines_of(shown.read_text()), expected)
        self.assertEqual(lines_of(printed), expected)


main()
