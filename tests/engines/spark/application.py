"""A running application, read by its URL: what blockfs shows of it, and that it comes to no harm."""
# Engines: spark4 spark3

import contextlib
import functools
import json
import os
import re
import signal
import subprocess
import tempfile
import unittest
import urllib.request
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import PATIENCE_SECONDS, Mount, digest, digests, main, new_folder, run, wait_until
from pyspark import StorageLevel
from pyspark.sql import functions as F
from spark_app import App, random_lines
from spark_cluster import Cluster
from sql_queries import IS_SPARK_4, SETTINGS, items, orders, run_query
from transfers import freeze, hold_in_mid_transfer, thaw

BLOCKFS = os.environ["BLOCKFS"]
LINES = random_lines(300)
JVM_LEVELS = ["OFF_HEAP", "DISK_ONLY", "DISK_ONLY_2"] + [
    place + form + copies for place in ("MEMORY_ONLY", "MEMORY_AND_DISK") for form in ("", "_SER") for copies in ("", "_2")
]
# PySpark's levels hold pickled bytes, and so have other names in the JVM.
PYTHON_LEVELS = {"MEMORY_ONLY": "MEMORY_ONLY_SER", "MEMORY_AND_DISK_2": "MEMORY_AND_DISK_SER_2", "DISK_ONLY": "DISK_ONLY"}

# One executor's copy of a block. Its path starts at the mount.
Copy = namedtuple("Copy", "path name executor host port")


def attempt(*command):
    return subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=PATIENCE_SECONDS)


def sorted_lines(text):
    return sorted(text.split("\n")[:-1])


class Blocks:
    """What Spark itself says of an application's blocks."""

    def __init__(self, app):
        self.app, self.context = app, app.context
        self.master = app.block_manager.master()
        self.storage = app.jvm.org.apache.spark.storage

    def manager(self, executor):
        return f"{self.context.applicationId}-{'' if executor == 'driver' else 'executor-'}{executor}"

    def copies(self, name):
        places = items(self.master.getLocations(self.storage.BlockId.apply(name)))
        folder = name.partition("_")[0]
        return [Copy(f"{folder}/{self.manager(at.executorId())}/{name}", name, at.executorId(), at.host(), at.port()) for at in places]

    def partitions(self, rdd):
        return [copy for part in range(rdd.getNumPartitions()) for copy in self.copies(f"rdd_{rdd.id()}_{part}")]

    def pieces(self):
        newest = self.context._jsc.broadcast(0)
        newest.destroy(True)
        found = []
        for broadcast in range(newest.id()):
            piece = 0
            while copies := self.copies(f"broadcast_{broadcast}_piece{piece}"):
                found += copies
                piece += 1
        return found

    def fetch(self, copy):
        service = self.app.block_manager.blockTransferService()
        buffer = service.fetchBlockSync(copy.host, copy.port, copy.executor, copy.name, None)
        return bytes(self.app.jvm.org.apache.spark.network.util.JavaUtils.bufferToArray(buffer.nioByteBuffer()))

    def cache(self, rdd, level):
        """Takes and gives an RDD of the JVM's."""
        rdd.persist(self.storage.StorageLevel.fromString(level)).count()
        return rdd

    def cache_noise(self, partitions, size, level):
        return self.cache(self.context.parallelize(range(partitions), partitions).map(lambda _: os.urandom(size))._jrdd, level)

    def cache_writables(self, partitions):
        """Hadoop's Text is not Serializable."""
        folder, hadoop = new_folder("input"), self.app.jvm.org.apache.hadoop
        for number in range(partitions):
            (folder / str(number)).write_text("\n".join(LINES))
        classes = hadoop.mapred.TextInputFormat, hadoop.io.LongWritable, hadoop.io.Text
        return self.cache(self.context._jsc.hadoopFile(str(folder), *(each._java_lang_class for each in classes), 1), "MEMORY_ONLY")

    def url(self):
        """Waits until the UI has heard of all that has happened."""
        self.context._jsc.sc().listenerBus().waitUntilEmpty()
        return self.context.uiWebUrl

    def cached(self):
        """Where each partition lies, and how."""
        with urllib.request.urlopen(f"{self.url()}/api/v1/applications/{self.context.applicationId}/storage/rdd") as reply:
            return {part["blockName"]: part for rdd in json.load(reply) for part in rdd["partitions"]}


