"""Each kind of snapshot that Flink writes, against what the job put in."""
# Engines: flink2 flink1

import json
import os
import shutil
import unittest
from collections import Counter
from pathlib import Path

from flink_app import IS_FLINK_2, ODD_NAMES, Job, account_of, accounts_after, by_place, refusal, state
from flink_unneeded import SETTINGS, claimed_job
from harness import main, new_folder, run, wait_until
from unneeded_files import age, remove_unneeded


def path_of(uri):
    return Path(uri.removeprefix("file:"))


def through_the_mount(snapshot):
    """The entries of every file under keys/."""
    point = new_folder("state")
    run(os.environ["BLOCKFS"], "state", "mount", snapshot, point)
    try:
        root = point / "latest" if (point / "latest").exists() else point
        return [json.loads(line) for file in root.glob("*/*/keys/*") for line in file.open()]
    finally:
        run(os.environ["BLOCKFS"], "umount", point)


def table_files(snapshot):
    return state("list", "--json", "--state", "square", snapshot)[0]["table_files"]


class Snapshots(unittest.TestCase):
    def assert_holds(self, snapshot, count):
        self.assertEqual(by_place(state("dump", snapshot)), accounts_after(count))
        self.assertEqual(by_place(through_the_mount(snapshot)), accounts_after(count))

    def check(self, settings):
        with Job("accounts", settings) as job:
            job.feed(0, 200)
            job.checkpoint()
            job.feed(200, 500)
            snapshots = [job.savepoint("CANONICAL"), job.savepoint("NATIVE"), job.checkpoint()]
        for snapshot in snapshots:
            self.assert_holds(snapshot, 500)
            self.assertEqual(state("diff", snapshots[0], snapshot), [])
        self.assertIn(b"a master hook", (path_of(snapshots[2]) / "_metadata").read_bytes())
        moved = shutil.move(job.checkpoints, new_folder("moved"))
        self.assert_holds(moved, 500)

    def test_incremental_with_nothing_inline(self):
        self.check({"execution.checkpointing.data-inline-threshold": 0})

    def test_full_and_compressed_with_wide_key_groups(self):
        self.check({
            "execution.checkpointing.incremental": False,
            "execution.checkpointing.snapshot-compression": True,
            "pipeline.max-parallelism": 1000,
        })

    def test_merged_files(self):
        self.check({
            "execution.checkpointing.file-merging.enabled": True,
            "execution.checkpointing.file-merging.across-checkpoint-boundary": True,
        })

    def test_forst(self):
        if not IS_FLINK_2:
            self.skipTest("ForSt came with Flink 2")
        with Job("accounts", {"state.backend.type": "forst"}) as job:
            job.feed(0, 500)
            self.assert_holds(job.checkpoint(), 500)

    def test_unaligned_with_records_in_flight(self):
        with Job("accounts", {"execution.checkpointing.unaligned.enabled": True}) as job:
            job.feed(0, 50)
            job.savepoint()
            job.feed(50, 5000, pause_milliseconds=20)
            checkpoint = job.checkpoint()
        numbers = by_place(state("dump", "--state", "numbers", checkpoint))
        self.assertTrue(50 <= len(numbers) < 5000, len(numbers))
        self.assertLessEqual(numbers.items(), accounts_after(5000).items())

    def test_diff_across_parallelisms(self):
        snapshots = []
        for count, settings in (100, {}), (101, {"parallelism.default": 3, "pipeline.max-parallelism": 200}):
            with Job("squares", settings) as job:
                job.feed(count - 100, count)
                snapshots.append(job.checkpoint())
        changes = [(e["change"], e["key"]) for e in state("diff", *snapshots)]
        self.assertCountEqual(changes, [("removed", 0), ("added", 100)])

    def test_diff_and_growth_between_two_savepoints(self):
        with Job("accounts") as job:
            job.feed(0, 100)
            before = job.savepoint()
            job.feed(100, 101)
            after = job.savepoint()
        [change] = state("diff", "--state", "count", before, after)
        self.assertEqual([change[f] for f in ("change", "key", "old_value", "value")], ["changed", "", 2, 3])
        growth = {row["state"]: row["growth"] for row in state("list", "--json", before, after)}
        self.assertEqual((growth["count"], growth["numbers"]), (0, len(",") + 8 + 8))

    def test_odd_names_and_sessions(self):
        with Job("names") as job:
            job.feed(0, 4)
            savepoint, checkpoint = job.savepoint(), job.checkpoint()
        expected = {(name, n % 2): n for name in [*ODD_NAMES, "a\0b"] for n in (2, 3)}
        expected |= {("unknown", 0): "2", ("unknown", 1): "3"}
        for entries in state("dump", savepoint), through_the_mount(savepoint):
            found = {(e["state"], e["key"][0]): e["value"] for e in entries if isinstance(e["key"], list)}
            self.assertEqual(found, expected)
        for name in ODD_NAMES:
            self.assertEqual([e["value"] for e in state("dump", "--state", name, "--key", '[1,"k"]', checkpoint)], [3])
        self.assertIn("NUL in its name", refusal("dump", checkpoint))
        sessions = {(e["state"], e["key"]): e for e in state("dump", "--operator", "sessions", checkpoint)}
        self.assertEqual([sessions["window-contents", key]["value"] for key in (0, 1)], [2, 4])
        self.assertEqual(sessions["merging-window-set", 0]["value"][1], sessions["window-contents", 0]["namespace"])

    def test_sql(self):
        with Job("sql") as job:
            job.feed(0, 100)
            checkpoint = job.checkpoint()
        expected = {account_of(n): [2, 2 * n + 50] for n in range(50)}
        for entries in state("dump", checkpoint), through_the_mount(checkpoint):
            sums = {e["key"][0]: e["value"][:2] for e in entries if isinstance(e["key"][0], str)}
            self.assertEqual(sums, expected)
            distinct = Counter(e["key"][0] for e in entries if e["kind"] == "MAP")
            self.assertEqual(distinct, {0: 25, 1: 25})

    def test_sql_types_in_keys_and_values_with_a_ttl(self):
        with Job("TypedPipelines.sql", {"table.exec.state.ttl": "1h"}) as job:
            job.feed(0, 4)
            checkpoint = job.checkpoint()
        self.assertEqual({row["ttl"] for row in state("list", "--json", checkpoint) if row["kind"] in ("MAP", "VALUE")}, {True})
        rows = [[f"{n}.25", f"2024-02-29T12:07:0{n + 1}.000001", [n, None], {"k": [f"#{n}"]}] for n in range(4)]
        left = state("dump", "--state", "left-records", checkpoint)
        self.assertCountEqual([entry["item"] for entry in left], rows)
        self.assertEqual([e["item"] for e in state("dump", "--state", "left-records", "--key", "2.25", checkpoint)], [rows[2]])
        groups = state("dump", "--state", "accState", checkpoint)
        self.assertCountEqual([entry["key"] for entry in groups], [[None, None], rows[1][:2], rows[2][:2], rows[3][:2]])
        for entry in groups:
            self.assertEqual(state("dump", "--state", "accState", "--key", json.dumps(entry["key"]), checkpoint), [entry])

    def test_a_serializer_of_the_jobs_own_hides_neither_a_ttl_nor_its_neighbours(self):
        with Job("TypedPipelines.own") as job:
            job.feed(0, 1)
            checkpoint = job.checkpoint()
        self.assertTrue(state("list", "--json", "--state", "by-own", checkpoint)[0]["ttl"])
        self.assertEqual(state("dump", "--state", "pair", checkpoint)[0]["value"], ["a", {"@hex": "0000002a"}])
        [rest] = state("dump", "--state", "secrets", "--ttl", "secrets=1ms", checkpoint)
        self.assertEqual((rest["rest_of_list"], rest["expired"]), (True, None))

    def test_elements_that_the_heap_does_not_separate_are_not_taken_for_one(self):
        with Job("TypedPipelines.ownInLists", {"state.backend.type": "hashmap"}) as job:
            job.feed(0, 2)
            checkpoint, savepoint = job.checkpoint(), job.savepoint()
        self.assertEqual(state("diff", checkpoint, savepoint), [])
        lists = {e["key"]: (e["value"], e.get("rest_of_list")) for e in state("dump", "--state", "pairs", checkpoint)}
        self.assertEqual(lists, {0: (["a", {"@hex": "00000000"}], None), 1: (None, True)})

    def test_the_changelog_backend_is_refused_by_name_but_its_savepoints_read(self):
        settings = {
            "state.changelog.enabled": True,
            "state.changelog.storage": "filesystem",
            "state.changelog.dstl.dfs.base-path": new_folder("changelog").as_uri(),
        }
        with Job("squares", settings) as job:
            job.feed(0, 100)
            savepoint = job.savepoint()
            self.assertIn("changelog state backend", refusal("dump", job.checkpoint()))
            self.assertCountEqual([e["value"] for e in state("dump", savepoint)], [n * n for n in range(100)])

    def test_newer_table_files_are_refused_by_name(self):
        if not IS_FLINK_2:
            self.skipTest("its RocksDB cannot write them")
        with Job("squares", {"state.backend.rocksdb.options-factory": "Pipelines$NewerTables"}) as job:
            job.feed(0, 100)
            self.assertIn("format", refusal("dump", job.checkpoint()))

    def test_thousands_of_table_files_need_few_descriptors(self):
        settings = {
            "parallelism.default": 1,
            "state.backend.rocksdb.block.blocksize": "256b",
            "state.backend.rocksdb.compaction.level.target-file-size-base": "256b",
        }
        with Job("squares", settings) as job:
            for part in range(4):
                job.feed(part * 20_000, (part + 1) * 20_000)
                job.checkpoint()
            wait_until("RocksDB has compacted", lambda: table_files(job.checkpoint()) > 2000)
        output = run("prlimit", "--nofile=1024", os.environ["BLOCKFS"], "state", "dump", job.checkpoints)
        self.assertEqual(sorted(json.loads(line)["key"] for line in output.splitlines()), list(range(80_000)))

    def test_both_jobs_restart_without_the_unneeded_files(self):
        last, later = claimed_job()
        for checkpoint in set(last.parent.glob("chk-*")) - {last}:
            shutil.rmtree(checkpoint)
        age(last.parent.glob("shared/*"))
        self.assertEqual({row["reason"] for row in remove_unneeded(last.parent)}, {"orphan"})
        for checkpoint, count in (last, 70), (later, 20):
            self.assertEqual(state("check", "--json", checkpoint), [])
            with Job("accounts", SETTINGS | {"execution.state-recovery.path": checkpoint.as_uri()}) as job:
                self.assertEqual(by_place(state("dump", job.checkpoint())), accounts_after(count))


main()
