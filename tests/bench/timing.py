"""What the benchmarks share. They measure build/blockfs, or that in $BLOCKFS_BUILD."""
import contextlib
import json
import math
import os
import pathlib
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

ROOT = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("BLOCKFS_BUILD", ROOT / "build")).resolve()
ENGINES = pathlib.Path(os.environ.get("BLOCKFS_ENGINES", "~/.cache/blockfs/engines")).expanduser()
# Student's t for 95%, by degrees of freedom. One that is not listed takes the next lower.
STUDENT = {1: 12.71, 2: 4.30, 3: 3.18, 4: 2.78, 5: 2.57, 6: 2.45, 8: 2.31, 10: 2.23, 14: 2.14, 20: 2.09, 30: 2.04}


def report(part: str, figures: dict[str, object]) -> None:
    print(json.dumps({"part": part} | figures), flush=True)


def ratio(values: list[float], bases: list[float]) -> str:
    """The geometric mean of the rounds' own ratios, with its 95% confidence interval."""
    logs = [math.log(value / base) for value, base in zip(values, bases)]
    mean = statistics.mean(logs)
    if len(logs) < 2:
        return f"{math.exp(mean):.3f}"
    student = STUDENT[max(degrees for degrees in STUDENT if degrees < len(logs))]
    margin = student * statistics.stdev(logs) / math.sqrt(len(logs))
    return f"{math.exp(mean):.3f} ({math.exp(mean - margin):.3f}-{math.exp(mean + margin):.3f})"


def seconds(action: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def in_turn(names: list, turn: int) -> list:
    """Each takes each place equally often."""
    first = turn % len(names)
    return names[first:] + names[:first]


def blockfs(*arguments, prefix=()):
    """Returns the seconds and the peak resident MiB of a run that succeeds."""
    with tempfile.NamedTemporaryFile("r") as report:
        start = time.perf_counter()
        subprocess.run(["time", "-o", report.name, "-f", "%M", *prefix, BUILD / "blockfs", *arguments],
                       stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - start, int(report.read()) / 1024


def subdir_of(name: str) -> str:
    """Where Spark puts a file by default, from Java's String.hashCode."""
    code = 0
    for byte in name.encode():
        code = (code * 31 + byte) & 0xFFFFFFFF
    return f"{abs(code - (code >> 31 << 32)) % 64:02x}"


@contextlib.contextmanager
def busy_machine(is_wanted):
    """Runs two busy loops for each core in the clients' session, as a job's own threads would be."""
    count = 2 * len(os.sched_getaffinity(0)) if is_wanted else 0
    loops = [subprocess.Popen(["setpriv", "--pdeathsig", "KILL", "sh", "-c", "while :; do :; done"])
             for _ in range(count)]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def wants_busy():
    """Takes --busy out of the script's arguments."""
    is_given = "--busy" in sys.argv
    sys.argv[:] = [argument for argument in sys.argv if argument != "--busy"]
    return is_given


def isolate(engine=None):
    """Starts the script again in namespaces, which end its mounts and daemons with it."""
    if "BLOCKFS" in os.environ:
        sys.path.append(str(ROOT / "tests/engines/support"))
        return
    python = ENGINES / engine / "bin/python" if engine else pathlib.Path(sys.executable)
    if not python.exists():
        sys.exit(f"{python} is missing; tools/test --engines installs it")
    os.environ.update(BLOCKFS=str(BUILD / "blockfs"), PATH=f"{python.parent}:{os.environ['PATH']}",
                      JAVA_HOME=str(python.parents[1] / "lib/jvm"))
    os.execvp("unshare", ["unshare", "--net", "--uts", "--mount", "--pid", "--mount-proc", "--fork", "--kill-child",
                          "bash", "-c", 'hostname localhost && ip link set lo up && "$0" -B "$@"; exit $?',
                          python, *sys.argv])
