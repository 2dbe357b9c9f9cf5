"""rows, views/rows and skew --keys --events, against Spark's own to_json and GROUP BY."""
# Engines: spark4 spark3

import json
import os
import subprocess
import unittest

from harness import PATIENCE_SECONDS, Mount, main, new_folder, run
from pyspark.sql import functions as F
from spark_app import App
from sql_queries import IS_SPARK_4, REDUCERS, SETTINGS, TYPES, customers, every_type, orders, run_query

BLOCKFS = os.environ["BLOCKFS"]
NAME = "reports <&>"


def sorted_lines(text):
    return sorted(text.split("\n")[:-1])


class Application:
    """The JVM keeps the settings of its first application, so each one sets them all."""

    codec = "lz4"
    log_codec = None
    is_rolling = False
    is_encrypted = False

    @classmethod
    def setUpClass(cls):
        cls.mount = Mount()
        settings = {
            "spark.app.name": NAME,
            "spark.shuffle.compress": str(cls.codec is not None),
            "spark.io.compression.codec": cls.codec or "lz4",
            "spark.io.encryption.enabled": str(cls.is_encrypted),
            "spark.eventLog.compress": str(cls.log_codec is not None),
            "spark.eventLog.compression.codec": cls.log_codec or "lz4",
            "spark.eventLog.rolling.enabled": str(cls.is_rolling),
        }
        cls.app = App([cls.mount.local], SETTINGS | settings)
        cls.spark = cls.app.spark
        (cls.manager,) = cls.app.managers

    @classmethod
    def tearDownClass(cls):
        cls.app.stop()
        cls.mount.stop()

    def query(self, frame, is_adaptive=True):
        self.spark.conf.set("spark.sql.adaptive.enabled", is_adaptive)
        exchanges = run_query(frame, self.id())
        self.app.context._jsc.sc().listenerBus().waitUntilEmpty()
        return exchanges

    def skew(self, shuffle, *options, folder=None):
        command = [BLOCKFS, "skew", "--json", "--keys", "--shuffle", str(shuffle), *options]
        return json.loads(run(*command, folder or self.mount.path / "shuffle"))

    def rows(self, *arguments):
        return subprocess.run([BLOCKFS, "rows", *arguments], capture_output=True, text=True, timeout=PATIENCE_SECONDS)

    def assert_rows(self, exchange):
        expected = exchange.lines()
        view = self.mount.path / "views/rows" / self.manager.name / str(exchange.shuffle)
        os.setxattr(view, "user.blockfs.schema", exchange.ddl.encode())
        command = [BLOCKFS, "rows", "--shuffle", str(exchange.shuffle), self.manager]
        for reducer in range(REDUCERS):
            printed = run(*command, "--reducer", str(reducer), "--schema", exchange.ddl)
            self.assertEqual(sorted_lines(printed), expected.get(reducer, []))
            shown = b"".join(path.read_bytes() for path in (view / str(reducer)).iterdir())
            self.assertEqual(sorted_lines(shown.decode()), expected.get(reducer, []))
        guessed = [json.loads(line) for line in sorted_lines(run(*command))]
        self.assertEqual([len(row) for row in guessed], [len(exchange.columns)] * sum(map(len, expected.values())))

    def assert_hot_key(self, exchange):
        reducer, key, rows = exchange.largest_group()
        schema = ["--schema", exchange.ddl]
        for options in [schema, schema + ["--events", self.app.events]]:
            found = self.skew(exchange.shuffle, *options)
            self.assertEqual(found["key_columns"], exchange.key_columns)
            self.assertEqual([found["hot_keys"][0][field] for field in ("reducer", "key", "rows")], [reducer, key, rows])
        self.assertEqual(
            [found[field] for field in ("query", "app_name", "columns", "key_types_inferred")],
            [self.id(), NAME, exchange.columns, False],
        )
        inferred = self.skew(exchange.shuffle)
        self.assertEqual(inferred["key_columns"], exchange.key_columns)
        self.assertEqual([each["rows"] for each in inferred["hot_keys"][:1]], [rows])