class Case(unittest.TestCase):
    maxDiff = 4000

    def mount(self, *options):
        mount = Mount(",".join([f"app={self.blocks.url()}", *options]))
        self.addCleanup(lambda: mount.daemon.poll() is not None or mount.stop())
        return mount

    def assert_verified(self, *arguments):
        self.assertRegex(run(BLOCKFS, "verify", *arguments), r"0 problems in [1-9]\d* files: [1-9].* 0B not checked")

    def assert_bytes(self, mount, copy):
        self.assertTrue((mount.path / copy.path).read_bytes() == self.blocks.fetch(copy), copy.path)


# ---- Two executors and the shuffle service ----


class Standalone:
    """One application for all of these cases, since executors take long to start."""

    def __init__(self):
        self.local_dirs = [new_folder("worker"), new_folder("worker")]
        self.cluster = Cluster([[folder] for folder in self.local_dirs])
        self.app = self.cluster.start_app(SETTINGS | {
            "spark.ui.enabled": "true",
            "spark.memory.offHeap.enabled": "true",
            "spark.memory.offHeap.size": "128m",
            "spark.broadcast.blockSize": "16k",
            "spark.sql.adaptive.enabled": "false",
        })
        self.blocks = Blocks(self.app)
        (self.exchange,) = run_query(orders(self.app.spark).select("k", "customer", "note").repartition("k"), "orders")

    def stop(self):
        self.app.stop()
        self.cluster.stop()

    def pid_of(self, executor):
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                if f"\0--executor-id\0{executor}\0" in (process / "cmdline").read_text():
                    return int(process.name)
        return None

    def log_lines(self, pattern):
        logs = sorted(Path(tempfile.gettempdir()).glob(f"work-*/{self.app.context.applicationId}/*/stderr"))
        assert len(logs) >= 2, logs
        return [line for log in logs for line in log.read_text().splitlines() if re.search(pattern, line)]

    def shuffle_files(self):
        """Maps the name of each index and data file on the workers' disks to its SHA-256."""
        return {path.name: digest(path) for folder in self.local_dirs for path in folder.glob("**/shuffle_*.[di]*")}


standalone = functools.cache(Standalone)


class OnCluster(Case):
    def setUp(self):
        self.standalone = standalone()
        self.app, self.blocks = self.standalone.app, self.standalone.blocks
        self.old_complaints = self.complaints()

    def complaints(self):
        return set(self.standalone.log_lines(r" ERROR |Dropping block"))

    def assert_unharmed(self, has_cut_transfer=False):
        """To remove a block Spark takes its write lock, and so waits for every reader."""
        pool = ThreadPoolExecutor()
        for rdd in self.app.context._jsc.getPersistentRDDs().values():
            pool.submit(rdd.unpersist, True).result(PATIENCE_SECONDS)
        for broadcast in {int(copy.name.split("_")[1]) for copy in self.blocks.pieces()}:
            pool.submit(self.blocks.master.removeBroadcast, broadcast, False, True).result(PATIENCE_SECONDS)
        complaints = self.complaints() - self.old_complaints
        self.assertEqual([line for line in complaints if not (has_cut_transfer and "Error sending result" in line)], [])

    def cache_frame(self):
        frame = self.app.spark.range(0, 500, 1, 2).selectExpr("id", "md5(string(id)) as label").cache()
        self.addCleanup(frame.unpersist)
        lines = [line for (line,) in frame.select(F.to_json(F.struct("*"))).collect()]
        rdds = self.app.context._jsc.getPersistentRDDs()
        return rdds[max(rdds)], sorted(lines)

    def assert_shuffle_is_copied(self):
        mount, archive = self.mount(), new_folder("archive")
        run("rsync", "-aX", f"{mount.path}/shuffle/", archive)
        self.assertEqual({Path(path).name: sha for path, sha in digests(archive).items()}, self.standalone.shuffle_files())
        return archive


