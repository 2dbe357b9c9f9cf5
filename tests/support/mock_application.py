"""A running Spark application, as a client on the network sees it. It listens only on loopback.

    python3 mock_application.py LOG

It prints the URL of its UI. Then it takes an order from each line of its input, answers each with
"ok", and ends with the input. The orders are the methods of the class Orders. Their words are
split as by a shell, and NAME=VALUE is a keyword argument.

Each request adds a line to LOG before it is answered. WHO is "driver", "1" or "2":

    ui /api/v1/applications/app-1/stages    a request to the UI, with its query
    rpc statuses 3                          for the maps of shuffle 3
    rpc locate rdd_1_0                      for the places of one block
    rpc broadcasts 0 2000                   for those of so many first pieces
    WHO open rdd_1_0                        OpenBlocks, with all its names
    WHO fetch shuffle_0_7 0,1,3             FetchShuffleBlocks; a batch is written as 0-4
    ERROR ...                               whatever real Spark would log as an error
"""

import base64
import fnmatch
import hashlib
import http.server
import itertools
import json
import math
import re
import shlex
import socket
import socketserver
import struct
import sys
import threading
import urllib.parse
from dataclasses import dataclass
from pathlib import Path

HOST = "127.0.0.1"
APP = "app-1"
APPLICATIONS = "/api/v1/applications"
STORAGE = "org.apache.spark.storage."
GET_CHUNK, CHUNK, CHUNK_FAILURE, REQUEST, RESPONSE, FAILURE = range(6)
OPEN_BLOCKS, STREAM_HANDLE, FETCH_SHUFFLE_BLOCKS, SASL = 0, 3, 9, 0xEA
DESERIALIZED, OFF_HEAP, MEMORY, DISK = 1, 2, 4, 8
OBJECTS_PER_BYTE = 3  # how much larger Spark's estimate of objects is than their bytes
MOST_EXACT_REDUCERS = 2000


# ---- What the application holds ----


@dataclass
class Block:
    """A cached partition, or a broadcast's piece."""

    content: bytes
    executors: list
    level: int  # that the job asked for
    is_in_memory: bool

    def present_level(self):
        return self.level & ~DISK if self.is_in_memory else DISK

    def sizes(self):
        """Of one copy, in memory and on disk."""
        if not self.is_in_memory:
            return 0, len(self.content)
        return len(self.content) * (OBJECTS_PER_BYTE if self.level & DESERIALIZED else 1), 0


@dataclass
class Map:
    data: bytes
    offsets: tuple
    executor: str

    def segment_sizes(self):
        return [end - start for start, end in zip(self.offsets, self.offsets[1:])]


class Application:
    def __init__(self, log):
        self.log = open(log, "ab", buffering=0)
        self.servers = {}
        self.blocks = {}  # by name
        self.rdd_names = {}
        self.shuffles = {}  # id -> map's id -> Map
        self.stages = {}  # id -> the maps that it wrote; they outlast the shuffle
        self.properties = {}
        self.replies = {}  # path -> bytes
        self.rendered = {}  # the same, of the replies that were made since the last order
        self.faults = []
        self.healed = threading.Event()
        self.kind = "application"
        self.prefix = ""
        self.redirects = {}
        self.login = None
        self.secret = None
        self.free_memory = 1 << 30

    def port(self, who):
        return self.servers[who].server_address[1]

    def note(self, line):
        self.log.write(line.encode() + b"\n")

    def receive(self, line):
        """Logs a request, and gives the fault that it is to meet, if any."""
        healed = self.healed
        fault = next((f for glob, f in self.faults if fnmatch.fnmatchcase(line, glob)), None)
        self.note(line)
        if fault == "hang":
            healed.wait()
        return None if fault == "hang" else fault


def level_of(name):
    flags = MEMORY * ("MEMORY" in name) | DISK * ("DISK" in name)
    if name == "OFF_HEAP":
        return MEMORY | DISK | OFF_HEAP
    return flags | DESERIALIZED * (flags & MEMORY > 0 and "_SER" not in name)


def in_turn(number):
    return str(1 + number % 2)


def numbers_in(name):
    return [int(digits) for digits in re.findall(r"\d+", name)]


