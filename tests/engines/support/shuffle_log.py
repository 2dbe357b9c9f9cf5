"""What an application's event log says of its shuffles: who wrote each, and who read it."""

import json
from collections import defaultdict
from dataclasses import dataclass


@dataclass
class Reader:
    stage: int
    seconds: list[float]
    spilled_bytes: int


@dataclass
class Shuffle:
    id: int
    stage: int
    bytes: int
    readers: list[Reader]


def maps_by_shuffle(manager):
    """Gives one map's id for each shuffle. It is also the id of the task that wrote it."""
    names = (path.name.split("_") for path in manager.glob("??/shuffle_*.index"))
    return {int(name[1]): int(name[2]) for name in names}


class ShuffleLog:
    def __init__(self, path):
        self.stages, self.tasks, self.stage_of_task = {}, defaultdict(list), {}
        for line in path.read_text().split("\n")[:-1]:
            if line.startswith('{"Event":"SparkListenerJobStart"'):
                self.stages |= {stage["Stage ID"]: stage for stage in json.loads(line)["Stage Infos"]}
            elif line.startswith('{"Event":"SparkListenerTaskEnd"'):
                task = json.loads(line)
                self.tasks[task["Stage ID"]].append(task)
                self.stage_of_task[task["Task Info"]["Task ID"]] = task["Stage ID"]

    def last_rdd(self, stage):
        return max(rdd["RDD ID"] for rdd in self.stages[stage]["RDD Info"])

    def reader(self, stage):
        tasks = self.tasks[stage]
        seconds = [(task["Task Info"]["Finish Time"] - task["Task Info"]["Launch Time"]) / 1000 for task in tasks]
        return Reader(stage, sorted(seconds), sum(task["Task Metrics"]["Disk Bytes Spilled"] for task in tasks))

    def shuffle(self, number, map_id):
        """A later job lists the writing stage under a new number, but with the same RDDs."""
        writer = self.stage_of_task[map_id]
        aliases = {stage for stage in self.stages if self.last_rdd(stage) == self.last_rdd(writer)}
        children = [stage for stage in sorted(self.tasks) if aliases & set(self.stages[stage]["Parent IDs"])]
        written = [task["Task Metrics"]["Shuffle Write Metrics"] for task in self.tasks[writer]]
        size = sum(each["Shuffle Bytes Written"] for each in written)
        return Shuffle(number, writer, size, list(map(self.reader, children)))