class Contents(OnCluster):
    def assert_shown(self, mount, levels):
        """`levels` maps each copy that there is of one type to its level."""
        (folder,) = {copy.path.partition("/")[0] for copy in levels}
        shown = [str(path.relative_to(mount.path)) for path in mount.path.glob(f"{folder}/*/*")]
        self.assertCountEqual(shown, [copy.path for copy in levels])
        for copy, level in levels.items():
            self.assert_bytes(mount, copy)
            self.assertEqual(os.getxattr(mount.path / copy.path, "user.blockfs.level").decode(), level, copy.path)

    def test_partitions_at_each_level(self):
        rdds = [(self.blocks.cache(self.app.java_rdd(LINES, 2), level), level) for level in JVM_LEVELS]
        for level, in_jvm in PYTHON_LEVELS.items():
            rdd = self.app.context.parallelize(LINES, 2).persist(getattr(StorageLevel, level))
            rdd._jrdd.count()
            rdds.append((rdd, in_jvm))
        rdds.append((self.cache_frame()[0], "MEMORY_AND_DISK"))
        levels = {copy: level for rdd, level in rdds for copy in self.blocks.partitions(rdd)}
        self.assertEqual(len(levels), sum(4 if level.endswith("_2") else 2 for _, level in rdds))
        self.assert_shown(self.mount("fetch_objects"), levels)
        self.assert_unharmed()

    def test_broadcasts(self):
        table = self.app.context.broadcast(LINES)
        self.app.context.parallelize(range(4), 4).map(lambda row: table.value[row]).collect()
        pieces = self.blocks.pieces()
        holders = {copy.executor for copy in pieces if copy.name == f"broadcast_{table._jbroadcast.id()}_piece1"}
        self.assertEqual(holders, {"driver", "0", "1"})
        self.assert_shown(self.mount(), dict.fromkeys(pieces, "MEMORY_AND_DISK_SER"))
        self.assert_unharmed()

    def test_copy_of_the_shuffle(self):
        archive = self.assert_shuffle_is_copied()
        self.assertEqual(len(list(archive.glob(f"*/shuffle_{self.standalone.exchange.shuffle}_*.data"))), 3)
        self.assert_verified(archive)
        self.assert_verified(self.blocks.url())
        self.assert_unharmed()

    def test_hot_key(self):
        exchange = self.standalone.exchange
        found = json.loads(run(BLOCKFS, "skew", "--json", "--keys", "--shuffle", str(exchange.shuffle), self.blocks.url()))
        self.assertEqual(tuple(found["hot_keys"][0][field] for field in ("reducer", "key", "rows")), exchange.largest_group())
        self.assertEqual([found["query"], found["columns"]], ["orders", exchange.columns])
        self.assert_unharmed()

    def test_rows(self):
        exchange = self.standalone.exchange
        printed = run(BLOCKFS, "rows", "--shuffle", str(exchange.shuffle), self.blocks.url())
        self.assertTrue(sorted_lines(printed) == sorted(sum(exchange.lines().values(), [])), printed[:200])
        rdd, lines = self.cache_frame()
        self.assertEqual(sorted_lines(run(BLOCKFS, "rows", "--rdd", str(rdd.id()), self.blocks.url())), lines)
        self.assert_unharmed()


class Mishaps(OnCluster):
    def large_block(self):
        (copy,) = self.blocks.partitions(self.blocks.cache_noise(1, 12 << 20, "MEMORY_ONLY_SER"))
        return copy

    def hold(self, mount, copy):
        """Gives a reader whose block is on its way to the frozen daemon."""
        command = ["cat", mount.path / copy.path]
        os.stat(command[1])
        executor = self.standalone.pid_of(copy.executor)
        return hold_in_mid_transfer(mount.daemon.pid, executor, copy.port, lambda: subprocess.Popen(command, stdout=subprocess.DEVNULL))


