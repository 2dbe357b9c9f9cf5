"""Seeded random DataFrames and Python values, and the JSON that such a value should become."""

import base64
import json
import math
import re
from datetime import date, datetime, timedelta
from decimal import Decimal

from pyspark.sql import Row
from sql_queries import TYPES

# What stands for `id` and `n` in TYPES. Each pattern leads Spark's cache to another encoding.
PATTERNS = [
    ("id", "xxhash64(id, {salt})"),
    ("id", "(id * 3 + {salt})"),
    ("id", "(id + id div 50 * 100000)"),
    ("(id div 40)", "xxhash64(id div 40, {salt})"),
    ("(id % 5)", "xxhash64(id % 5, {salt})"),
]
NULLS = ["{}", "{}", "if(hash(id, {salt}) % 3 = 0, null, {})", "if(id < 120, null, {})"]
NESTINGS = ["array({0}, null)", "map(concat('k', id), {0})", "named_struct('a', id, 'b c', {0})"]


def random_column(dice, kind):
    small, large = dice.choice(PATTERNS)
    salt = dice.randrange(1000)
    words = {"id": small, "n": large.format(salt=salt)}
    value = re.sub(r"\b(id|n)\b", lambda word: words[word[0]], TYPES[kind])
    while dice.random() < 0.2:
        value = dice.choice(NESTINGS).format(value)
    return dice.choice(NULLS).format(value, salt=salt)


def random_frame(spark, dice, kinds):
    """Has a column of each of those kinds, and a unique `id`, in any order."""
    columns = ["id", *(f"{random_column(dice, kind)} as `{kind} {i}`" for i, kind in enumerate(kinds))]
    dice.shuffle(columns)
    return spark.range(0, dice.randrange(150, 500), 1, 2).selectExpr(*columns)


def random_text(dice):
    return "".join(dice.choices('ab "\\\n\0é世😀', k=dice.choice([0, 1, 5, 20, 300])))


def random_scalar(dice):
    return dice.choice([
        lambda: dice.choice([None, True, False, -0.0, math.nan, math.inf, -math.inf, 5e-324]),
        lambda: dice.getrandbits(dice.choice([7, 16, 31, 32, 63, 64, 200])) * dice.choice([1, -1]),
        lambda: dice.uniform(-1, 1) * 10.0 ** dice.randrange(-30, 30),
        lambda: Decimal(f"{dice.randrange(-10**30, 10**30)}e{dice.randrange(-40, 5)}"),
        lambda: random_text(dice),
        lambda: dice.choice([bytes, bytearray])(dice.randbytes(dice.choice([0, 1, 2, 3, 300]))),
        lambda: date.fromordinal(dice.randint(1, date.max.toordinal())),
        lambda: datetime(1900, 1, 1) + timedelta(0, dice.getrandbits(33), dice.choice([0, 120, 500000])),
    ])()


def random_value(dice, depth=3):
    if depth == 0 or dice.random() < 0.3:
        return random_scalar(dice)
    items = [random_value(dice, depth - 1) for _ in range(dice.randrange(6))]
    return dice.choice([
        lambda: items,
        lambda: tuple(items),
        lambda: [items, items],
        lambda: dice.choice([set, frozenset])(range(len(items))),
        lambda: {random_text(dice): item for item in items},
        lambda: dict(enumerate(items)),
        lambda: Row(first=random_scalar(dice), rest=items),
    ])()


def spell(value):
    if isinstance(value, Row):
        return spell(value.asDict())
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return "{" + ",".join(f"{spell(key)}:{spell(item)}" for key, item in value.items()) + "}"
    if isinstance(value, dict):
        return spell(list(value.items()))
    if isinstance(value, list | tuple | set | frozenset):
        return "[" + ",".join(map(spell, value)) + "]"
    if isinstance(value, bytes | bytearray):
        return spell(base64.b64encode(value).decode())
    if isinstance(value, date):
        return spell(value.isoformat())
    if isinstance(value, float) and not math.isfinite(value):
        return spell(json.dumps(value))
    return str(value) if isinstance(value, Decimal) else json.dumps(value)
