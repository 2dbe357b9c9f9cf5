"""Removes what `blockfs state list --unneeded` lists, as a user would."""

import json
import os
from pathlib import Path

from harness import run

DAY = 24 * 60 * 60


def age(files):
    """Stands in for two days of running."""
    for file in files:
        moment = file.stat().st_mtime - 2 * DAY
        os.utime(file, (moment, moment))


def remove_unneeded(job):
    """Returns the rows, each with its path."""
    rows = [json.loads(line) for line in
            run(os.environ["BLOCKFS"], "state", "list", "--unneeded", "--json", job).splitlines()]
    for row in rows:
        Path(row["path"]).unlink()
    return rows