class Orders:
    def __init__(self, app):
        self.app = app

    def blocks(
        self, folder, only="*", on=None, level="DISK_ONLY", held=None, name=None, stage=None
    ):
        """Adds the shuffles, partitions and pieces below a folder whose names match `only`.

        `on` names the executors, as in "1,2". Without it, even partitions and maps are on 1, odd
        ones on 2, and pieces on the driver. held=disk makes partitions evicted. `name` is that of
        their RDD: one that starts with "In-memory table " is a DataFrame's. A shuffle is written
        by `stage`, or else by the stage with twice its id.
        """
        for path in sorted(Path(folder).rglob(only), key=lambda path: numbers_in(path.name)):
            numbers = numbers_in(path.name)
            if re.fullmatch(r"shuffle_\d+_\d+_0\.data", path.name):
                index = next(Path(folder).rglob(path.stem + ".index")).read_bytes()
                offsets = struct.unpack(f">{len(index) // 8}q", index)
                output = Map(path.read_bytes(), offsets, on or in_turn(numbers[1]))
                self._add_map(numbers[0], numbers[1], output, stage)
            elif re.fullmatch(r"rdd_\d+_\d+", path.name):
                self._add_partition(*numbers, path.read_bytes(), on, level, held, name)
            elif re.fullmatch(r"broadcast_\d+_piece\d+", path.name):
                executors = (on or "driver").split(",")
                piece = Block(path.read_bytes(), executors, MEMORY | DISK, True)
                self.app.blocks[path.name] = piece

    def partitions(self, rdd, count, size=100, on=None, level="DISK_ONLY", held=None, name=None):
        """Makes up an RDD, whose partitions consist of the letter p."""
        content = b"p" * int(size)
        for part in range(int(count)):
            self._add_partition(int(rdd), part, content, on, level, held, name)

    def shuffles(self, ids, maps=2, reducers=3, size=10):
        """Makes up shuffles, such as "0-4,7". Reducer 0 gets `size` times a, the next b, ..."""
        maps, reducers, size = int(maps), int(reducers), int(size)
        data = b"".join(bytes([ord("a") + r % 26]) * size for r in range(reducers))
        offsets = tuple(r * size for r in range(reducers + 1))
        for shuffle in self._ids(ids):
            for task in range(shuffle * maps, (shuffle + 1) * maps):
                self._add_map(shuffle, task, Map(data, offsets, in_turn(task)), None)

    def map(self, shuffle, task, reducers):
        """Makes up one empty map, for a task of a recorded reply."""
        self._add_map(int(shuffle), int(task), Map(b"", (0,) * (int(reducers) + 1), "1"), None)

    def drop(self, glob):
        """Removes partitions and pieces."""
        self.app.blocks = {
            name: block
            for name, block in self.app.blocks.items()
            if not fnmatch.fnmatchcase(name, glob)
        }

    def clean(self, ids):
        """Removes shuffles, as the driver's cleaner does. Their stages stay in the UI."""
        for shuffle in self._ids(ids):
            del self.app.shuffles[shuffle]

    def retain(self, count):
        """Makes the UI forget all but so many of the newest stages that wrote a shuffle."""
        self.app.stages = dict(sorted(self.app.stages.items())[-int(count) :])

    def reply(self, path, file):
        """Answers a path below the application's, such as "sql", with a file, for any query."""
        self.app.replies[path] = Path(file).read_bytes()

    def set(self, name, value):
        """Sets one of Spark's properties."""
        self.app.properties[name] = value

    def secret(self, secret):
        """Turns on spark.authenticate."""
        self.app.secret = secret
        self.set("spark.authenticate", "true")

    def memory(self, free):
        """Sets how many bytes of each executor's storage memory are free."""
        self.app.free_memory = int(free)

    def fault(self, kind, glob):
        """From now on, a request whose line in the log matches the glob meets a fault:

        refuse    a failure with a stack trace, or HTTP 500
        miss      the block has just gone, or HTTP 404
        hang      no answer until "heal"
        cut       half of the block or the reply, and the connection is closed
        nonsense  an answer in another protocol
        huge      an answer that announces a terabyte
        """
        assert kind in ("refuse", "miss", "hang", "cut", "nonsense", "huge"), kind
        self.app.faults.append((glob, kind))

    def heal(self):
        """Ends all faults, and answers what hangs."""
        self.app.faults = []
        healed, self.app.healed = self.app.healed, threading.Event()
        healed.set()

    def stop(self, *ports):
        """Closes ports and their connections: "ui", "rpc", "driver", "1" or "2"."""
        for who in ports:
            self.app.servers[who].stop()

    def prefix(self, path):
        """Moves the UI below a path, as a reverse proxy does."""
        self.app.prefix = path

    def redirect(self, path, target, rest="kept"):
        """Redirects all that starts with a path. With rest=lost, only the path itself is a link."""
        self.app.redirects[path] = (target, rest == "kept")

    def login(self, user_and_password):
        """Makes the UI ask for HTTP's basic authentication, as "USER:PASSWORD"."""
        self.app.login = "Basic " + base64.b64encode(user_and_password.encode()).decode()

    def become(self, kind):
        """Makes the UI that of a "history" server, or of a standalone "master"."""
        self.app.kind = kind

    @staticmethod
    def _ids(ranges):
        for bounds in map(numbers_in, ranges.split(",")):
            yield from range(bounds[0], bounds[-1] + 1)

    def _add_map(self, shuffle, task, output, stage):
        self.app.shuffles.setdefault(shuffle, {})[task] = output
        self.app.stages.setdefault(int(stage or 2 * shuffle), {})[task] = output

    def _add_partition(self, rdd, part, content, on, level, held, name):
        flags = level_of(level)
        executors = (on or in_turn(part)).split(",")
        is_in_memory = flags & MEMORY > 0 and held != "disk"
        self.app.blocks[f"rdd_{rdd}_{part}"] = Block(content, executors, flags, is_in_memory)
        self.app.rdd_names[rdd] = name or "MapPartitionsRDD"


