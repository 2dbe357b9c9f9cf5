"""keep= and gc beside real jobs: what is kept of them, and that neither can make one fail."""
# Engines: spark4

import json
import shutil
import sys
import time
import unittest
from datetime import datetime

from harness import Mount, digests, main, new_folder, run
from py4j.protocol import Py4JJavaError
from pyspark import StorageLevel
from spark_app import App, random_lines

MAPS = 4
LINES = random_lines(10_000)
HOUR = 3600
KILLED_JOB = """
import sys
from pyspark import SparkConf, SparkContext
settings = SparkConf().set("spark.local.dir", sys.argv[1]).set("spark.ui.enabled", "false")
context = SparkContext("local", "killed", conf=settings)
context._jsc.textFile(sys.argv[2], 1).repartition(2).count()
context._gateway.proc.kill()
context._gateway.proc.wait()
"""


def fail_halfway(partition, lines):
    yield from lines
    if partition % 2:
        raise ValueError("planted")


class Keep(unittest.TestCase):
    """The cases run in the order of their names. The first starts the JVM, and the last ends it."""

    def watch(self, disk, options=",reserve=0"):
        mount = Mount(f"watch={disk},keep=1h{options}")
        self.addCleanup(mount.stop)
        return mount

    def start_app(self, disk, settings=None):
        app = App([disk], settings)
        self.addCleanup(app.stop)
        return app

    def test_a_dead_jobs_folders_go_and_an_idle_jobs_stay(self):
        # No JVM of another test can reach this disk, and so none may own what is on it.
        disk = new_folder("disk")
        run("mount", "-t", "tmpfs", "disk", disk)
        run(sys.executable, "-c", KILLED_JOB, disk, __file__)
        dead = set(disk.iterdir())
        self.assertEqual({path.name.split("-")[0] for path in dead}, {"spark", "blockmgr"})
        app = self.start_app(disk)
        shuffled = app.java_rdd(LINES, MAPS).repartition(2)
        shuffled.count()
        live = set(disk.iterdir()) - dead
        mount = self.watch(disk)
        self.assertEqual(mount.status()["watched"][0]["leftovers"]["folders"], len(dead | live))

        gc = (mount.program, "gc", "--watched", "--older-than", "0", mount.path)
        run(*gc)
        self.assertTrue(all(path.exists() for path in dead), "gc cannot see every process")
        # The test's own /proc covers the machine's.
        run("unshare", "--mount", "sh", "-c", 'umount --lazy /proc && exec "$@"', "-", *gc)
        self.assertEqual(set(disk.glob("[!.]*")), live)
        with app.recording() as tasks:
            self.assertEqual(shuffled.count(), len(LINES))
        self.assertEqual([(task.is_map, task.outcome) for task in tasks], [(False, "Success")] * 2)

    def test_a_job_that_needs_most_of_its_disk_runs_after_the_daemon_is_killed(self):
        folder = new_folder("small")
        run("mkfs.ext4", "-q", "-m0", "-b4096", folder / "image", "160M")
        run("mount", "--mkdir", "-o", "loop", folder / "image", folder / "disk")
        disk = folder / "disk/spark"
        disk.mkdir()
        empty = shutil.disk_usage(disk)

        def run_job(app):
            columns = [f"xxhash64(id, {i}) AS c{i}" for i in range(12)]
            table = app.spark.range(0, 900_000, 1, 40).selectExpr(*columns).repartition(4, "c0")
            self.assertEqual(table.selectExpr("count(*)", "max(hash(*))").first()[0], 900_000)
            self.assertGreater(shutil.disk_usage(disk).used - empty.used, 0.65 * empty.free)

        mount = self.watch(disk, "")
        app = self.start_app(disk)
        run_job(app)
        mount.status()
        mount.daemon.kill()
        mount.daemon.wait()
        app.stop()
        pinned = shutil.disk_usage(disk).used - empty.used
        self.assertTrue(0.05 * empty.total < pinned < 0.101 * empty.total, pinned)
        run_job(self.start_app(disk))
        mount.start()

    def test_a_job_that_stops_at_its_answer_has_its_maps_kept_with_no_request(self):
        disk = new_folder("disk")
        mount = self.watch(disk)
        app = self.start_app(disk, {"spark.sql.adaptive.enabled": "false"})
        cached = app.spark.range(0, 40_000, 1, 20).persist(StorageLevel.DISK_ONLY)
        cached.repartition(200, "id").selectExpr("sum(id)").collect()
        app.stop()
        self.assertEqual(list(disk.glob("blockmgr-*")), [])
        committed = (20 + 200) * 3  # a data file, an index and checksums for each map
        kept = len(digests(mount.path / "shuffle"))
        (watched,) = mount.status()["watched"]
        print(f"{kept} of {committed} files kept: {json.dumps(watched)}")
        self.assertGreaterEqual(kept, 0.995 * committed)
        self.assertEqual(kept + watched["missed"], committed)
        self.assertEqual(len(digests(mount.path / "rdd")), 20)
        run(mount.program, "verify", mount.path)

    def test_a_partition_whose_task_fails_is_not_kept(self):
        disk = new_folder("disk")
        mount = self.watch(disk)
        app = self.start_app(disk)
        cached = app.context.parallelize(LINES, 12).mapPartitionsWithIndex(fail_halfway)
        cached.persist(StorageLevel.DISK_ONLY)
        for partition in range(1, 12, 2):
            with self.assertRaisesRegex(Py4JJavaError, "planted"):
                app.context.runJob(cached, list, [partition])
        app.context.runJob(cached, list, list(range(0, 12, 2)))
        whole = app.committed("rdd_*")
        self.assertEqual(len(whole), 6)
        self.assertEqual(mount.status()["watched"][0]["missed"], 6)
        app.stop()
        self.assertEqual(digests(mount.path / "rdd"), whole)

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
