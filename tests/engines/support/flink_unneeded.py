"""Two jobs whose checkpoints share files."""

from pathlib import Path

from flink_app import Job

SETTINGS = {
    "parallelism.default": 1,
    "pipeline.max-parallelism": 8,
    "execution.checkpointing.data-inline-threshold": 0,
}


def checkpoint_of(job):
    return Path(job.checkpoint().removeprefix("file:"))


def claimed_job():
    """Gives the last checkpoint of a job that was fed 70 numbers, and that of one that claimed its state at 20.

    Seven checkpoints are enough for RocksDB to compact, so that the last has none of the first tables.
    """
    checkpoints = []
    with Job("accounts", SETTINGS | {"execution.checkpointing.num-retained": 20}) as job:
        for first in range(0, 70, 10):
            job.feed(first, first + 10)
            checkpoints.append(checkpoint_of(job))
    with Job("accounts", SETTINGS | {"execution.checkpointing.dir": job.checkpoints.as_uri(),
                                     "execution.state-recovery.path": checkpoints[1].as_uri(),
                                     "execution.state-recovery.claim-mode": "CLAIM"}) as later:
        return checkpoints[-1], checkpoint_of(later)
