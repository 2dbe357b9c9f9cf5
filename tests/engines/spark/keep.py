"""The shuffle of an application that has ended, under keep=."""
# Engines: spark4

import contextlib
import re
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

from harness import Mount, digests, main, new_folder
from pyspark import StorageLevel
from spark_app import App, random_lines

MAPS = 4
LINES = random_lines(10_000)
HOUR = 3600
FAN_MOVED_TO, FAN_CREATE = 0x80, 0x100


def has_muted(mount):
    for descriptor in Path(f"/proc/{mount.daemon.pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            for asked, ignored in re.findall(r" mask:(\w+) ignored_mask:(\w+)", descriptor.read_text()):
                if int(asked, 16) & ~int(ignored, 16) & (FAN_MOVED_TO | FAN_CREATE) == FAN_MOVED_TO:
                    return True
    return False


class Keep(unittest.TestCase):
    """The cases run in the order of their names, and the last ends the JVM."""

    def test_blocks_written_in_a_flood_of_temp_blocks_are_kept_with_no_request(self):
        disk = new_folder("disk")
        mount = Mount(f"watch={disk},keep=1h,reserve=0")
        self.addCleanup(mount.stop)
        app = App([disk])
        self.addCleanup(app.stop)
        cached = app.spark.range(0, 40_000, 1, 20).persist(StorageLevel.DISK_ONLY)
        was_muted = False
        with ThreadPoolExecutor() as pool:
            job = pool.submit(cached.repartition(200, "id").selectExpr("sum(id)").collect)
            while not job.done():
                was_muted |= has_muted(mount)
                time.sleep(0.02)
            job.result()
        committed = app.committed(), app.committed("rdd_*")
        app.stop()
        self.assertTrue(was_muted)
        self.assertEqual(list(disk.glob("blockmgr-*")), [])
        self.assertEqual(len(committed[1]), 20)
        self.assertEqual((digests(mount.path / "shuffle"), digests(mount.path / "rdd")), committed)

    def test_shuffle_outlives_its_application_and_a_remount(self):
        mount = Mount("keep=1h")
        app = App([mount.local])
        shuffles = [app.java_rdd(LINES, MAPS).repartition(3) for _ in range(2)]
        for shuffled in shuffles:
            self.assertTrue(app.sorted_lines(shuffled) == sorted(LINES))
        committed = app.committed()
        self.assertEqual(len(committed), 2 * MAPS * 3)

        # Spark unlinks one shuffle by itself, and leaves the other to its `rm -rf`.
        before = int(time.time())
        app.remove_shuffle(shuffles[0])
        self.assertEqual(len(app.committed()), MAPS * 3)
        app.exit()
        after = time.time()
        self.assertEqual(list(mount.local.iterdir()), [])

        for _ in range(2):
            self.assertEqual(digests(mount.path / "shuffle"), committed)
            # The bypass writer made and deleted a temp block for each map and reducer.
            self.assertEqual(digests(mount.path / "temp"), {})
            (manager,) = mount.managers()
            self.assertIs(manager["alive"], False)
            kept_until = datetime.fromisoformat(manager["kept_until"]).timestamp()
            self.assertTrue(before + HOUR <= kept_until <= after + HOUR + 1, manager)
            mount.stop()
            mount.start()
        mount.stop()


main()
