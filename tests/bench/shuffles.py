"""Makes shuffles of any size in Spark's layout, from the rows of one that Spark wrote."""
import ctypes
import itertools
import os
import random
import struct
import subprocess
import zlib
from collections.abc import Iterable
from pathlib import Path

from timing import BUILD, ROOT, subdir_of

FIXTURE = ROOT / "tests/fixtures/spark-sql"
SCHEMA = (FIXTURE / "0.ddl.txt").read_text().strip()
REDUCERS = 8

# The framing of lz4-java's LZ4BlockOutputStream, with Spark's blocks of 32 KiB.
BLOCK_BYTES = 32 << 10
BLOCK_HEADER = struct.Struct("<8sBIII")
COMPRESSED, STORED = 0x25, 0x15
CHECKSUM_SEED, CHECKSUM_MASK = 0x9747B28C, 0xFFFFFFF

lz4 = ctypes.CDLL("liblz4.so.1")
xxhash = ctypes.CDLL("libxxhash.so.0")


def real_rows() -> list[bytes]:
    """Each has its length before it, as in a shuffle."""
    command = [BUILD / "blockfs", "cat", "--decode", FIXTURE / "blockmgr", "shuffle_0_2_0.data"]
    rest, rows = subprocess.check_output(command), []
    while rest:
        size = 4 + int.from_bytes(rest[:4], "big")
        rows.append(rest[:size])
        rest = rest[size:]
    return rows


def lz4_block(plain: bytes) -> bytes:
    packed = ctypes.create_string_buffer(len(plain))
    size = lz4.LZ4_compress_default(plain, packed, len(plain), len(plain) - 1)
    method, body = (COMPRESSED, packed.raw[:size]) if size else (STORED, plain)
    checksum = xxhash.XXH32(plain, ctypes.c_size_t(len(plain)), ctypes.c_uint32(CHECKSUM_SEED)) & CHECKSUM_MASK
    return BLOCK_HEADER.pack(b"LZ4Block", method, len(body), len(plain), checksum) + body


def lz4_stream(rows: Iterable[bytes]) -> bytes:
    plain = b"".join(rows)
    blocks = (lz4_block(plain[start:start + BLOCK_BYTES]) for start in range(0, len(plain), BLOCK_BYTES))
    return b"".join(blocks) + BLOCK_HEADER.pack(b"LZ4Block", STORED, 0, 0, 0)


def path_in(manager: Path, name: str) -> str:
    return f"{manager}/{subdir_of(name)}/{name}"


def write_map(manager: Path, number: int, segments: list[bytes]) -> None:
    offsets = itertools.accumulate(map(len, segments), initial=0)
    files = {"data": b"".join(segments),
             "checksum.ADLER32": struct.pack(f">{REDUCERS}Q", *map(zlib.adler32, segments)),
             "index": struct.pack(f">{REDUCERS + 1}Q", *offsets)}
    for suffix, contents in files.items():
        with open(path_in(manager, f"shuffle_0_{number}_0.{suffix}"), "wb") as file:
            file.write(contents)


def make_shuffle(manager: Path, maps: int, segment_bytes: int) -> None:
    """Writes shuffle 0. A segment is one stream, or several as after spills. No two maps are alike."""
    for subdir in range(64):
        os.makedirs(manager / f"{subdir:02x}")
    lots, rows = random.Random(0), real_rows()
    most_rows = min(segment_bytes // 40, 4000)
    streams = [lz4_stream(lots.choices(rows, k=lots.randint(most_rows // 2, most_rows))) for _ in range(200)]
    count = max(1, segment_bytes * len(streams) // sum(map(len, streams)))
    for number in range(maps):
        write_map(manager, number, [b"".join(lots.choices(streams, k=count)) for _ in range(REDUCERS)])