# ---- The REST API ----


def level_words(flags, copies):
    memory = "Memory (off heap) " if flags & OFF_HEAP else "Memory "
    form = "Deserialized" if flags & DESERIALIZED else "Serialized"
    places = "Disk " * bool(flags & DISK) + memory * bool(flags & MEMORY)
    return f"{places}{form} {copies}x Replicated"


def partitions_of(app, rdd):
    return {name: b for name, b in list(app.blocks.items()) if name.startswith(f"rdd_{rdd}_")}


def describe_rdd(app, rdd, partitions):
    block = next(iter(partitions.values()))
    return {
        "id": rdd,
        "name": app.rdd_names[rdd],
        "numPartitions": len(partitions),
        "numCachedPartitions": len(partitions),
        "storageLevel": level_words(block.level, len(block.executors)),
    }


def describe_partition(name, block):
    memory, disk = (size * len(block.executors) for size in block.sizes())
    return {
        "blockName": name,
        "storageLevel": level_words(block.present_level(), len(block.executors)),
        "memoryUsed": memory,
        "diskUsed": disk,
        "executors": block.executors,
    }


def describe_stage(stage, tasks, written):
    return {
        "status": "COMPLETE",
        "stageId": stage,
        "attemptId": 0,
        "numTasks": tasks,
        "numCompleteTasks": tasks,
        "shuffleWriteBytes": written,
        "shuffleWriteRecords": written,
        "name": f"count at job.py:{stage + 1}",
    }


def describe_stages(app):
    """The stage after each one that wrote a shuffle has read it."""
    stages = {}
    for stage, maps in app.stages.items():
        reducers = len(next(iter(maps.values())).offsets) - 1
        stages.setdefault(stage + 1, describe_stage(stage + 1, reducers, 0))
        stages[stage] = describe_stage(stage, len(maps), sum(len(m.data) for m in maps.values()))
    return [stages[stage] for stage in sorted(stages, reverse=True)]


def describe_task(task, output):
    metrics = {"shuffleWriteMetrics": {"bytesWritten": len(output.data)}}
    return {"taskId": task, "executorId": output.executor, "taskMetrics": metrics}


def describe_executor(app, who):
    memory = {"totalOnHeapStorageMemory": app.free_memory, "usedOnHeapStorageMemory": 0}
    cores = 0 if who == "driver" else 4
    address = f"{HOST}:{app.port(who)}"
    return {"id": who, "hostPort": address, "memoryMetrics": memory, "totalCores": cores}


