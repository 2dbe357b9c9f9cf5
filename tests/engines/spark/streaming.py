# Engines: spark4 spark3
"""`blockfs state` on streaming queries, against what Spark's statestore source returns.

Spark 3 has no such source, so Spark 4 reads the checkpoints of both. With BLOCKFS_FIXTURES set to a
folder, the checkpoints are left there, and those that it has already are used.
"""

import json
import os
import re
import subprocess
import sys
import unittest
from collections import Counter
from decimal import Decimal
from pathlib import Path

from harness import digests, main, new_folder, run
from streaming_queries import BATCHES, CHANGELOG, IS_SPARK_4, ROCKSDB, STORE, run_one_batch, run_query, start_app
from streaming_restarts import verdicts_of_spark
from streaming_unneeded import restarts_without_unneeded

IDS = {STORE + "checkpointFormatVersion": "2"}
CASES = {
    "aggregate": ("aggregate", {}),
    "total": ("total", CHANGELOG),
    "windows-zstd": ("windows", {STORE + "compression.codec": "zstd"}),
    "sessions-snappy": ("sessions", {STORE + "compression.codec": "snappy"}),
    "sessions-changelog": ("sessions", CHANGELOG),
    "join-lzf": ("join", {STORE + "compression.codec": "lzf"}),
    "groups-rocksdb": ("groups", ROCKSDB),
    "within-changelog": ("within", CHANGELOG),
}
if IS_SPARK_4:
    CASES |= {
        "variables-ids": ("variables", CHANGELOG | IDS),
        "expiring-rocksdb": ("expiring", ROCKSDB),
        "join-families": ("join", CHANGELOG | {"spark.sql.streaming.join.stateFormatVersion": "3"}),
        "join-ids": ("join", ROCKSDB | IDS),
    }
REFUSED = {"avro": ("variables", CHANGELOG | {STORE + "encodingFormat": "avro"})} if IS_SPARK_4 else {}
ODD_KEYS = {"types": {}, "twice": {"spark.sql.streaming.statefulOperator.useStrictDistribution": "false"}}
if IS_SPARK_4:
    ODD_KEYS["widened"] = ROCKSDB
BATCHES_READ = [1, BATCHES - 1]


def blockfs_state(*arguments):
    return run(os.environ["BLOCKFS"], "state", *map(str, arguments)).splitlines()


def numbered(pairs):
    """Spark repeats the names of an aggregate's buffer, where blockfs says sum and sum_2."""
    seen = Counter()
    for name, value in pairs:
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name}_{seen[name]}", value


def parsed(line, rename=iter):
    """Objects stay lists of pairs, so that their order counts."""
    return dict(json.loads(line, object_pairs_hook=lambda pairs: list(rename(pairs)), parse_float=Decimal))


def as_spark_has_it(entry):
    fields = {"key": entry["key"], "partition_id": entry["partition"]}
    if entry["kind"] == "LIST":
        return fields | {"list_element": entry["value"]}
    if entry["kind"] == "MAP":
        return fields | {"user_map_key": entry["item"], "user_map_value": entry["value"]}
    if entry["kind"] == "TIMER":
        return fields | {"expiration_timestamp_ms": entry["value"]}
    return fields | {"value": entry["value"]}


def in_order(rows):
    return sorted(repr(sorted(row.items())) for row in rows)


def question_for(checkpoint, batch, state):
    # The source cannot split a session's key in RocksDB unless Spark 4 wrote it. This has the same input.
    if not IS_SPARK_4 and checkpoint.name == "sessions-changelog":
        checkpoint = checkpoint.with_name("sessions-snappy")
    options = {"path": str(checkpoint), "batchId": batch, "operatorId": state["operator_id"]}
    if state["kind"] == "TIMER":
        return options | {"readRegisteredTimers": "true"}
    is_variable = state["operator_name"].startswith("transformWithState")
    return options | {"stateVarName" if is_variable else "storeName": state["state"]}


def answers_of_spark(app, questions):
    reader = Path(__file__).parents[1] / "support/state_source.py"
    if IS_SPARK_4:
        from state_source import answer
        return [answer(app.spark, question) for question in questions]
    app.exit()
    python = Path(sys.prefix).with_name("spark4") / "bin/python"
    if not python.exists():
        raise unittest.SkipTest("needs Spark 4 too, to read the state")
    done = subprocess.run([python, reader], input=json.dumps(questions), stdout=subprocess.PIPE, text=True, check=True,
                          env={name: value for name, value in os.environ.items() if name != "SPARK_HOME"})
    return json.loads(done.stdout)


