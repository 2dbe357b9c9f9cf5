"""State and event logs on a real S3 server, against the same files on a disk, and when the store fails."""
# Engines: minio

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import harness
from harness import PATIENCE_SECONDS, new_folder, run, wait_until
from s3_store import CUT, HANG, SECRET, SERVER_PORT, THROTTLE, USER, Proxy, Server

BLOCKFS = os.environ["BLOCKFS"]
FIXTURES = Path(__file__).resolve().parents[2] / "fixtures"
SPARK = "spark-state/aggregate"
SPARK_ROCKSDB = "spark-state/variables-ids"
FLINK = "flink/incremental-2.2"
SAVEPOINT = "flink/canonical-2.2"
EVENTS = "spark-sql/events"
BLOCKS = FIXTURES / "spark-sql/blockmgr"
ODD_FOLDER = "odd/day=1 of 2/a+b%20'c',é:[*]"
DAMAGE = r"(?i)damage|corrupt|unreadable|is missing|checksum|is whole"


def setUpModule():
    global server, retrying
    objects = new_folder("objects")
    run("mount", "-t", "tmpfs", "objects", objects)  # MinIO syncs each object.
    server = Server(shutil.which("minio"), objects / "data")
    for bucket in "fixtures", "odd", "jobs":
        server.put(bucket)
    for name in "spark-state", "spark-changes/sums-4.1", "spark-changes/swapped-4.1", "flink", EVENTS:
        server.upload(FIXTURES / name, f"fixtures/{name}")
    # These mostly wait to try again, so they do that while the other cases run.
    retrying = [start_spoilt(fault, *case) for fault in (THROTTLE, CUT) for case in [
        ("check", SPARK, lambda request: request.path.endswith(".delta")),
        ("dump", SPARK_ROCKSDB, lambda request: request.path.endswith(".sst")),
        ("check", FLINK, lambda request: "/shared/0" in request.path),
        ("list", FLINK, lambda request: request.is_listing),
    ]]


def start_spoilt(fault, command, name, is_spoilt):
    client = Client(lambda request: fault if is_spoilt(request) else None)
    return fault, client, client.start("state", command, f"s3://fixtures/{name}")


def proc_files(name):
    """Of every process in the test's pid namespace. A zombie's are empty."""
    contents = []
    for path in Path("/proc").glob(f"[0-9]*/{name}"):
        with contextlib.suppress(OSError):
            contents.append(path.read_text(errors="replace"))
    return contents


def is_state_file(request):
    """A fetch of entries, and so not among a command's first."""
    return request.is_fetch and (request.path.endswith((".delta", ".sst")) or "/shared/" in request.path)