def resource(app, path, query):
    """What lies at a path below the application's, or None."""
    number = next(iter(numbers_in(path)), None)
    if path == "environment":
        properties = {"spark.driver.host": HOST, "spark.driver.port": str(app.port("rpc"))}
        return {
            "runtime": {"scalaVersion": "version 2.13.17"},
            "sparkProperties": sorted((properties | app.properties).items()),
        }
    if path == "executors":
        return [describe_executor(app, who) for who in ("driver", "1", "2")]
    if path == "jobs":
        return [{"jobId": s, "stageIds": [s, s + 1]} for s in sorted(app.stages, reverse=True)]
    if path == "stages":
        return describe_stages(app)
    if path == "sql":
        return []
    if re.fullmatch(r"stages/\d+/0/taskList", path) and number in app.stages:
        first, length = int(query.get("offset", 0)), int(query.get("length", 20))
        tasks = itertools.islice(app.stages[number].items(), first, first + length)
        return [describe_task(*task) for task in tasks]
    if path == "storage/rdd":
        cached = {rdd: partitions_of(app, rdd) for rdd in app.rdd_names}
        return [describe_rdd(app, rdd, parts) for rdd, parts in cached.items() if parts]
    if re.fullmatch(r"storage/rdd/\d+", path) and (parts := partitions_of(app, number)):
        listed = [describe_partition(*part) for part in parts.items()]
        return describe_rdd(app, number, parts) | {"partitions": listed}
    return None


def to_json(value):
    return json.dumps(value, separators=(",", " : ")).encode()


class Ui(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    PAGE = b"<!DOCTYPE html><html><body>Spark</body></html>"

    def log_message(self, *_):
        pass

    def do_GET(self):
        fault = self.server.app.receive(f"ui {self.path}")
        status, body, headers = self.route(self.server.app)
        if fault in ("refuse", "miss"):
            status, body = 500 if fault == "refuse" else 404, self.PAGE
        body = self.PAGE if fault == "nonsense" else body
        self.send_response(status)
        self.send_header("Content-Length", 1 << 40 if fault == "huge" else len(body))
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)
        self.close_connection |= fault in ("cut", "huge")

    def route(self, app):
        path, _, query = self.path.partition("?")
        if app.login and self.headers["Authorization"] != app.login:
            return 401, self.PAGE, {"WWW-Authenticate": 'Basic realm="spark"'}
        for start, (target, keeps_rest) in app.redirects.items():
            if path.startswith(start) if keeps_rest else path == start:
                return 302, b"", {"Location": target + self.path[len(start) :] * keeps_rest}
        if not (path + "/").startswith(app.prefix + "/"):
            return 404, self.PAGE, {}
        path = path[len(app.prefix) :]
        if app.kind == "master" or re.fullmatch(r"/(jobs|stages|storage|SQL|history)/.*", path):
            return 200, self.PAGE, {}
        if not path.startswith("/api/"):  # Spark sends whatever it does not know to its first page.
            return 302, b"", {"Location": app.prefix + "/jobs/"}
        body = app.rendered.get(self.path) or self.render(app, path, query)
        return (404, b"unknown", {}) if body is None else (200, body, {})

    def render(self, app, path, query):
        if path == APPLICATIONS:
            attempt = {"completed": app.kind == "history", "appSparkVersion": "4.1.2"}
            return to_json([{"id": APP, "name": "mock", "attempts": [attempt]}])
        path = path.removeprefix(f"{APPLICATIONS}/{APP}/")
        if path in app.replies:
            return app.replies[path]
        rendered = app.rendered
        value = resource(app, path, dict(urllib.parse.parse_qsl(query)))
        return None if value is None else rendered.setdefault(self.path, to_json(value))


# ---- Java's serialization, of the driver's replies ----


def utf(text):
    return struct.pack(">H", len(text)) + text.encode()


