"""What verify does about a flipped bit, about zeros, and about sound files that look bad."""
# Engines: spark4

import json
import os
import struct
import subprocess
import unittest
from pathlib import Path

from harness import PATIENCE_SECONDS, Mount, main, new_folder
from py4j.java_gateway import JavaObject
from py4j.protocol import Py4JJavaError
from pyspark import StorageLevel
from spark_app import App, maps_of, random_lines

MAPS = 3
LINES = random_lines(10_000)
REDUCER = 1
PAGE = 4096
BYTE_IN_SEGMENT = 1000
# The first application's settings become the JVM's defaults, so each states all of these.
SETTINGS = {
    "spark.io.compression.codec": "zstd",
    "spark.io.encryption.enabled": "false",
    "spark.shuffle.unsafe.fastMergeEnabled": "true",
    "spark.rdd.compress": "false",
    # The unsafe writer, with spills.
    "spark.shuffle.sort.bypassMergeThreshold": 1,
    "spark.shuffle.spill.numElementsForceSpillThreshold": 1000,
}


def verify(*arguments, field="block"):
    command = [os.environ["BLOCKFS"], "verify", "--json", *arguments]
    done = subprocess.run(command, stdout=subprocess.PIPE, timeout=PATIENCE_SECONDS)
    return done.returncode, [json.loads(line)[field] for line in done.stdout.splitlines()]


def flip_a_bit(index, data):
    (start,) = struct.unpack_from(">q", index.read_bytes(), 8 * REDUCER)
    with open(data, "r+b") as file:
        (byte,) = os.pread(file.fileno(), 1, start + BYTE_IN_SEGMENT)
        os.pwrite(file.fileno(), bytes([byte ^ 0x10]), start + BYTE_IN_SEGMENT)


class Quarantine(unittest.TestCase):
    def test_job_is_right_again_after_quarantine(self):
        mount = Mount()
        self.addCleanup(mount.stop)
        app = App([mount.local], SETTINGS)
        self.addCleanup(app.stop)
        shuffled = app.java_rdd(LINES, MAPS).repartition(3)

        def is_right():
            try:
                return app.sorted_lines(shuffled) == sorted(LINES)
            except Py4JJavaError:
                return False

        self.assertTrue(is_right())
        self.assertEqual(verify(mount.local), (0, []))

        (manager,) = app.managers
        (index,) = manager.glob("??/shuffle_0_1_0.index")
        (data,) = manager.glob("??/shuffle_0_1_0.data")
        flip_a_bit(index, data)
        self.assertFalse(is_right())
        self.assertEqual(verify(mount.local), (1, [f"shuffle_0_1_{REDUCER}"]))

        verify("--quarantine", "--trust-checksums", mount.local)
        self.assertEqual(len(list(mount.path.glob("lost+found/**/*shuffle_0_1_0.*"))), 3)
        with app.recording() as tasks:
            self.assertTrue(is_right())
        self.assertTrue(maps_of(tasks))
        self.assertEqual(verify(mount.local), (0, []))

    def assert_spared(self, setting, value):
        """The unsafe writer sums its spills, and with this setting rewrites them as it merges."""
        mount = Mount()
        self.addCleanup(mount.stop)
        app = App([mount.local], {**SETTINGS, setting: value})
        self.addCleanup(app.stop)
        shuffled = app.java_rdd(LINES, MAPS).repartition(3)
        self.assertEqual(shuffled.count(), len(LINES))
        files = app.committed()

        status, problems = verify("--quarantine", mount.local, field="possible_causes")
        self.assertEqual(status, 1)
        self.assertEqual({f"{setting}={value}" in causes for causes in problems}, {True})
        self.assertEqual(app.committed(), files)
        with app.recording() as tasks:
            self.assertTrue(app.sorted_lines(shuffled) == sorted(LINES))
        self.assertFalse(maps_of(tasks))

    def test_encrypted_spills_stay(self):
        self.assert_spared("spark.io.encryption.enabled", "true")

    def test_slowly_merged_spills_stay(self):
        self.assert_spared("spark.shuffle.unsafe.fastMergeEnabled", "false")


class Zeros(unittest.TestCase):
    def start(self, setting: str, value: str) -> None:
        self.app = App([new_folder("local")], {**SETTINGS, setting: value})
        self.addCleanup(self.app.stop)
        (self.manager,) = self.app.managers

    def cache(self, java_rdd: JavaObject) -> Path:
        """Returns the file of the first partition."""
        java_rdd.persist(self.app.context._getJavaStorageLevel(StorageLevel.DISK_ONLY)).count()
        (path,) = self.manager.glob(f"??/rdd_{java_rdd.id()}_0")
        return path

    def cache_healthy_zeros(self) -> Path:
        """Returns a partition of null strings."""
        rows = self.app.spark.range(0, 3000, 1, MAPS).selectExpr("0L", "array(0d, 0d)", "unhex('00')")
        rows.persist(StorageLevel.DISK_ONLY).count()
        self.cache(self.app.context.parallelize([bytes(9000)], MAPS).map(bytes)._jrdd)
        nulls = self.app.spark.range(0, 3000, 1, MAPS).selectExpr("if(id < 2000, null, 'x')")
        strings = self.app.jvm.org.apache.spark.sql.Encoders.STRING()
        return self.cache(getattr(nulls._jdf, "as")(strings).javaRDD())

    def assert_finds_zeros(self) -> None:
        path = self.cache(self.app.java_rdd(LINES, 2 * MAPS).zipWithIndex())
        self.assertEqual(verify(self.manager), (0, []))
        sound = path.read_bytes()
        size = len(sound)
        for start, count in (0, size), (0, PAGE), (size // 2, PAGE), (size - PAGE, PAGE):
            path.write_bytes(sound[:start] + bytes(count) + sound[start + count :])
            self.assertEqual(verify(self.manager), (1, [path.name]), (start, count))

    def test_plain_partitions(self) -> None:
        self.start("spark.rdd.compress", "false")
        self.assertEqual(set(self.cache_healthy_zeros().read_bytes()), {0})
        self.assert_finds_zeros()

    def test_compressed_partitions(self) -> None:
        self.start("spark.rdd.compress", "true")
        self.cache_healthy_zeros()
        self.assert_finds_zeros()

    def test_encrypted_partitions(self) -> None:
        self.start("spark.io.encryption.enabled", "true")
        self.cache_healthy_zeros()
        self.assert_finds_zeros()


main()