class Readers(Mishaps):
    def test_grep_over_everything(self):
        writables = self.blocks.partitions(self.blocks.cache_writables(2))
        rdds = self.cache_frame()[0], self.blocks.cache_noise(2, 1000, "MEMORY_AND_DISK_SER_2")
        before, mount = self.blocks.cached(), self.mount()
        done = attempt("grep", "-r", "--files-without-match", "what no block has", mount.path)
        copies = sum(map(self.blocks.partitions, rdds), self.blocks.pieces())
        searched = {Path(path).name for path in done.stdout.splitlines()}
        self.assertLessEqual({copy.name for copy in copies} | set(self.standalone.shuffle_files()), searched)
        self.assertEqual(set(re.findall(r"/(rdd_\d+_\d+)", done.stderr)), {copy.name for copy in writables}, done.stderr)
        self.assertIn("--fetch-objects", attempt(BLOCKFS, "cat", self.blocks.url(), writables[0].name).stderr)
        self.assertEqual(self.blocks.cached(), before)
        self.assert_unharmed()

    def test_reader_that_stops_half_way(self):
        copy, mount = self.large_block(), self.mount()
        with open(mount.path / copy.path, "rb") as file:
            self.assertEqual(len(file.read(1000)), 1000)
            self.assert_unharmed()

    def test_command_whose_reader_stops_half_way(self):
        copy = self.large_block()
        with subprocess.Popen([BLOCKFS, "cat", self.blocks.url(), copy.name], stdout=subprocess.PIPE) as cat:
            self.assertEqual(len(cat.stdout.read(1000)), 1000)
            self.assert_unharmed()

    def test_reader_that_is_killed(self):
        copy, mount = self.large_block(), self.mount()
        reader = self.hold(mount, copy)
        reader.kill()
        thaw(mount.daemon.pid)
        reader.wait(PATIENCE_SECONDS)
        self.assert_unharmed()

    def test_daemon_that_is_killed(self):
        copy, mount = self.large_block(), self.mount()
        before, reader = self.blocks.cached(), self.hold(mount, copy)
        mount.daemon.kill()
        self.assertEqual(mount.daemon.wait(PATIENCE_SECONDS), -signal.SIGKILL)
        self.assertEqual(reader.wait(PATIENCE_SECONDS), 1)
        mount.start()
        self.assert_bytes(mount, copy)
        self.assertEqual(self.blocks.cached(), before)
        self.assert_unharmed(has_cut_transfer=True)


class Executors(Mishaps):
    def setUp(self):
        super().setUp()
        self.large = self.large_block()
        self.victim = self.standalone.pid_of(self.large.executor)
        copies = self.blocks.partitions(self.blocks.cache_noise(1, 1000, "DISK_ONLY_2"))
        (self.elsewhere,) = (copy for copy in copies if copy.executor != self.large.executor)

    def test_frozen(self):
        mount = self.mount()
        reader = self.hold(mount, self.large)
        freeze(self.victim)
        try:
            thaw(mount.daemon.pid)
            self.assert_bytes(mount, self.elsewhere)
            self.assertIn(self.large.name, os.listdir((mount.path / self.large.path).parent))
            self.assertIsNone(reader.poll())
            self.assertEqual(reader.wait(PATIENCE_SECONDS), 1)
        finally:
            thaw(self.victim)
        self.assert_unharmed(has_cut_transfer=True)

    def test_killed(self):
        mount = self.mount()
        reader = self.hold(mount, self.large)
        os.kill(self.victim, signal.SIGKILL)
        thaw(mount.daemon.pid)
        self.assertEqual(reader.wait(PATIENCE_SECONDS), 1)
        self.assert_bytes(mount, self.elsewhere)
        wait_until("its blocks are gone", lambda: not (mount.path / self.large.path).exists())
        archive = self.assert_shuffle_is_copied()
        self.assertTrue(list((archive / self.blocks.manager(self.large.executor)).glob("*.data")))


# ---- Local mode ----