class JavaStream:
    """Each method appends one value. A function stands for a value that lies within another."""

    SERIALIZABLE, EXTERNALIZABLE = 0x02, 0x0C

    def __init__(self):
        self.bytes = bytearray(b"\xac\xed\x00\x05")
        self.handles = itertools.count(0x7E0000)
        self.classes = {}

    def begin(self, tag, name, flags=SERIALIZABLE, fields=()):
        self.bytes += tag
        if name in self.classes:
            self.bytes += b"q" + struct.pack(">i", self.classes[name])
        else:
            self.classes[name] = next(self.handles)
            self.bytes += b"r" + utf(name) + struct.pack(">qBH", 1, flags, len(fields))
            for field, value in fields:
                if isinstance(value, int):
                    self.bytes += b"J" + utf(field)
                else:
                    self.bytes += b"L" + utf(field) + b"t" + utf("Ljava/lang/Object;")
                    next(self.handles)
            self.bytes += b"xp"
        next(self.handles)

    def object(self, name, **fields):
        self.begin(b"s", name, fields=fields.items())
        for value in fields.values():
            if isinstance(value, int):
                self.bytes += struct.pack(">q", value)
            else:
                value()

    def external(self, name, data):
        self.begin(b"s", name, self.EXTERNALIZABLE)
        for at in range(0, len(data), 1024):
            part = data[at : at + 1024]
            self.bytes += b"z" + struct.pack(">i", len(part)) + part
        self.bytes += b"x"

    def array(self, items, write):
        self.begin(b"u", "[Ljava.lang.Object;")
        self.bytes += struct.pack(">i", len(items))
        for item in items:
            write(item)

    def sequence(self, items, write):
        name = "scala.collection.immutable.ArraySeq$ofRef"
        self.object(name, unsafeArray=lambda: self.array(items, write))

    def byte_array(self, data):
        self.begin(b"u", "[B")
        self.bytes += struct.pack(">i", len(data)) + data


def location(app, who):
    return utf(who) + utf(HOST) + struct.pack(">i?", app.port(who), False)


def write_locations(out, app, block):
    out.sequence(
        block.executors if block else [],
        lambda who: out.external(STORAGE + "BlockManagerId", location(app, who)),
    )


def write_block_status(out, app, block):
    memory, disk = block.sizes()
    level = bytes([block.present_level(), len(block.executors)])
    out.object(
        STORAGE + "BlockManagerMessages$BlockLocationsAndStatus",
        locations=lambda: write_locations(out, app, block),
        status=lambda: out.object(
            STORAGE + "BlockStatus",
            diskSize=disk,
            memSize=memory,
            storageLevel=lambda: out.external(STORAGE + "StorageLevel", level),
        ),
    )


def size_code(size):
    return size if size <= 1 else min(255, math.ceil(math.log(size, 1.1)))


def bitmap(values):
    """Roaring's portable form, for values below 65,536, with a run for each."""
    if not values:
        return struct.pack("<II", 12346, 0)
    head = struct.pack("<IBHHH", 12347, 1, 0, len(values) - 1, len(values))
    return head + b"".join(struct.pack("<HH", value, 0) for value in values)


def write_map_status(out, app, task, output):
    sizes = output.segment_sizes()
    if len(sizes) <= MOST_EXACT_REDUCERS:
        name, data = "Compressed", struct.pack(">i", len(sizes)) + bytes(map(size_code, sizes))
    else:
        empty = [reducer for reducer, size in enumerate(sizes) if size == 0]
        average = sum(sizes) // max(1, len(sizes) - len(empty))
        name, data = "HighlyCompressed", bitmap(empty) + struct.pack(">qi", average, 0)
    data = location(app, output.executor) + data + struct.pack(">qq", task, 0)
    out.external(f"org.apache.spark.scheduler.{name}MapStatus", data)


def stored_zstd(data):
    """A zstd frame of blocks that are not compressed."""
    frame = bytearray(b"\x28\xb5\x2f\xfd\x00\x38")
    for at in range(0, len(data), 1 << 16):
        part = data[at : at + (1 << 16)]
        frame += (len(part) << 3 | (at + len(part) == len(data))).to_bytes(3, "little") + part
    return frame


def write_statuses(out, app, maps):
    statuses = JavaStream()
    statuses.array(list(maps.items()), lambda item: write_map_status(statuses, app, *item))
    out.byte_array(b"\0" + stored_zstd(statuses.bytes))


# ---- The transport protocol ----


class Fields:
    def __init__(self, data):
        self.data, self.at = data, 0

    def take(self, layout):
        values = struct.unpack_from(">" + layout, self.data, self.at)
        self.at += struct.calcsize(">" + layout)
        return values[0]

    def text(self, length="i"):
        return self.take(f"{self.take(length)}s").decode()

    def list(self, take):
        return [take() for _ in range(self.take("i"))]

    def skip_past(self, mark):
        self.at = self.data.index(mark, self.at) + len(mark)


class Refusal(Exception):
    """Its text goes to the client as a stack trace."""


