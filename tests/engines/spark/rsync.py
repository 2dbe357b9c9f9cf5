"""rsync of shuffle/ beside an application that has three local directories."""
# Engines: spark4

import os
import re
import signal
import subprocess
import unittest
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

from harness import PATIENCE_SECONDS, Mount, digests, main, new_folder, wait_until
from spark_app import App, random_lines

MAPS = 12
SHUFFLES = 3
LINES = random_lines(40_000)
PARTIAL_TRANSFER = 23
SOME_FILES_VANISHED = 24


def status_of(rsync):
    """If a file goes just before -X lists its attributes, rsync takes that for another kind of error."""
    done = subprocess.run(rsync, stderr=subprocess.PIPE, text=True, timeout=PATIENCE_SECONDS)
    print(done.stderr, end="")
    errors = [line for line in done.stderr.splitlines() if line.startswith("rsync: ")]
    only_vanished = errors and all(re.search(r"llistxattr.*No such file or directory", line) for line in errors)
    return SOME_FILES_VANISHED if done.returncode == PARTIAL_TRANSFER and only_vanished else done.returncode


class Copies:
    options = ""

    def setUp(self):
        self.mount = Mount(self.options)
        self.addCleanup(self.mount.stop)
        self.app = App([self.mount.local / name for name in "abc"])
        self.addCleanup(self.app.stop)
        self.copy = new_folder("copy")
        self.rsync = ["rsync", "-aX", f"{self.mount.path}/shuffle/", self.copy]

    def run_shuffle(self):
        shuffled = self.app.java_rdd(LINES, MAPS).repartition(4)
        self.assertTrue(self.app.sorted_lines(shuffled) == sorted(LINES))
        return shuffled

    def run_job(self):
        """Returns every file that Spark committed. The last shuffle stays; the others go."""
        committed, previous = {}, None
        for _ in range(SHUFFLES):
            shuffled = self.run_shuffle()
            committed |= self.app.committed()
            if previous:
                self.app.remove_shuffle(previous)
            previous = shuffled
        return committed

    def copy_during_job(self):
        """Checks every pass. Returns rsync's statuses, and what Spark committed."""
        statuses, versions, counts = set(), set(), set()
        with ThreadPoolExecutor() as pool:
            job = pool.submit(self.run_job)
            is_last = False
            while not is_last:
                is_last = job.done()
                statuses.add(status_of(self.rsync))
                copied = digests(self.copy)
                versions |= copied.items()
                counts.add(len(copied))
        committed = job.result()
        self.assertEqual(len(committed), SHUFFLES * MAPS * 3)
        self.assertEqual(versions - committed.items(), set())
        self.assertTrue(any(count % (MAPS * 3) for count in counts), "no pass met a map stage")
        self.assertLessEqual(self.app.committed().items(), copied.items())
        self.assert_some_map_is_split(copied)
        return statuses, committed

    def assert_some_map_is_split(self, paths):
        managers = defaultdict(set)
        for path in paths:
            manager, name = path.split("/")
            if name.endswith((".index", ".data")):
                managers[name.split(".")[0]].add(manager)
        self.assertIn(2, map(len, managers.values()))

    def remove_under_rsync(self):
        """Holds rsync at its first file while Spark deletes the lot."""
        self.run_shuffle()
        committed = self.app.committed()
        command = [*self.rsync, "--no-inc-recursive", "--bwlimit=2m"]
        rsync = subprocess.Popen(command, process_group=0)
        wait_until("rsync has begun", lambda: any(self.copy.glob("*/*")))
        os.killpg(rsync.pid, signal.SIGSTOP)
        self.app.stop()
        os.killpg(rsync.pid, signal.SIGCONT)
        self.assertEqual(list(self.mount.local.glob("*/blockmgr-*")), [])
        return rsync.wait(PATIENCE_SECONDS), committed


class WithoutKeep(Copies, unittest.TestCase):
    def test_loop_copies_only_whole_files(self):
        statuses, _ = self.copy_during_job()
        self.assertLessEqual(statuses, {0, SOME_FILES_VANISHED})

    def test_files_vanish_when_the_application_stops(self):
        status, committed = self.remove_under_rsync()
        self.assertEqual(status, SOME_FILES_VANISHED)
        self.assertLess(digests(self.copy).items(), committed.items())


class WithKeep(Copies, unittest.TestCase):
    options = "keep=1h"

    def test_loop_copies_every_file_whole(self):
        statuses, committed = self.copy_during_job()
        self.assertEqual(statuses, {0})
        self.assertEqual(digests(self.copy), committed)

    def test_nothing_vanishes_when_the_application_stops(self):
        status, committed = self.remove_under_rsync()
        self.assertEqual(status, 0)
        self.assertEqual(digests(self.copy), committed)


main()