class Local(Case):
    @classmethod
    def setUpClass(cls):
        standalone().stop()
        folder = new_folder("keys")
        cls.key_store, cls.certificate = folder / "keys.p12", folder / "certificate.pem"
        keytool = [Path(os.environ["JAVA_HOME"], "bin/keytool"), "-keystore", cls.key_store, "-storepass", "password"]
        run(*keytool, "-genkeypair", "-keyalg", "EC", "-dname", "CN=localhost", "-ext", "san=dns:localhost,ip:127.0.0.1")
        run(*keytool, "-exportcert", "-rfc", "-file", cls.certificate)

    def start(self, settings):
        self.app = App([new_folder("local")], {
            "spark.ui.enabled": "true", "spark.shuffle.service.enabled": "false", "spark.memory.offHeap.enabled": "false",
        } | settings, "local[1]")
        self.addCleanup(self.app.stop)
        self.blocks = Blocks(self.app)

    def start_with_shuffle(self, settings):
        self.start(settings)
        self.app.java_rdd(LINES, 1).repartition(2).count()

    def secret_file(self, suffix=""):
        path = new_folder("secret") / "secret"
        path.write_text(self.app.context._jsc.sc().env().securityManager().getSecretKey() + suffix + "\n")
        return path

    def assert_readable(self, option, path):
        mount = self.mount(f"{option}={path}")
        shown = {Path(name).name: sha for name, sha in digests(mount.path / "shuffle").items()}
        self.assertEqual(shown, {Path(name).name: sha for name, sha in self.app.committed("shuffle_*.[di]*").items()})
        self.assert_verified("--" + option.replace("_", "-"), path, self.blocks.url())
        return mount

    def assert_refused(self, cause, *options):
        done = attempt(BLOCKFS, "verify", *options, self.blocks.url())
        self.assertNotEqual(done.returncode, 0)
        self.assertIn(cause, done.stderr)

    def test_authentication(self):
        self.start_with_shuffle({"spark.authenticate": "true", "spark.authenticate.secretBitLength": "1024"})
        secret = self.secret_file()
        mount = self.assert_readable("secret_file", secret)
        self.assertEqual(attempt("grep", "-rlFf", secret, mount.store, mount.path / ".blockfs/status.json", "/proc/mounts").stdout, "")
        self.assert_refused("--secret-file")
        self.assert_refused("refuses the secret", "--secret-file", self.secret_file("0"))

    def test_sparks_own_encryption(self):
        self.start_with_shuffle({"spark.authenticate": "true", "spark.network.crypto.enabled": "true"})
        self.assert_refused("spark.network.crypto.enabled", "--secret-file", self.secret_file())

    def check_tls(self, *parts):
        stores = {"keyStore": self.key_store, "trustStore": self.key_store, "protocol": "TLSv1.3"}
        stores |= dict.fromkeys(["keyStorePassword", "keyPassword", "trustStorePassword"], "password")
        self.start_with_shuffle({f"spark.ssl.{part}.{key}": str(value) for part in parts for key, value in (stores | {"enabled": "true"}).items()})
        self.assert_readable("ca_file", self.certificate)
        self.assert_refused("--ca-file")

    def test_tls_for_blocks(self):
        self.check_tls("rpc")

    def test_tls_for_the_ui_too(self):
        self.check_tls("rpc", "ui")
        self.assertTrue(self.blocks.url().startswith("https:"))

    def test_blocks_on_disk_push_no_others_out(self):
        """Each one would fit in the memory that is free, and that the UI goes on showing as free."""
        self.start({"spark.memory.fraction": "0.02", "spark.storage.unrollMemoryThreshold": "1024"})
        store, jvm = self.app.block_manager.memoryStore(), self.app.jvm
        tenth = self.app.block_manager.maxOnHeapMemory() // 10
        spilled = self.blocks.partitions(self.blocks.cache_noise(6, tenth, "MEMORY_AND_DISK_SER"))
        while store.evictBlocksToFreeSpace(jvm.scala.Option.empty(), 1, jvm.org.apache.spark.memory.MemoryMode.ON_HEAP):
            pass
        resident = self.blocks.cache_noise(6, tenth, "MEMORY_ONLY_SER")
        before, mount = self.blocks.cached(), self.mount()
        done = attempt("cksum", *(mount.path / copy.path for copy in spilled))
        self.assertEqual(self.blocks.cached(), before)
        self.assertIn("No buffer space", done.stderr)
        resident.unpersist(True)
        wait_until("there is room", lambda: attempt("cksum", mount.path / spilled[0].path).returncode == 0)
        self.assert_bytes(mount, spilled[0])

    def test_shuffle_of_an_old_application(self):
        self.start({"spark.ui.retainedStages": "6"})
        numbers = self.app.context._jsc.parallelize(self.app.jvm.java.util.Collections.singletonList(1), 1)
        for shuffle in range(21):
            numbers.repartition(1).count()
            if shuffle < 20:
                self.app.context._jsc.sc().env().mapOutputTracker().unregisterShuffle(shuffle)
        self.assertEqual([path.name.split("_")[1] for path in self.mount().path.glob("shuffle/*/*.data")], ["20"])

    def test_objects_that_fail_are_asked_for_once(self):
        self.start({})
        copies = self.blocks.partitions(self.blocks.cache_writables(3))
        mount = self.mount("fetch_objects")
        self.assertEqual(attempt("cksum", *(mount.path / copy.path for copy in 2 * copies)).stdout, "")
        infos = self.app.block_manager.blockInfoManager()
        self.assertEqual([infos.get(self.blocks.storage.BlockId.apply(copy.name)).get().readerCount() for copy in copies], [1, 0, 0])


def load_tests(loader, *_):
    """In this order, since the last on the cluster kills an executor, and local mode ends the cluster."""
    cases = [Contents, Readers, Executors, Local] if IS_SPARK_4 else [Contents]
    return unittest.TestSuite(map(loader.loadTestsFromTestCase, cases))


main()
