"""Drives Jobs.java, and works out the state that Pipelines.java must hold."""

import json
import os
import subprocess
import sysconfig
from functools import cache
from pathlib import Path

from harness import new_folder, run

JARS = f"{sysconfig.get_path('purelib')}/pyflink/lib/*"
IS_FLINK_2 = any(Path(JARS).parent.glob("flink-dist-2.*"))
JVM_OPTIONS = ["-XX:TieredStopAtLevel=1"]
ODD_NAMES = ["", ".", "..", "%", "%2F", "/", "😀", "n" * 300]
SUBCLASSES = [{}, {"@class": "Pipelines$Cat", "purrs": True}, {"@class": "Pipelines$Dog", "trick": "sit"}]


@cache
def classes():
    folder = new_folder("classes")
    here = Path(__file__).parent
    sources = [*here.glob("*.java"), *(here.glob("flink2/*.java") if IS_FLINK_2 else [])]
    sources = [source for source in sources if "org.apache.spark" not in source.read_text()]
    run("javac", "-J-XX:TieredStopAtLevel=1", "-nowarn", "-proc:none", "-cp", JARS, "-d", folder, *sources)
    return folder


@cache
def jvm(main):
    opened = [f"--add-opens=java.base/java.{name}=ALL-UNNAMED" for name in ("lang", "util")]
    command = ["java", *JVM_OPTIONS, *opened, "-cp", f"{classes()}:{JARS}", main]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def ask(*words, main="Jobs"):
    print(*words, sep="\t", file=jvm(main).stdin, flush=True)
    for line in jvm(main).stdout:
        if line.startswith("= "):
            return line[2:-1]
    jvm.cache_clear()
    raise AssertionError(f"Flink failed at {words[0]}; the log has its trace")


class Job:
    """A running job, for a `with`. Its snapshots outlive it."""

    def __init__(self, pipeline, settings={}):
        self.checkpoints = new_folder("checkpoints")
        defaults = {
            "parallelism.default": 2,
            "restart-strategy.type": "none",
            "rest.bind-port": 0,
            "state.backend.type": "rocksdb",
            "execution.checkpointing.interval": "1000 d",
            "execution.checkpointing.incremental": True,
            "execution.checkpointing.dir": self.checkpoints.as_uri(),
            "execution.checkpointing.externalized-checkpoint-retention": "RETAIN_ON_CANCELLATION",
            "pipeline.serialization-config": "[{Pipelines$Cat: {type: pojo}}]",
        }
        ask("start", pipeline, *(f"{key}={value}" for key, value in (defaults | settings).items()))

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        if jvm.cache_info().currsize:
            ask("pause", 0)
            ask("stop")

    def feed(self, first, end, pause_milliseconds=0):
        ask("pause", pause_milliseconds)
        ask("feed", first, end)

    def checkpoint(self):
        """Gives a file: URI, as Flink shows it to users."""
        return ask("checkpoint")

    def savepoint(self, form="CANONICAL"):
        return ask("savepoint", new_folder("savepoints").as_uri(), form)


def state(*arguments):
    """The objects that `blockfs state` prints."""
    output = run(os.environ["BLOCKFS"], "state", *arguments)
    return [json.loads(line) for line in output.split("\n")[:-1]]


def refusal(*arguments):
    done = subprocess.run([os.environ["BLOCKFS"], "state", *arguments], capture_output=True, text=True)
    assert done.returncode == 1, f"{arguments} gave {done.returncode}: {done.stderr}"
    return done.stderr


def account_of(number):
    account = number % 50
    if account < len(ODD_NAMES):
        return ODD_NAMES[account]
    return "a\0b" if account == 49 else f"user {account}"


def accounts_after(count):
    """Maps state, key, namespace and item to the value, once `count` numbers have been fed."""
    rows = {}
    for n in range(count):
        key, place = account_of(n), n // 50
        anything = [-n, n << 40, n + 0.5, n + 0.25, n, 7, "é", True, f"ü{n}"]
        rows["count", key, None, None] = place + 1
        rows["numbers", key, None, place] = n
        rows["last", key, None, n % 7] = f"#{n}" if n % 11 else None
        rows["anything", key, None, place] = anything[n % 9]
        rows["animal", key, None, None] = {"age": n} | SUBCLASSES[n % 3]
        rows["nulls", key, None, None] = [None, None, n]
        rows["_timer_state/event_user-timers", key, None, n % 100] = n % 100
        rows["spaced", key, "s" * (1 if n % 3 else 300), None] = n
    return rows


def by_place(entries):
    """A dump in the form that accounts_after() gives."""
    rows = {
        (e["state"], e["key"], e["namespace"], e["value" if e["kind"] == "TIMER" else "item"]): e["value"]
        for e in entries
    }
    assert len(rows) == len(entries), "an entry was given twice"
    return rows