class Streaming(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        app, cls.folder = start_app(), Path(os.environ.get("BLOCKFS_FIXTURES") or new_folder("checkpoints"))
        assert not app.spark.streams.active
        for name, (query, settings) in (CASES | REFUSED).items():
            if not (cls.folder / name).exists():
                run_query(app, query, settings, cls.folder / name)
        cls.odd_keys = {name: run_one_batch(app, name, settings) for name, settings in ODD_KEYS.items()}
        cls.verdicts = verdicts_of_spark(app)
        cls.removed, cls.totals = restarts_without_unneeded(app)
        cls.states = [
            (name, batch, state) for name in CASES for batch in BATCHES_READ
            for state in map(json.loads, blockfs_state("list", "--json", "--batch", batch, cls.folder / name))
            if state["kind"] not in ("INDEX", "OFFSETS", "WATERMARK")]
        cls.answers = answers_of_spark(app, [question_for(cls.folder / name, *rest) for name, *rest in cls.states])

    def dump(self, name, batch, state, *more):
        return [parsed(line) for line in blockfs_state(
            "dump", "--batch", batch, "--operator", state["operator_id"], "--state", state["state"], *more,
            self.folder / name)]

    def test_each_store_equals_the_statestore_source(self):
        before = digests(self.folder)
        for (name, batch, state), answer in zip(self.states, self.answers):
            with self.subTest(name=name, batch=batch, state=state["state"]):
                expected = [parsed(line, numbered) for line in answer]
                self.assertEqual(in_order(map(as_spark_has_it, self.dump(name, batch, state))), in_order(expected))
                self.assertEqual(state["entries"], len(expected))
                self.assertEqual(bool(expected), state["state"] != "never")
        self.assertEqual(digests(self.folder), before)

    def test_every_state_is_listed(self):
        names = {name: sorted({(state["operator_name"], state["state"]) for case, _, state in self.states if case == name})
                 for name in CASES}
        self.assertEqual(names["windows-zstd"], [("dedupe", "default"), ("stateStoreSave", "default")])
        self.assertEqual(names["sessions-snappy"], [("sessionWindowStateStoreSaveExec", "default")])
        self.assertEqual(names["groups-rocksdb"], [("flatMapGroupsWithState", "default")])
        self.assertEqual(names["within-changelog"], [("dedupeWithinWatermark", "default")])
        self.assertEqual(len(names["join-lzf"]), 4)
        if IS_SPARK_4:
            self.assertEqual(names["join-families"], names["join-lzf"])
            self.assertEqual([state for _, state in names["variables-ids"]],
                             ["$eventTimers_keyToTimestamp", "by/item é", "never", "payments", "total"])

    def test_collected_values_add_up_to_the_average_of_the_same_column(self):
        for entry in map(json.loads, blockfs_state("dump", self.folder / "aggregate")):
            amounts = entry["collected"]["buf"]["values"]
            self.assertEqual((sum(amounts), len(amounts)), (entry["value"]["sum_2"], entry["value"]["count_2"]))

    def test_a_batch_uses_the_watermark_that_the_one_before_left(self):
        def position(batch, state):
            line, = blockfs_state("dump", "--batch", batch, "--state", state, self.folder / "aggregate")
            return json.loads(line)["value"]
        self.assertEqual(position(1, "source-0"), {"logOffset": 1})
        self.assertIsNotNone(position(1, "watermark")["next"])
        self.assertEqual(position(2, "watermark")["used"], position(1, "watermark")["next"])

    def test_a_key_is_found_by_its_bare_value(self):
        for name, batch, state in self.states:
            entries = self.dump(name, batch, state) if batch == BATCHES - 1 else []
            for wanted in {value for entry in entries for _, value in entry["key"][:1] if isinstance(value, (str, int))}:
                with self.subTest(name=name, state=state["state"], key=wanted):
                    self.assertEqual(self.dump(name, batch, state, "--key", wanted),
                                     [entry for entry in entries if entry["key"][0][1] == wanted])

    def test_each_key_is_found_as_dump_prints_it(self):
        for name, checkpoint in self.odd_keys.items():
            state = ["--state", "total" if name == "widened" else "default", checkpoint]
            lines = blockfs_state("dump", *state)
            self.assertGreater(len(lines), 2)
            for line in lines:
                with self.subTest(name=name, line=line):
                    key = re.search('"key":(.*),"namespace":', line)[1]
                    self.assertEqual(blockfs_state("dump", "--key", key, *state), [line])

    def test_check_agrees_with_a_restart(self):
        self.assertEqual({restarts for _, _, restarts in self.verdicts}, {True, False})
        for harm, checkpoint, restarts in self.verdicts:
            with self.subTest(harm=harm):
                check = subprocess.run([os.environ["BLOCKFS"], "state", "check", checkpoint], capture_output=True)
                self.assertEqual(check.returncode, 0 if restarts else 1, check.stdout)

    def test_spark_restarts_without_the_unneeded_files(self):
        self.assertEqual({row["reason"] for row in self.removed}, {"superseded", "abandoned"} if IS_SPARK_4 else {"superseded"})
        self.assertEqual(self.totals, self.totals[:1] * 3)

    def test_check_finds_them_whole(self):
        for checkpoint in self.folder.iterdir():
            for batch in (checkpoint / "commits").glob("[0-9]"):
                self.assertEqual(blockfs_state("check", "--json", "--batch", batch.name, checkpoint), [])

    if IS_SPARK_4:
        def test_avro_is_refused_by_name(self):
            with self.assertRaisesRegex(AssertionError, "the Avro encoding"):
                blockfs_state("dump", self.folder / "avro")


main()