def sasl_proof(secret, nonce, own_nonce, method):
    def md5(text):
        return hashlib.md5(text, usedforsecurity=False)

    password = base64.encodebytes(secret.encode()).rstrip()
    key = md5(base64.b64encode(b"sparkSaslUser") + b":default:" + password).digest()
    first = md5(b":".join([key, nonce, own_nonce])).hexdigest().encode()
    second = md5(method + b":null/default").hexdigest().encode()
    whole = b":".join([first, nonce, b"00000001", own_nonce, b"auth", second])
    return md5(whole).hexdigest().encode()


class Transport(socketserver.StreamRequestHandler):
    """One connection. A subclass has answer(), which gives a response's body, or None for none."""

    disable_nagle_algorithm = True
    NONCE = b"bW9jaw"

    def handle(self):
        self.app, self.who = self.server.app, self.server.who
        self.is_trusted = self.app.secret is None
        self.streams = {}
        self.fault = None
        while len(head := self.rfile.read(21)) == 21:
            length, kind, first, second = struct.unpack(">qBqi", head)
            body = self.rfile.read(length - len(head))
            if kind == GET_CHUNK:
                self.send(CHUNK, first, second, self.streams[first][second])
            else:
                self.respond(first, Fields(body))

    def respond(self, request, fields):
        self.fault = None
        try:
            body = self.answer(fields) if self.is_trusted else self.authenticate(fields)
        except Refusal as refusal:
            self.app.note(f"ERROR {self.who} {refusal}")
            trace = f"{refusal}\n\tat org.apache.spark.network.server.TransportRequestHandler\n"
            self.send(FAILURE, request, len(trace), trace.encode())
        else:
            if body is not None:
                self.send(RESPONSE, request, len(body), body)

    def receive(self, line):
        self.fault = self.app.receive(f"{self.who} {line}")
        if self.fault == "refuse":
            raise Refusal("java.io.NotSerializableException: Thing")

    def send(self, kind, first, second, body):
        """A block manager's fault is in its chunks, and the driver's in its response."""
        fault = self.fault if kind == CHUNK or self.who == "rpc" else None
        length = 1 << 40 if fault == "huge" else 21 + len(body)
        head = struct.pack(">qBqi", length, kind, first, second)
        self.wfile.write(b"HTTP/1.1 400 Bad Request\r\n\r\n" if fault == "nonsense" else head)
        self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)
        if fault in ("cut", "huge"):
            raise ConnectionAbortedError

    def authenticate(self, fields):
        if fields.take("B") != SASL:
            raise Refusal("java.lang.IllegalStateException: Expected SaslMessage")
        fields.text()
        if not (token := fields.text().encode()):
            return b'realm="default",nonce="%s",qop="auth",algorithm=md5-sess' % self.NONCE
        known = self.app.secret, self.NONCE, re.search(rb'cnonce="(.*?)"', token)[1]
        if b"response=" + sasl_proof(*known, b"AUTHENTICATE") not in token:
            raise Refusal("javax.security.sasl.SaslException: DIGEST-MD5: Mismatched response.")
        self.is_trusted = True
        return b"rspauth=" + sasl_proof(*known, b"")


class Driver(Transport):
    END_OF_CLASS = b"xp"

    def answer(self, fields):
        out = JavaStream()
        if b"GetMapOutputStatuses" in fields.data:
            shuffle = int.from_bytes(fields.data[-4:], "big", signed=True)
            self.receive(f"statuses {shuffle}")
            if shuffle not in self.app.shuffles or self.fault == "miss":
                return self.app.note(f"ERROR rpc no shuffle {shuffle}")
            write_statuses(out, self.app, self.app.shuffles[shuffle])
        elif b"GetLocationsMultipleBlockIds" in fields.data:
            ids = re.findall(rb"(.{8})t\x00\x06piece0", fields.data, re.DOTALL)
            ids = [int.from_bytes(broadcast, "big") for broadcast in ids]
            self.receive(f"broadcasts {ids[0]} {len(ids)}")
            pieces = [self.app.blocks.get(f"broadcast_{broadcast}_piece0") for broadcast in ids]
            out.sequence(pieces, lambda piece: write_locations(out, self.app, piece))
        else:
            self.receive(f"locate {(name := self.block_name(fields))}")
            if (block := self.app.blocks.get(name)) and self.fault != "miss":
                out.object("scala.Some", value=lambda: write_block_status(out, self.app, block))
            else:
                out.object("scala.None$")
        return out.bytes

    def block_name(self, fields):
        if b"RDDBlockId" in fields.data:
            fields.skip_past(b"splitIndex" + self.END_OF_CLASS)
            return f"rdd_{fields.take('i')}_{fields.take('i')}"
        fields.skip_past(b"BroadcastBlockId")
        fields.skip_past(self.END_OF_CLASS)
        return f"broadcast_{fields.take('qx')}_{fields.text('H')}"