class Client:
    """A user with a proxy and a $TMPDIR of their own. Whatever blockfs does, it must leave no trace."""

    def __init__(self, rule=lambda request: None, **variables):
        self.proxy = Proxy(rule=rule)
        self.temporary = new_folder("tmp")
        self.environment = {"PATH": os.defpath, "LANG": "C.UTF-8", "HOME": str(new_folder("home")),
                            "TMPDIR": str(self.temporary), **self.proxy.environment(), **variables}

    def start(self, *arguments):
        # A shell's background job ignores SIGINT, and so would its children.
        return subprocess.Popen([shutil.which("env"), "--default-signal=INT", BLOCKFS, *arguments], text=True,
                                env=self.environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def finish(self, process):
        output, errors = process.communicate(timeout=PATIENCE_SECONDS)
        for secret in SECRET, self.environment["AWS_SECRET_ACCESS_KEY"]:
            assert secret not in output + errors, f"{process.args} shows a secret: {errors}"
        writes = [request for request in self.proxy.requests if request.method not in ("GET", "HEAD")]
        assert not writes, f"{process.args} sent {writes}"
        assert not os.listdir(self.temporary), f"{process.args} left {os.listdir(self.temporary)}"
        wait_until("rclone has ended", lambda: not any(str(self.temporary) in each for each in proc_files("environ")))
        return subprocess.CompletedProcess(process.args, process.returncode, output, errors)

    def run(self, *arguments):
        return self.finish(self.start(*arguments))

    @contextlib.contextmanager
    def mounted(self, *command):
        """The command lacks only its mount point."""
        point = new_folder("mnt")
        daemon = self.start(*command, point, "-f")
        wait_until("it serves", lambda: daemon.poll() is not None or point.is_mount())
        assert daemon.poll() is None, daemon.communicate()
        try:
            yield point
        finally:
            run(BLOCKFS, "umount", point)
        ended = self.finish(daemon)
        assert ended.returncode == 0, ended


class Case(unittest.TestCase):
    def each(self, check, cases, at_once=2):
        with ThreadPoolExecutor(at_once) as pool:
            results = [pool.submit(check, *case) for case in cases]
        for number, result in enumerate(results):
            with self.subTest(number):
                result.result()

    def assert_same(self, arguments, local=FIXTURES, url="s3://fixtures", status=0, **variables):
        """An argument has @ in place of the folder or the URL. Returns the proxy."""
        def answer(client, root):
            done = client.run(*(str(argument).replace("@", str(root)) for argument in arguments))
            return done.returncode, done.stdout.replace(str(root), "@"), done.stderr.replace(str(root), "@")

        client = Client(**variables)
        expected = answer(client, local)
        self.assertTrue(expected[0] == status and expected[1], (arguments, expected))
        actual = answer(client, url)
        self.assertTrue(actual == expected, f"{arguments} at {url}:\n{actual!r:.900}\n{actual[2]}\n{expected!r:.900}")
        self.assertTrue(client.proxy.fetched())
        return client.proxy

    def assert_names(self, cause, done):
        self.assertIn(done.returncode, (1, 2), done)
        self.assertRegex(done.stdout + done.stderr, cause, done.args)
        self.assertNotRegex(done.stdout + done.stderr, DAMAGE, done.args)


class Answers(Case):
    def test_spark(self):
        self.each(lambda *arguments: self.assert_same(["state", *arguments]), [
            ("list", "--json", "--batch", "0", "--later-batch", "3", f"@/{SPARK}"),
            ("list", "--top", "3", "@/spark-state/windows-zstd"),
            ("dump", "--all", f"@/{SPARK_ROCKSDB}"),
            ("dump", "--batch", "2", "@/spark-state/sessions-changelog"),
            ("diff", "--all", "--batch", "1", "--later-batch", "3", f"@/{SPARK}"),
            ("check", f"@/{SPARK_ROCKSDB}"),
        ])

    def test_flink(self):
        (checkpoint,) = (FIXTURES / FLINK).glob("*/chk-3")
        self.each(lambda *arguments: self.assert_same(["state", *arguments]), [
            ("list", "--json", f"@/{checkpoint.relative_to(FIXTURES)}"),
            ("dump", "--all", f"@/{checkpoint.relative_to(FIXTURES)}/_metadata"),
            ("dump", "--key", "carol", "--operator", "customers", "@/flink/native-2.2"),
            ("diff", "--all", "@/flink/unkeyed-2.2", "@/flink/unkeyed-later-2.2"),
            ("check", f"@/{FLINK}", "--for", f"@/{SAVEPOINT}"),
        ])

    def test_events(self):
        (log,) = (FIXTURES / EVENTS).glob("*/events_*")
        self.each(lambda *arguments: self.assert_same([*arguments, BLOCKS]), [
            ("skew", "--keys", "--events", f"@/{EVENTS}"),
            ("rows", "--shuffle", "0", "--events", f"@/{log.relative_to(FIXTURES)}"),
        ])

    def test_odd_names_folder_markers_and_a_trailing_slash(self):
        def check(name, scheme):
            server.upload(FIXTURES / name, f"{ODD_FOLDER}/{name}")
            server.mark_folders(FIXTURES / name, f"{ODD_FOLDER}/{name}")
            self.assert_same(["state", "dump", f"@/{name}/"], url=f"{scheme}://{ODD_FOLDER}")

        self.each(check, [(SPARK, "s3a"), (FLINK, "s3p")])

    def test_a_file_that_is_really_missing_is_damage(self):
        def check(name, pattern):
            copy = new_folder("damaged")
            shutil.copytree(FIXTURES / name, copy / name)
            min((copy / name).glob(pattern)).unlink()
            server.upload(copy, "jobs/damaged")
            self.assert_same(["state", "check", "--json", f"@/{name}"], copy, "s3://jobs/damaged", status=1)

        self.each(check, [(SPARK, "state/0/1/4.delta"), (FLINK, "*/shared/*")])

    def test_a_changed_spark_query(self):
        self.assert_same(["state", "check", "@/spark-changes/sums-4.1", "--for", "@/spark-changes/swapped-4.1"])

    def test_unneeded_files(self):
        copy = new_folder("purged") / "query"
        shutil.copytree(FIXTURES / SPARK, copy)
        for name in "commits/0", "commits/1", "offsets/0", "offsets/1":  # Spark purges these before state/.
            (copy / name).unlink()
        server.upload(copy, "jobs/purged")
        self.assert_same(["state", "list", "--unneeded", "--json", "@"], copy, "s3://jobs/purged")

    def test_a_newer_rclone(self):
        path = f"{Path(sys.executable).parent}:{os.defpath}"
        self.assertNotEqual(shutil.which("rclone", path=path), shutil.which("rclone", path=os.defpath))
        self.each(lambda name: self.assert_same(["state", "dump", f"@/{name}"], PATH=path), [(SPARK,), (FLINK,)])
        client = Client(PATH=path, AWS_SECRET_ACCESS_KEY="a-wrong-one-8Hq")
        self.assert_names(r"(?i)credentials|secret", client.run("state", "check", f"s3://fixtures/{SPARK}"))


class ManyObjects(Case):
    @classmethod
    def setUpClass(cls):
        cls.folder = new_folder("wide")
        with tarfile.open(FIXTURES / "spark-wide/checkpoint.tar.xz") as archive:
            archive.extractall(cls.folder, filter="data")
        cls.objects = server.upload(cls.folder, "jobs/wide")

    def test_a_listing_of_several_pages_is_whole(self):
        proxy = self.assert_same(["state", "dump", "@"], self.folder, "s3://jobs/wide")
        self.assertRegex(" ".join(request.query for request in proxy.requests), "marker=|continuation-token=")

    def test_a_key_takes_under_2_percent(self):
        proxy = self.assert_same(["state", "dump", "--key", "user-1500", "@"], self.folder, "s3://jobs/wide")
        self.assertLess(len(proxy.fetched()), 0.02 * len(self.objects))

    def test_what_a_snapshot_supersedes_is_not_fetched(self):
        proxy = self.assert_same(["state", "dump", f"@/{SPARK}"])
        self.assertIn(f"fixtures/{SPARK}/state/0/0/2.snapshot", proxy.fetched())
        self.assertNotIn(f"fixtures/{SPARK}/state/0/0/1.delta", proxy.fetched())


class FlinkFiles(Case):
    """_metadata names its files by the URIs that the job saw."""

    def rewritten(self, folder_of):
        """Returns a copy of the job without its tables, and those by the URIs that its _metadata now has."""
        (original,) = (FIXTURES / FLINK).glob("*/")
        job = new_folder("job")
        shutil.copytree(original / "chk-3", job / "chk-3")
        metadata = (job / "chk-3/_metadata").read_bytes()
        tables = {}
        for number, table in enumerate(sorted((original / "shared").iterdir())):
            old, new = f"file:/tmp/checkpoints/{original.name}/shared/{table.name}", f"{folder_of(number)}/{table.name}"
            metadata = metadata.replace(*(len(uri).to_bytes(2, "big") + uri.encode() for uri in (old, new)))
            tables[new] = table
        (job / "chk-3/_metadata").write_bytes(metadata)
        return job, tables

    def test_entropy_and_an_earlier_job_in_place_and_copied(self):
        def check(name, written, stored):
            job, tables = self.rewritten(lambda number: f"{written}/{number % 3}{name}/earlier/shared")
            server.upload(job, f"{stored}/{name}")
            for uri, table in tables.items():
                server.put(uri.replace(written, stored), table.read_bytes())
            for command in "list", "dump":
                client = Client()
                done = client.run("state", command, f"s3://{stored}/{name}/chk-3")
                self.assertEqual(done.stdout, run(BLOCKFS, "state", command, FIXTURES / FLINK), done.stderr)
                self.assertLess(sum("/shared/" in path for path in client.proxy.fetched()), len(tables))

        self.each(check, [("kept", "s3p://jobs/entropy", "jobs/entropy"),
                          ("copied", f"hdfs://127.0.0.1:{SERVER_PORT}/flink/checkpoints", "jobs/backup")])

    def test_metadata_leads_neither_to_this_disk_nor_to_another_bucket(self):
        (shared,) = (FIXTURES / FLINK).glob("*/shared")
        elsewhere = f"fixtures/{shared.relative_to(FIXTURES)}"
        folders = [f"file:{shared}", str(shared), f"s3://{elsewhere}", f"s3://jobs/../{elsewhere}"]
        job, tables = self.rewritten(lambda number: folders[number % len(folders)])
        server.upload(job, "jobs/astray")
        client = Client()
        findings = client.run("state", "check", "--json", "s3://jobs/astray").stdout
        for uri in tables:
            self.assertIn(f"needs {uri}, and" if uri.startswith("s3://fixtures") else f"is missing: {uri}", findings)
        self.assertEqual({request.path.split("/")[0] for request in client.proxy.requests}, {"jobs"})

    def test_a_narrower_question_fetches_less(self):
        def fetched(*arguments):
            return self.assert_same(["state", *arguments, f"@/{FLINK}"]).fetched()

        everything = fetched("dump")
        self.assertLess(fetched("list"), everything)
        self.assertLess(fetched("dump", "--state", "test", "--key", "carol"), fetched("dump", "--state", "test"))

    def test_a_mount_survives_a_failure_and_shows_others_nothing(self):
        faults = []
        client = Client(lambda request: faults[0] if faults and is_state_file(request) else None)
        with client.mounted("state", "mount", "-o", "allow_other", f"s3://fixtures/{FLINK}") as point:
            entries = point / "latest/customers/test/entries.jsonl"
            other = subprocess.run(["ls"], cwd=point, user=1234, capture_output=True, text=True, check=False)
            self.assertIn("Permission denied", other.stderr)
            faults.append(CUT)
            self.assertRaisesRegex(OSError, "Input/output", entries.read_text)
            faults.clear()
            wait_until("it recovers", lambda: os.access(entries, os.R_OK))
            local = run(BLOCKFS, "state", "dump", "--operator", "customers", "--state", "test", FIXTURES / FLINK)
            self.assertEqual(entries.read_text(), local)


class Mounts(Case):
    def test_state(self):
        def contents(place, keys):
            with Client().mounted("state", "mount", place) as point:
                files = [*(point / "latest").glob("*/*/*.json*"), *(point / "latest" / keys).iterdir()]
                return sorted(os.listdir(point)), {path.relative_to(point): path.read_bytes() for path in files}

        def check(name, keys):
            self.assertEqual(contents(f"s3://fixtures/{name}", keys), contents(FIXTURES / name, keys))

        self.each(check, [(SPARK, "0/default/keys"), (FLINK, "customers/test/keys")])

    def test_latest_follows_the_job(self):
        server.upload(FIXTURES / SPARK, "jobs/running")
        server.remove(["jobs/running/commits/3"])
        with Client().mounted("state", "mount", "s3://jobs/running") as point:
            self.assertEqual(os.readlink(point / "latest"), "batch-2")
            server.put("jobs/running/commits/3", (FIXTURES / SPARK / "commits/3").read_bytes())
            wait_until("latest moves", lambda: os.readlink(point / "latest") == "batch-3")
            self.assertEqual((point / "latest/0/default/entries.jsonl").read_text(),
                             run(BLOCKFS, "state", "dump", FIXTURES / SPARK))

    def test_event_log(self):
        table = FIXTURES / "spark-values/4.1-java-table"
        server.upload(table / "events", "jobs/logs")
        disk = new_folder("disk")
        shutil.copytree(table / "blockmgr", disk / "blockmgr-a")
        os.setxattr(disk / "blockmgr-a", "user.blockfs.app", b"local-1798866330137")
        with Client().mounted("mount", "-o", f"watch={disk},event_log=s3://jobs/logs", new_folder("store")) as point:
            rows = (point / "views/json/rdd/blockmgr-a/rdd_4_0").read_text()
        self.assertNotIn('"_c0"', rows)
        self.assertEqual(rows, run(BLOCKFS, "rows", "--events", table / "events", disk, "rdd_4_0"))


class Failures(Case):
    def test_refusals(self):
        wrong = {"AWS_SECRET_ACCESS_KEY": "a-wrong-one-8Hq"}
        self.each(lambda cause, variables, *arguments: self.assert_names(cause, Client(**variables).run(*arguments)), [
            (r"(?i)credentials|secret", wrong, "state", "check", f"s3://fixtures/{SPARK}"),
            (r"(?i)credentials|secret", wrong, "skew", "--events", f"s3://fixtures/{EVENTS}", BLOCKS),
            ("no bucket named absent", {}, "state", "check", "s3://absent/query"),
            (r"(?i)install.* rclone|rclone.* install", {"PATH": "/nowhere"}, "state", "list", f"s3://fixtures/{FLINK}"),
            (r"(?i)credentials", {}, "state", "list", f"s3a://{USER}:{SECRET}@fixtures/{SPARK}"),
        ])

    def test_passing_throttling_and_cuts_change_nothing(self):
        faults = [THROTTLE, CUT, THROTTLE, CUT]
        self.assert_same(["state", "dump", f"@/{SPARK}"],
                         rule=lambda request: faults.pop() if faults and is_state_file(request) else None)
        self.assertEqual(faults, [])

    def test_removal_in_mid_read(self):
        def check(command, name):
            prefix = f"jobs/{command}/{name}"
            objects = server.upload(FIXTURES / name, prefix)

            def remove(request):
                if is_state_file(request):
                    server.remove(objects)
                    objects.clear()

            self.assert_names(r"(?i)removed", Client(remove).run("state", command, f"s3://{prefix}"))

        self.each(check, [(command, name) for command in ("dump", "check") for name in (SPARK, FLINK)])

    def test_signals_in_mid_fetch_and_command_lines(self):
        def check(number, hangs, *arguments):
            client = Client(lambda request: HANG if hangs(request) else None)
            process = client.start(*arguments)
            wait_until("it hangs", lambda: process.poll() is not None or any(map(hangs, client.proxy.requests)))
            lines = "\n".join(proc_files("cmdline"))
            self.assertTrue(process.poll() is None and os.listdir(client.temporary) and "rclone" in lines, lines)
            self.assertNotRegex(lines, f"{USER}|{SECRET}")
            process.send_signal(number)
            self.assertEqual(client.finish(process).returncode, -number)

        self.each(check, at_once=1, cases=[
            (signal.SIGINT, is_state_file, "state", "dump", f"s3://fixtures/{SPARK}"),
            (signal.SIGTERM, is_state_file, "state", "dump", f"s3://fixtures/{FLINK}"),
            (signal.SIGINT, lambda request: request.is_fetch, "skew", "--events", f"s3://fixtures/{EVENTS}", BLOCKS),
        ])


class Retries(Case):
    def test_lasting_throttling_and_cuts(self):
        causes = {THROTTLE: "throttling", CUT: "connection .* cut"}
        self.each(lambda fault, client, process: self.assert_names(causes[fault], client.finish(process)), retrying)


harness.main()
