"""Has Spark leave files that it no longer needs, and restarts it without them."""

import os
import shutil

from harness import new_folder, run
from streaming_queries import IS_SPARK_4, ROCKSDB, STORE, run_batches, unload_stores, writer_of
from unneeded_files import remove_unneeded

# With no maintenance, Spark purges only its logs.
SETTINGS = ROCKSDB | {
    STORE + "checkpointFormatVersion": "2" if IS_SPARK_4 else "1",
    STORE + "maintenanceInterval": "1h",
    "spark.sql.streaming.minBatchesToRetain": "2",
    "spark.sql.streaming.asyncLogPurge.enabled": "false",
}


def total_after(app, events, checkpoint, batches):
    run_batches(writer_of(app, "total", events, checkpoint), batches, events, checkpoint).stop()
    unload_stores(app)
    assert (checkpoint / "commits/4").exists()
    run(os.environ["BLOCKFS"], "state", "check", checkpoint)
    return run(os.environ["BLOCKFS"], "state", "dump", checkpoint)


def forget(checkpoint, *names):
    for name in names:
        for file in checkpoint.glob(name):
            file.unlink()


def restarts_without_unneeded(app):
    """Gives what was removed, and the state after batch 4: at first, and on a restart from batch 3 and from 2."""
    for key, value in SETTINGS.items():
        app.spark.conf.set(key, value)
    events, checkpoint, oldest = new_folder("events"), new_folder("unneeded"), new_folder("oldest")
    total_after(app, events, checkpoint, range(5))
    forget(checkpoint, "commits/*4*")
    totals = [total_after(app, events, checkpoint, [])]
    removed = remove_unneeded(checkpoint)
    shutil.copytree(checkpoint, oldest, dirs_exist_ok=True)
    forget(checkpoint, "commits/*4*")
    forget(oldest, "commits/*[34]*", "offsets/*4*")
    totals += [total_after(app, events, folder, []) for folder in (checkpoint, oldest)]
    for key in SETTINGS:
        app.spark.conf.unset(key)
    return removed, totals
