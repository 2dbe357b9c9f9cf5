"""The samples in fixtures/flink-types are what Flink's serializers write today."""
# Engines: flink2 flink1

import unittest
from pathlib import Path

from flink_app import IS_FLINK_2, JARS, JVM_OPTIONS
from harness import main, new_folder, run

HERE = Path(__file__).parent


class Serializers(unittest.TestCase):
    def test_the_samples_are_flinks_own(self):
        name = "2.2.tsv" if IS_FLINK_2 else "1.20.tsv"
        folder = new_folder("samples")
        packages = "lang", "util", "time", "util.concurrent.atomic"
        opened = [f"--add-opens=java.base/java.{package}=ALL-UNNAMED" for package in packages]
        run("javac", "-nowarn", "-proc:none", "-cp", JARS, "-d", folder, HERE / "TypeSamples.java")
        run("java", *JVM_OPTIONS, *opened, "-cp", f"{folder}:{JARS}", "TypeSamples", folder / name)
        committed = HERE / "../../fixtures/flink-types" / name
        self.assertEqual((folder / name).read_text().splitlines(), committed.read_text().splitlines())


main()
