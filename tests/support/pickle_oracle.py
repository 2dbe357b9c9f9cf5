"""Compares `blockfs rows` on seeded pickles with what Python says of the same values.

Usage: pickle_oracle.py SEED. It writes a block manager in the current folder.
"""

import array
import base64
import collections
import dataclasses
import datetime as dt
import decimal
import json
import math
import pathlib
import pickle
import random
import struct
import subprocess
import sys
import uuid

dice = random.Random(int(sys.argv[1]))
made = []  # to be used again, so that the memo has work


@dataclasses.dataclass
class Plain:
    first: object
    second: object


class Slotted:
    __slots__ = ("only",)

    def __init__(self, only):
        self.only = only


def some(make):
    return [make() for _ in range(dice.choice([0, 1, 2, 3, 5]))]


def integer():
    return dice.choice([1, -1]) * (1 << dice.choice([0, 8, 16, 31, 32, 63, 64, 2100])) + dice.randint(-2, 2)


def text():
    return "".join(some(lambda: dice.choice(["a", '"\\', "\0\n\x7f", "é世😀", "\udc80", "z" * 300])))


def moment():
    offset = dt.timedelta(seconds=dice.choice([0, 19800, -3600, -17]), microseconds=dice.choice([0, 0, 5]))
    since = dt.timedelta(dice.randrange(3652059), dice.randrange(86400), dice.choice([0, 120, 500000]))
    zone = dice.choice([None, dt.timezone(offset), dt.timezone(offset, "named")])
    return (dt.datetime.min + since).replace(tzinfo=zone, fold=dice.randrange(2))


SCALARS = [
    integer,
    text,
    moment,
    lambda: moment().date(),
    lambda: moment().timetz(),
    lambda: dice.choice([None, True, False, math.inf, -math.inf, 0.1, 1e23, 5e-324, -0.0, 1e7, 1e14]),
    lambda: struct.unpack("d", dice.randbytes(8))[0],
    lambda: round(dice.uniform(-1, 1) * 10 ** dice.randint(-4, 17), dice.randrange(18)),
    lambda: dice.randbytes(dice.choice([0, 1, 2, 3, 300])),
    lambda: decimal.Decimal(f"{dice.randint(-999, 999)}E{dice.randint(-12, 3)}"),
    lambda: decimal.Decimal(dice.choice(["NaN", "-Infinity"])),
    lambda: uuid.UUID(int=dice.getrandbits(dice.choice([1, 63, 64, 127, 128]))),
]


def scalar():
    return dice.choice(SCALARS)()


def value(depth):
    def inner():
        return value(depth - 1)

    def entries():
        key = dice.choice([scalar, lambda: text().replace("\udc80", "")])
        return some(lambda: (key(), inner()))

    if depth == 0:
        return dice.choice(made) if made and dice.random() < 0.1 else scalar()
    return dice.choice(
        [
            scalar,
            lambda: dice.choice([list, tuple, collections.deque])(some(inner)),
            lambda: dice.choice([set, frozenset])(some(integer)),
            lambda: dice.choice([dict, collections.OrderedDict])(entries()),
            lambda: collections.defaultdict(list, entries()),
            lambda: collections.Counter(some(integer)),
            lambda: bytearray(dice.randbytes(dice.randrange(4))),
            lambda: array.array(dice.choice("bHiQd"), some(lambda: dice.randrange(128))),
            lambda: Plain(inner(), inner()),
            lambda: Slotted(inner()),
        ]
    )()


def spelled(it):
    if isinstance(it, (float, decimal.Decimal)):
        if math.isfinite(it):
            return decimal.Decimal(str(it))
        return "NaN" if math.isnan(it) else "Infinity" if it > 0 else "-Infinity"
    if isinstance(it, (bytes, bytearray)):
        return base64.b64encode(it).decode()
    if isinstance(it, (dt.date, dt.time)):
        return it.isoformat()
    if isinstance(it, uuid.UUID):
        return str(it)
    if isinstance(it, dict):
        pairs = [[spelled(key), spelled(item)] for key, item in it.items()]
        return dict(pairs) if all(isinstance(key, str) for key in it) else pairs
    if isinstance(it, (list, tuple, set, frozenset, collections.deque, array.array)):
        return [spelled(item) for item in it]
    if isinstance(it, Plain):
        return {"@class": "__main__.Plain", **spelled(vars(it))}
    if isinstance(it, Slotted):
        return {"@class": "__main__.Slotted", "only": spelled(it.only)}
    return it


for _ in range(30):
    made.append(value(1))
values = [value(dice.randrange(4)) for _ in range(2500)]
pathlib.Path("blockmgr/00").mkdir(parents=True)
for protocol in range(2, 6):
    name = f"broadcast_{protocol}_python"
    pathlib.Path("blockmgr/00", name).write_bytes(pickle.dumps(values, protocol))
    line = subprocess.check_output(["blockfs", "rows", "blockmgr", name])
    shown = json.loads(line, parse_float=decimal.Decimal)
    assert len(shown) == len(values)
    for ours, theirs in zip(shown, spelled(values)):
        assert ours == theirs, f"protocol {protocol}: {ours!a} is not {theirs!a}"
print(len(values))