class Queries(Application, unittest.TestCase):
    def test_every_type(self):
        (exchange,) = self.query(every_type(self.spark))
        self.assertGreater(len(exchange.columns), 64)
        self.assert_rows(exchange)
        self.assertEqual(self.skew(exchange.shuffle)["key_columns"], [0])

    def test_keys_of_every_type(self):
        rows = every_type(self.spark, 100)
        left_out = ("names", "by_day", "by_pair", "any", "cast", "nothing")  # Spark hashes no map or variant.
        keys = [f"{name} 2" for name in TYPES if name not in left_out]
        exchange = self.query(rows.select(keys).repartition(*keys), is_adaptive=False)[-1]
        found = self.skew(exchange.shuffle, "--schema", exchange.ddl, "--events", self.app.events)
        self.assertEqual(found["key_columns"], list(range(len(keys))))

    def test_hot_keys(self):
        cases = [["k"], ["region"], ["day", "tiny", "customer"], ["wide", "ratio"], ["pair"]]
        for number, key in enumerate(cases):
            with self.subTest(key):
                (exchange,) = self.query(orders(self.spark).repartition(*key), is_adaptive=number % 2 == 0)
                self.assert_hot_key(exchange)

    def test_join_without_adaptive_execution(self):
        left, right = self.query(orders(self.spark).join(customers(self.spark), "customer", "left"), is_adaptive=False)
        self.assert_hot_key(left)
        found = self.skew(right.shuffle, "--events", self.app.events)
        self.assertEqual(found["partitioning"], f"hashpartitioning(customer, {REDUCERS})")
        self.assertEqual([found["key_columns"], found["columns"]], [[0], ["customer", "rank"]])

    def test_join_with_a_wider_integer(self):
        frame = orders(self.spark).select("note", "tiny").join(customers(self.spark), F.expr("tiny = rank"), "left")
        found = self.skew(self.query(frame)[0].shuffle, "--events", self.app.events)
        self.assertEqual([found["key_columns"], found["hot_keys"][0]["key"]], [[1], [-7]])

    def test_key_that_is_always_null(self):
        (exchange,) = self.query(orders(self.spark).where("k = 7").select("note", "region").repartition(40, "region"))
        self.assert_hot_key(exchange)

    if IS_SPARK_4:

        def test_key_without_case(self):
            mixed = "collate(if(twin % 2 = 0, upper(customer), customer) || 'Éİς', 'UTF8_LCASE') as name"
            (exchange,) = self.query(orders(self.spark).selectExpr("note", mixed).repartition("name"))
            for options in [], ["--schema", exchange.ddl]:
                hottest = self.skew(exchange.shuffle, *options)["hot_keys"][0]
                self.assertEqual([hottest["key"], hottest["rows"]], [["acme <corp.>éi\u0307σ"], 4800])

    def test_partial_aggregate(self):
        sums = [F.sum("wide"), F.avg("k"), F.collect_list("note"), F.sum(F.expr("if(k = 7, null, wide)"))]
        (exchange,) = self.query(orders(self.spark).groupBy("region", "day").agg(*sums))
        self.assert_rows(exchange)
        self.assert_hot_key(exchange)

    def test_keys_that_only_the_plan_names(self):
        rows = orders(self.spark)
        for words, frame, hottest in [
            ("hashpartitioning((k + 1), 16)", rows.repartition(F.expr("k + 1")), [[[8], 4800]]),
            ("rangepartitioning(k ASC NULLS FIRST, 16)", rows.orderBy("k"), [[[7], 4800]]),
            ("RoundRobinPartitioning(16)", rows.repartition(REDUCERS), []),
        ]:
            (exchange,) = self.query(frame)
            for options in [], ["--schema", exchange.ddl]:
                found = self.skew(exchange.shuffle, *options)
                self.assertEqual([found["key_columns"], found["hot_keys"]], [None, []])
            found = self.skew(exchange.shuffle, "--events", self.app.events)
            self.assertEqual(found["partitioning"], words)
            self.assertEqual([[each["key"], each["rows"]] for each in found["hot_keys"][:1]], hottest)

    def test_recomputed_map_counts_once(self):
        (exchange,) = self.query(orders(self.spark).repartition("customer"), is_adaptive=False)
        before = self.skew(exchange.shuffle)
        data = min(self.manager.glob(f"??/shuffle_{exchange.shuffle}_*.data"))
        data.unlink()
        self.assertEqual(exchange.rows.count(), 6000)
        self.app.context._jsc.sc().listenerBus().waitUntilEmpty()
        after = self.skew(exchange.shuffle, "--events", self.app.events)
        self.assertIn(int(data.name.split("_")[2]), after["replaced_maps"])
        for field in "maps", "reducer_bytes", "hot_keys":
            self.assertEqual(after[field], before[field])
        self.assertFalse(after["may_repeat_maps"])
        printed = self.rows("--shuffle", str(exchange.shuffle), "--events", self.app.events, self.manager)
        self.assertEqual([printed.returncode, len(set(sorted_lines(printed.stdout))), printed.stdout.count("\n")], [0, 6000, 6000])

    def test_recomputed_map_is_noticed_without_a_log(self):
        """The second time, the map writes its rows in another order."""
        frame = self.spark.range(0, 600, 1, 1).selectExpr("id", "md5(string(id)) as note")
        by_chance = F.expr("reflect('java.util.UUID', 'randomUUID')")
        (exchange,) = self.query(frame.sortWithinPartitions(by_chance).repartition(2, "id"), is_adaptive=False)
        (data,) = self.manager.glob(f"??/shuffle_{exchange.shuffle}_*.data")
        old = data.read_bytes()
        data.unlink()
        self.assertEqual(exchange.rows.count(), 600)
        (again,) = self.manager.glob(f"??/shuffle_{exchange.shuffle}_*.data")
        self.assertNotEqual(again.read_bytes(), old)
        data.write_bytes(old)
        printed = self.rows("--shuffle", str(exchange.shuffle), self.manager)
        self.assertEqual([printed.returncode, printed.stdout.count("\n")], [1, 1200])
        self.assertIn("computed again", printed.stderr)

    def test_identical_maps_are_no_alarm(self):
        frame = self.spark.range(0, 400, 1, 4).selectExpr("id % 100 as k").repartition(2, "k")
        (exchange,) = self.query(frame, is_adaptive=False)
        found = self.skew(exchange.shuffle)
        self.assertEqual([len(found["identical_maps"][0]), found["may_repeat_maps"]], [4, False])
        printed = self.rows("--shuffle", str(exchange.shuffle), self.manager)
        self.assertEqual([printed.returncode, printed.stdout.count("\n")], [0, 400])

    def test_stream_with_a_watermark(self):
        self.spark.conf.set("spark.sql.shuffle.partitions", 2)
        self.addCleanup(self.spark.conf.set, "spark.sql.shuffle.partitions", REDUCERS)
        source = self.spark.readStream.format("rate-micro-batch").option("rowsPerBatch", 200).load()
        visits = source.withWatermark("timestamp", "10 minutes").dropDuplicates(["value", "timestamp"])
        writer = visits.writeStream.format("noop").option("checkpointLocation", str(new_folder("checkpoint")))
        writer.trigger(once=True).start().awaitTermination()
        self.app.context._jsc.sc().listenerBus().waitUntilEmpty()
        shuffle = max(int(path.name.split("_")[1]) for path in self.manager.glob("??/shuffle_*.index"))
        found = self.skew(shuffle, "--events", self.app.events)
        self.assertEqual([found["columns"], found["key_columns"]], [["timestamp", "value"], [1, 0]])


