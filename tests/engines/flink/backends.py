"""The heap backend, timers on the heap, sizes, and `check` against what Flink's own restores do."""
# Engines: flink2 flink1

import json
import os
import subprocess
import unittest
from pathlib import Path

from flink_app import IS_FLINK_2, Job, accounts_after, ask, by_place, refusal, state
from harness import main, new_folder, run

HEAP = {"state.backend.type": "hashmap"}

# Each is a change that Restores.java can make, and the problem that `check` must name, if any.
CHANGES = {
    "same": None,
    "rescaled": None,
    "operator_added": None,
    "stateless_renamed": None,
    "max_parallelism": "max_parallelism_changed",
    "max_parallelism_unset": "max_parallelism_changed",
    "stateless_max_parallelism": "max_parallelism_changed",
    "operator_renamed": "operator_gone",
    "source_renamed": "operator_gone",
    "not_keyed": "state_gone",
    "state_renamed": "state_gone",
    "list_gone": "state_gone",
    "list_type": "value_type_changed",
    "list_to_union": "kind_changed",
    "broadcast_key": "item_type_changed",
}

# A backend judges these.
STATE_CHANGES = {
    "key_type": "key_type_changed",
    "value_type": "value_type_changed",
    "map_key": "item_type_changed",
    "value_to_list": "kind_changed",
    "value_to_reducing": "kind_changed",
    "ttl": "ttl_changed",
}


def file_bytes(snapshot):
    """Of a savepoint with nothing inline, but for what its coordinators keep in _metadata."""
    files = Path(snapshot.removeprefix("file:")).iterdir()
    return sum(file.stat().st_size for file in files if file.name != "_metadata")


def listed_bytes(snapshot):
    rows = state("list", "--json", snapshot)
    return sum(row.get("stored_bytes", row["bytes"]) for row in rows if row["kind"] != "COORDINATOR")


class Backends(unittest.TestCase):
    def check(self, settings, is_native_whole=True):
        with Job("accounts", settings | {"execution.checkpointing.data-inline-threshold": 0}) as job:
            job.feed(0, 500)
            canonical, native, checkpoint = job.savepoint(), job.savepoint("NATIVE"), job.checkpoint()
        expected = accounts_after(500)
        if HEAP.items() <= settings.items():
            # The heap backend's header lacks the serializer of a subclass that is not registered.
            expected |= {place: None for place, value in expected.items() if place[0] == "animal" and "trick" in value}
        for snapshot in [checkpoint, native] if is_native_whole else [checkpoint]:
            self.assertEqual(by_place(state("dump", snapshot)), expected)
            self.assertEqual(state("diff", canonical, snapshot), [])
            self.assertEqual(state("check", "--json", snapshot), [])
        for savepoint in canonical, native:
            self.assertEqual(listed_bytes(savepoint), file_bytes(savepoint))
        return native

    def test_heap(self):
        self.check(HEAP)

    def test_heap_compressed_with_wide_key_groups(self):
        self.check(HEAP | {"execution.checkpointing.snapshot-compression": True, "pipeline.max-parallelism": 300})

    def test_timers_on_the_heap_beside_rocksdb(self):
        native = self.check({"state.backend.rocksdb.timer-service.factory": "HEAP"}, is_native_whole=False)
        # Flink itself leaves these timers out of a native savepoint.
        self.assertFalse(any(b"user-timers" in file.read_bytes() for file in Path(native.removeprefix("file:")).iterdir()))

    def test_entries_that_cannot_be_told_apart_fail_the_dump(self):
        # With two key groups, a key's hash rules out too little.
        with Job("mixed", HEAP | {"parallelism.default": 1, "pipeline.max-parallelism": 2}) as job:
            job.feed(0, 20)
            checkpoint = job.checkpoint()
        self.assertIn("canonical savepoint", refusal("dump", "--state", "secret", checkpoint))
        self.assertIn("canonical savepoint", refusal("list", "--top", "1", "--state", "secret", checkpoint))
        self.assertCountEqual([e["value"] for e in state("dump", "--state", "numbers", checkpoint)], range(20))
        self.assertEqual(state("check", "--json", checkpoint), [])

    def test_a_diff_sees_kinds_of_rows_and_a_subclass_that_one_snapshot_describes(self):
        with Job("TypedPipelines.rules", HEAP | {"parallelism.default": 1}) as job:
            job.feed(0, 3)
            before = job.savepoint()
            job.feed(3, 4)
            after = job.savepoint()
        self.assertEqual([len(state("dump", "--state", "dogs", snapshot)) for snapshot in (before, after)], [1, 4])
        for pair, change in ((before, after), "added"), ((after, before), "removed"):
            changes = [(e["change"], e["item"], e["value"]["trick"]) for e in state("diff", "--state", "dogs", *pair)]
            self.assertEqual(changes, [(change, 3, "sit")])
        self.assertIn("cannot tell how", refusal("diff", "--state", "secrets", before, after))
        kinds = [(e["value"], e["old_row_kinds"], e["row_kinds"]) for e in state("diff", "--state", "rows", before, after)]
        self.assertEqual(kinds, [([7], ["+U"], ["-D"])] * 2)

    def test_each_key_of_a_dump_is_found(self):
        with Job("TypedPipelines.oddKeys", {"parallelism.default": 1}) as job:
            job.feed(0, 2)
            checkpoint = job.checkpoint()
        entries = state("dump", checkpoint)
        self.assertEqual(len(entries), 12)
        mount = new_folder("state")
        state("mount", checkpoint, mount)
        self.addCleanup(run, os.environ["BLOCKFS"], "umount", mount)
        for entry in entries:
            with self.subTest(key=ascii(entry["key"])):
                key = json.dumps(entry["key"])
                self.assertEqual(state("dump", "--operator", entry["operator_id"], "--key", key, checkpoint), [entry])
                file = mount / entry["operator_id"] / "last/keys" / key.strip('"')
                self.assertEqual(json.loads(file.read_text()), entry)

    def test_records_in_flight_are_listed(self):
        with Job("accounts", {"execution.checkpointing.unaligned.enabled": True}) as job:
            job.feed(0, 2000, pause_milliseconds=20)
            rows = state("list", "--json", job.checkpoint())
        self.assertGreater(sum(row["bytes"] for row in rows if row["kind"] == "IN_FLIGHT"), 1000 * 8)

    def test_merged_databases_are_read_or_ask_for_a_newer_library(self):
        with Job("squares", {"parallelism.default": 3}) as job:
            job.feed(0, 500)
            before = job.checkpoint()
        settings = {"execution.state-recovery.path": before, "state.backend.rocksdb.use-ingest-db-restore-mode": True}
        with Job("squares", settings) as job:
            after = job.checkpoint()
        done = subprocess.run([os.environ["BLOCKFS"], "state", "diff", before, after], capture_output=True, text=True)
        self.assertEqual(done.stdout, "")
        if done.returncode != 0:
            self.assertIn("need librocksdb 8.0 or later", refusal("dump", after))


