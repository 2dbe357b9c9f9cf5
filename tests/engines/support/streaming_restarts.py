"""Harms copies of a checkpoint, and asks Spark to restart from each."""

import shutil
import subprocess

from harness import new_folder
from pyspark.errors import PySparkException
from py4j.protocol import Py4JJavaError
from streaming_queries import add_events, run_batches, unload_stores, writer_of

COMPACT_INTERVAL = "spark.sql.streaming.fileSource.log.compactInterval"

# The last batch is 3, and the source's log has 2.compact.
HARMS = [
    "true",
    "rm metadata",
    "truncate -s 20 metadata",
    """echo '{"id":"abc"}' > metadata""",
    "rm offsets/1",
    "rm offsets/2",
    "rm offsets/3",
    "sed -i 3d offsets/2",
    "truncate -s -4 offsets/3",
    r"printf '\n\n' >> offsets/3",
    r"sed -i 's/$/\r/' offsets/3 commits/3",
    "sed -i '3s/.*/{}/' offsets/3",
    "sed -i s/lz4/zstd/ offsets/3",
    "truncate -s 0 commits/3",
    "truncate -s 2 commits/3",
    "rm commits/3 offsets/1 state/0/0/4.delta",
    "rm commits/[23]; truncate -s 0 commits/1",
    "rm -r commits",
    "rm -r commits state/0/0/3.delta",
    "rm -r sources",
    "rm sources/0/2.compact",
    "truncate -s 0 sources/0/1",
    "truncate -s -5 sources/0/3",
    "rm -r state/0/0/_metadata",
    "truncate -s 0 state/0/0/_metadata/schema",
    "mkdir -p state/0/_metadata; echo v1 > state/0/_metadata/metadata",
    "truncate -s -21 state/0/0/3.delta",
    "truncate -s -22 state/0/0/3.delta",
]


def restarts(app, events, checkpoint):
    query = None
    try:
        query = writer_of(app, "total", events, checkpoint).start()
        query.processAllAvailable()
        return True
    except (PySparkException, Py4JJavaError):
        return False
    finally:
        if query:
            query.stop()
        unload_stores(app)


def verdicts_of_spark(app):
    """Gives each harm, a copy with it that Spark has not touched, and whether Spark ran a further batch."""
    events, sound = new_folder("events"), new_folder("sound")
    app.spark.conf.set(COMPACT_INTERVAL, "3")
    run_batches(writer_of(app, "total", events, sound), range(4), events, sound).stop()
    unload_stores(app)
    add_events(events, 4)
    verdicts = []
    for harm in HARMS:
        harmed, tried = new_folder("harmed"), new_folder("tried")
        shutil.copytree(sound, harmed, ignore=shutil.ignore_patterns("*.crc"), dirs_exist_ok=True)
        subprocess.run(harm, shell=True, cwd=harmed, check=True)
        shutil.copytree(harmed, tried, dirs_exist_ok=True)
        verdicts.append((harm, harmed, restarts(app, events, tried) and (tried / "commits/4").exists()))
    app.spark.conf.unset(COMPACT_INTERVAL)
    return verdicts