class Codec(Application):
    """A compressed log reaches the disk late, so it is read once more after the application's end."""

    def test_rows_keys_and_log(self):
        (exchange,) = self.query(orders(self.spark).select("note", "customer").repartition("customer"))
        self.assert_rows(exchange)
        copy = new_folder("copy")
        run("cp", "-a", self.manager, copy)
        command = [BLOCKFS, "skew", "--events", self.app.events, copy]
        live = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
        self.assertTrue(live.returncode == 0 or "does not reach them yet" in live.stderr, live.stderr)
        self.app.stop()
        found = self.skew(exchange.shuffle, "--events", self.app.events, folder=copy)
        self.assertEqual([found["stage"], found["query"]], [0, self.id()])
        self.assertEqual([found["hot_keys"][0]["key"], found["hot_keys"][0]["rows"]], [["ACME <Corp.>"], 4800])


class Zstd(Codec, unittest.TestCase):
    codec = log_codec = "zstd"
    is_rolling = IS_SPARK_4


class Snappy(Codec, unittest.TestCase):
    codec = log_codec = "snappy"
    is_rolling = not IS_SPARK_4


class Lzf(Codec, unittest.TestCase):
    codec = log_codec = "lzf"


class Uncompressed(Codec, unittest.TestCase):
    codec = None
    log_codec = "lz4"
    is_rolling = True


class Encrypted(Application, unittest.TestCase):
    is_encrypted = True

    def test_is_named_as_the_cause(self):
        self.query(orders(self.spark).repartition("customer"))
        for command in ["rows"], ["skew", "--keys"]:
            with self.assertRaisesRegex(AssertionError, "gave 1: .*encrypted"):
                run(BLOCKFS, *command, "--shuffle", "0", self.manager)


main()