class BlockManager(Transport):
    def answer(self, fields):
        take = {OPEN_BLOCKS: self.open_blocks, FETCH_SHUFFLE_BLOCKS: self.fetch_shuffle_blocks}
        kind, _, _ = fields.take("B"), fields.text(), fields.text()
        chunks = take[kind](fields)
        stream = max(self.streams, default=0) + 1
        self.streams = {stream: chunks}
        return struct.pack(">Bqi", STREAM_HANDLE, stream, len(chunks))

    def open_blocks(self, fields):
        names = fields.list(fields.text)
        self.receive("open " + " ".join(names))
        blocks = [self.app.blocks.get(name) for name in names]
        if self.fault == "miss" or not all(b and self.who in b.executors for b in blocks):
            raise Refusal(f"{STORAGE}BlockNotFoundException: Block {names[-1]} not found")
        return [block.content for block in blocks]

    def fetch_shuffle_blocks(self, fields):
        shuffle = fields.take("i")
        tasks = fields.list(lambda: fields.take("q"))
        wishes = fields.list(lambda: fields.list(lambda: fields.take("i")))
        is_batch = fields.take("?")
        return [
            chunk
            for task, reducers in zip(tasks, wishes)
            for chunk in self.segments(shuffle, task, reducers, is_batch)
        ]

    def segments(self, shuffle, task, reducers, is_batch):
        name = f"shuffle_{shuffle}_{task}"
        self.receive(f"fetch {name} " + ("-" if is_batch else ",").join(map(str, reducers)))
        output = self.app.shuffles.get(shuffle, {}).get(task)
        if self.fault == "miss" or not output or output.executor != self.who:
            raise Refusal(f"java.nio.file.NoSuchFileException: {name}_0.index")
        ranges = [reducers] if is_batch else [(reducer, reducer + 1) for reducer in reducers]
        if any(end >= len(output.offsets) for _, end in ranges):
            raise Refusal("java.io.EOFException")
        return [output.data[output.offsets[first] : output.offsets[end]] for first, end in ranges]


# ---- Running ----


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, app, who, handler):
        super().__init__((HOST, 0), handler)
        self.app, self.who, self.connections = app, who, set()
        threading.Thread(target=self.accept_all, daemon=True).start()

    def accept_all(self):
        while True:
            try:
                connection, address = self.get_request()
            except OSError:
                return
            self.connections.add(connection)
            self.process_request(connection, address)

    def shutdown_request(self, request):
        self.connections.discard(request)
        super().shutdown_request(request)

    def handle_error(self, request, address):
        if not isinstance(sys.exc_info()[1], ConnectionError):
            super().handle_error(request, address)

    def stop(self):
        """The port stays bound, so that no other test's server can take it and get its requests."""
        for connection in [self.socket, *self.connections]:
            try:
                connection.shutdown(socket.SHUT_RDWR)
            except OSError:  # The client has just closed it.
                pass

    def server_bind(self):
        """Linux frees a port when its listener is shut down, unless it was asked for by number."""
        with socket.socket() as finder:
            finder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
            finder.bind(self.server_address)
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
            self.server_address = finder.getsockname()
            self.socket.bind(self.server_address)


def main():
    app = Application(sys.argv[1])
    handlers = {"ui": Ui, "rpc": Driver} | dict.fromkeys(("driver", "1", "2"), BlockManager)
    app.servers = {who: Server(app, who, handler) for who, handler in handlers.items()}
    print(f"http://{HOST}:{app.port('ui')}", flush=True)
    for line in sys.stdin:
        order, *words = shlex.split(line)
        named = [word for word in words if re.match(r"[a-z]+=", word)]
        getattr(Orders(app), order)(
            *(word for word in words if word not in named),
            **dict(word.split("=", 1) for word in named),
        )
        app.rendered = {}
        print("ok", flush=True)


if __name__ == "__main__":
    main()