def run_changed(change, backend, form, start="-"):
    """Gives the job's savepoint, or None if it fails."""
    savepoint = ask(change, backend, form, new_folder("savepoints").as_uri(), start, main="Restores")
    return None if savepoint == "failed" else savepoint


class Restores(unittest.TestCase):
    def assert_agrees(self, old, change, backend, form, problem):
        new = run_changed(change, backend, form)
        done = subprocess.run([os.environ["BLOCKFS"], "state", "check", "--json", old, "--for", new], capture_output=True)
        self.assertEqual({json.loads(line)["problem"] for line in done.stdout.splitlines()}, {problem} - {None})
        self.assertEqual(done.returncode, 0 if run_changed(change, backend, form, old) else 1)

    def test_each_change(self):
        for backend, form in ("rocksdb", "CANONICAL"), ("hashmap", "NATIVE"):
            old = run_changed("same", backend, form)
            for change, problem in (CHANGES | STATE_CHANGES if backend == "rocksdb" else STATE_CHANGES).items():
                with self.subTest(backend=backend, change=change):
                    self.assert_agrees(old, change, backend, form, problem)

    def test_another_backend_needs_a_canonical_savepoint(self):
        for before, after in ("rocksdb", "hashmap"), ("hashmap", "rocksdb"):
            for form, problem in ("CANONICAL", None), ("NATIVE", "backend_changed"):
                with self.subTest(before=before, form=form):
                    self.assert_agrees(run_changed("same", before, form), "same", after, "NATIVE", problem)

    def test_a_subclass_takes_a_tuples_place(self):
        self.assert_agrees(run_changed("tuple", "rocksdb", "NATIVE"), "tuple_subclass", "rocksdb", "NATIVE", None)

    def test_forst(self):
        if not IS_FLINK_2:
            self.skipTest("ForSt came with Flink 2")
        for old, change, backend, problem in [
            (("same", "rocksdb", "CANONICAL"), "same", "forst", "backend_changed"),
            (("same", "forst", "NATIVE"), "ttl", "forst", "ttl_changed"),
            (("async", "rocksdb", "NATIVE"), "async", "forst", None),
            (("async", "forst", "NATIVE"), "async", "rocksdb", "backend_changed"),
        ]:
            with self.subTest(old=old, backend=backend):
                self.assert_agrees(run_changed(*old), change, backend, "NATIVE", problem)


main()
