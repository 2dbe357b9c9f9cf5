"""skew names why a stage is slow, in queries with a planted cause, and finds none in healthy ones."""
# Engines: spark4 spark3

import json
import os
import statistics
import unittest

from harness import Mount, main, new_folder, run
from planted_queries import HEALTHY, PLANTED, create_tables
from shuffle_log import ShuffleLog, maps_by_shuffle
from spark_app import App
from sql_queries import IS_SPARK_4

BLOCKFS = os.environ["BLOCKFS"]
SOAK = bool(os.environ["BLOCKFS_SOAK"])
SPARK_3_SAMPLE = {"join on lower", "window by to_date", "order by a hot value", "RDD partitionBy", "global count"}
# Each of its 200 tasks commits a state store.
TOO_SLOW = {"stream without duplicates"}


def is_chosen(query):
    return SOAK or (query.name not in TOO_SLOW if IS_SPARK_4 else query.name in SPARK_3_SAMPLE)


def skew(*arguments):
    return run(BLOCKFS, "skew", "--keys", *arguments)


def skew_by_shuffle(*arguments):
    """In the order in which they were printed."""
    return {found["shuffle"]: found for found in map(json.loads, skew("--json", *arguments).splitlines())}


class Application:
    """Runs the queries, and stays up, so that its URL answers."""

    maxDiff = None

    @classmethod
    def setUpClass(cls):
        local = new_folder("local")
        cls.app = App([local], {"spark.sql.shuffle.partitions": None, "spark.ui.enabled": "true"})
        cls.addClassCleanup(cls.app.stop)
        create_tables(cls.app.spark)
        cls.shuffles = cls.run_queries()
        mount = Mount(f"watch={local},reserve=0")
        cls.addClassCleanup(mount.stop)
        cls.directory = ["--events", cls.app.events, local]
        cls.sources = {
            "directory": cls.directory,
            "mount": ["--events", cls.app.events, mount.path / "shuffle"],
            "URL": [cls.app.context.uiWebUrl],
        }

    @classmethod
    def run_queries(cls):
        """Pairs each query with its shuffles, the largest first."""
        (manager,) = cls.app.managers
        maps, written = {}, []
        for query in filter(is_chosen, cls.queries):
            query.run(cls.app.spark)
            before, maps = maps, maps_by_shuffle(manager)
            written.append((query, maps.keys() - before.keys()))
        cls.app.context._jsc.sc().listenerBus().waitUntilEmpty()
        log = ShuffleLog(*cls.app.events.glob("[!.]*"))
        shuffles = sorted((log.shuffle(*each) for each in maps.items()), key=lambda shuffle: -shuffle.bytes)
        return [(query, [shuffle for shuffle in shuffles if shuffle.id in ids]) for query, ids in written]

    def assert_causes(self, query, shuffles, found):
        largest, *others = (found[shuffle.id]["cause"] for shuffle in shuffles)
        self.assertEqual(largest, query.cause)
        self.assertEqual([found[shuffle.id]["unchecked"] for shuffle in shuffles], [None] * len(shuffles))
        # Only a join that multiplies has no even side.
        self.assertEqual(others, [query.cause if query.cause == "join_multiplies" else None] * len(others))

    def assert_keys(self, query, found):
        rows_by_key = {json.dumps(each["key"]): each["rows"] for each in found["hot_keys"][:len(query.keys)]}
        self.assertCountEqual(rows_by_key, [json.dumps(key) for key, _ in query.keys])
        for key, rows in query.keys:
            if rows is not None:
                self.assertEqual(rows_by_key[json.dumps(key)], rows)

    def assert_readers(self, shuffle, found):
        self.assertEqual(found["stage"], shuffle.stage)
        self.assertEqual([each["stage"] for each in found["read_by"]], [reader.stage for reader in shuffle.readers])
        for each, reader in zip(found["read_by"], shuffle.readers):
            self.assertEqual(each["spilled_bytes"], reader.spilled_bytes)
            self.assertEqual(each["slowest_seconds"], max(reader.seconds))
            self.assertGreaterEqual(each["median_seconds"], statistics.median_low(reader.seconds))
            self.assertLessEqual(each["median_seconds"], statistics.median_high(reader.seconds))

    def test_causes_keys_and_readers(self):
        for source, arguments in self.sources.items():
            found = skew_by_shuffle(*arguments)
            for query, shuffles in self.shuffles:
                with self.subTest(f"{query.name}, by {source}"):
                    self.assert_causes(query, shuffles, found)
                    self.assert_keys(query, found[shuffles[0].id])
                    for shuffle in shuffles:
                        self.assert_readers(shuffle, found[shuffle.id])


class Healthy(Application, unittest.TestCase):
    queries = HEALTHY

    def test_gets_one_line(self):
        for source, arguments in self.sources.items():
            with self.subTest(source):
                text = skew(*arguments)
                self.assertEqual(text.count("\n"), 1, text)
                self.assertIn("No skew", text)


class Planted(Application, unittest.TestCase):
    queries = PLANTED

    def slow_join(self):
        """The stage that joins, and the shuffles that it reads."""
        (shuffles,) = (shuffles for query, shuffles in self.shuffles if query.name == "join on lower")
        (reader,) = shuffles[0].readers
        return str(reader.stage), [shuffle.id for shuffle in shuffles]

    def test_stage_shows_what_it_reads_with_the_cause_first(self):
        stage, shuffles = self.slow_join()
        for source, arguments in self.sources.items():
            with self.subTest(source):
                self.assertEqual(list(skew_by_shuffle("--stage", stage, *arguments)), shuffles)

    def test_first_ten_lines_name_the_stage_query_and_key(self):
        stage, _ = self.slow_join()
        lines = "\n".join(skew("--stage", stage, *self.directory).splitlines()[:10])
        for words in f"stage {stage}", "join on lower", "guest@example.com":
            self.assertIn(words, lines.lower())

    def test_shuffles_with_a_cause_come_first(self):
        are_healthy = [found["cause"] is None for found in skew_by_shuffle(*self.directory).values()]
        self.assertEqual(are_healthy, sorted(are_healthy))


main()
