# Engines: spark4 spark3
"""`blockfs state check OLD --for NEW`, against a real restart of the new query from OLD.

The longer list of changes needs BLOCKFS_SOAK=1, and so do most of the others on Spark 3.
"""

import json
import os
import shutil
import subprocess
import unittest
from concurrent.futures import ThreadPoolExecutor

from changed_queries import run_batch, start_app
from harness import main, new_folder
from streaming_queries import IS_SPARK_4, add_events

# Spark 3 records no operator's name, and so refuses less.
IF_NAMED = "error" if IS_SPARK_4 else "warning"

# The old query, the new one, and what blockfs finds. Spark must fail just if one of those is an error.
FEW = [
    ("sums", "swapped", "warning value_renamed"),
    ("sums", "one-more", "error value_type_changed"),
    ("never-null", "sums", "error key_type_changed"),
    ("distinct-sums", "sums", f"{IF_NAMED} operator_gone"),
    ("sums", "distinct", f"{IF_NAMED} operator_changed"),
]
USUAL = [
    ("sums", "filtered", ""),
    ("sums", "by-item", "warning key_renamed"),
    ("sums", "by-both", "error key_type_changed"),
    ("one-more", "sums", "error value_type_changed"),
    ("sums", "distinct-sums", "error operator_added"),
    ("sums", "stateless", f"{IF_NAMED} operator_gone"),
    ("stateless", "sums", "error operator_added"),
    ("sums", "two-sources", "error source_changed"),
    ("sums", "from-rate", "error source_changed"),
    ("sums", "other-settings", "warning setting_ignored"),
    ("distinct", "distinct-narrow", ""),
]
USUAL_ON_4 = [
    ("variables", "variables-list", "error kind_changed"),
    ("variables", "variables-ttl", "error ttl_changed"),
    ("variables", "variables-renamed", "warning state_gone"),
]
SOAK = [
    ("sums", "complete", ""),
    ("sums", "by-amount", "error key_type_changed"),
    ("sums", "counted", "warning value_renamed"),
    ("counted", "sums", "error value_type_changed"),
    ("decimal", "narrow-decimal", "error value_type_changed"),
    ("by-both", "by-both-swapped", "warning key_renamed"),
    ("by-array", "by-full-array", ""),
    ("by-full-array", "by-array", "error key_type_changed"),
    ("by-window", "by-long-window", ""),
    ("sums", "rocksdb", "warning setting_ignored"),
    ("format-1", "sums", "warning setting_ignored"),
    ("sums", "format-1-more", "error value_type_changed, warning setting_ignored"),
    ("two-sources", "sums", "error source_changed"),
    ("from-rate", "sums", "error source_changed"),
    ("distinct", "distinct-pairs", "error key_type_changed"),
    ("within", "distinct", f"{IF_NAMED} operator_changed"),
    ("groups", "groups-1", "warning setting_ignored"),
    ("join", "join-wider", "error value_type_changed"),
    ("join", "distinct", "error operator_changed, error source_changed"),
]
SOAK_ON_4 = [
    ("latest", "collated", "error value_type_changed"),
    ("rocksdb", "with-ids", "error format_changed"),
    ("with-ids", "rocksdb", "error format_changed"),
    ("join", "join-3", "warning setting_ignored"),
    ("join-3", "join", "warning setting_ignored"),
    ("join-3", "join-3-wider", "error value_type_changed"),
    ("variables", "variables-int", "error value_type_changed"),
    ("variables", "variables-map", ""),
    ("variables-map", "variables-map-by-long", "error item_type_changed"),
    ("variables", "variables-timeless", "error mode_changed"),
    ("variables", "variables-update", "error mode_changed"),
    ("variables", "variables-rekeyed", "error key_type_changed, warning state_gone"),
    ("variables", "avro", "warning setting_ignored"),
    ("avro-int", "avro", "warning value_type_changed"),
    ("avro", "avro-int", "error value_type_changed"),
    ("avro", "avro-ttl", "error ttl_changed"),
]
IS_SOAK = os.environ["BLOCKFS_SOAK"] == "1"
CHANGES = FEW + USUAL * (IS_SPARK_4 or IS_SOAK) + SOAK * IS_SOAK + (USUAL_ON_4 + SOAK_ON_4 * IS_SOAK) * IS_SPARK_4


def check(old, new):
    """Gives the status, and the findings as CHANGES has them."""
    done = subprocess.run([os.environ["BLOCKFS"], "state", "check", "--json", old, "--for", new],
                          stdout=subprocess.PIPE, text=True)
    findings = {"{severity} {problem}".format_map(json.loads(line)) for line in done.stdout.splitlines()}
    return done.returncode, ", ".join(sorted(findings))


class Restarts(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.app = start_app(needs_classes=IS_SPARK_4 or IS_SOAK)
        cls.addClassCleanup(cls.app.exit)
        cls.events, cls.checkpoints = new_folder("events"), new_folder("checkpoints")

    def run_afresh(self, name):
        self.assertIsNone(run_batch(self.app, name, self.events, self.checkpoints / name), name)

    def restart(self, old, new):
        """Gives Spark's error, or None."""
        copy = new_folder("copy")
        shutil.copytree(self.checkpoints / old, copy, dirs_exist_ok=True)
        # Spark runs only one query of an id at a time, and makes a new id if this file is missing.
        (copy / "metadata").unlink()
        error = run_batch(self.app, new, self.events, copy)
        self.assertEqual((copy / "commits/1").exists(), error is None, error)
        return error

    def test_check_agrees_with_spark(self):
        olds, news, _ = zip(*CHANGES)
        with ThreadPoolExecutor(4) as pool:
            add_events(self.events, 0)
            list(pool.map(self.run_afresh, sorted({*olds, *news})))
            add_events(self.events, 1)
            errors = list(pool.map(self.restart, olds, news))
        for (old, new, findings), error in zip(CHANGES, errors):
            with self.subTest(old=old, new=new):
                self.assertEqual(check(self.checkpoints / old, self.checkpoints / new),
                                 (int(error is not None), findings), error)


main()
