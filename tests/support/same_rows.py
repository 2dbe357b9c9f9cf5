"""Compares lines of JSON by their values, without rounding a number.

Usage: python3 same_rows.py SAMPLES PRINTED

For each block in SAMPLES/*/truth.json, the file PRINTED/SAMPLE/BLOCK must hold its rows.
"""

import json
import sys
from decimal import Decimal
from os.path import commonprefix
from pathlib import Path


def exact_number(text):
    """1.50 equals 1.5, but -0.0 differs from 0.0, and 1 from true."""
    sign, digits, exponent = Decimal(text).as_tuple()
    kept = "".join(map(str, digits)).rstrip("0")
    return ("number", sign, kept, exponent + len(digits) - len(kept) if kept else 0)


def exact_object(fields):
    """The order of fields counts, except in the JVM's classes, which have none."""
    return ("object", sorted(fields, key=lambda field: field[0]) if "@class" in dict(fields) else fields)


def refuse_constant(name):
    raise ValueError(f"{name} is not JSON")


def parse(text):
    return json.loads(text, parse_int=exact_number, parse_float=exact_number, parse_constant=refuse_constant,
                      object_pairs_hook=exact_object)


def difference(printed, expected, is_ordered):
    """Says how the text differs from the parsed rows, or gives None."""
    *lines, rest = printed.split("\n")
    if rest or len(lines) != len(expected):
        return f"{len(lines)} lines and {len(rest)} more characters, for {len(expected)} rows"
    found = [repr(parse(line)) for line in lines]
    wanted = list(map(repr, expected))
    if not is_ordered:
        found.sort()
        wanted.sort()
    for number, pair in enumerate(zip(found, wanted)):
        if pair[0] != pair[1]:
            start = max(0, len(commonprefix(pair)) - 100)
            return f"row {number} has {pair[0][start:start + 200]}, not {pair[1][start:start + 200]}"
    return None


def differences(samples, printed):
    for truth in sorted(samples.glob("*/truth.json")):
        for _, fields in parse(truth.read_text("utf-8")):
            entry = dict(fields)
            path = printed / truth.parent.name / entry["block"]
            if found := difference(path.read_bytes().decode(), entry["rows"], entry["ordered"]):
                yield f"{path}: {found}"


if __name__ == "__main__":
    sys.exit("\n".join(differences(*map(Path, sys.argv[1:]))) or 0)
