"""A real S3 server on loopback, behind a proxy that logs each request and can spoil it.

Use it only in a network namespace with loopback alone, so that no default of a client reaches another host.
"""

import asyncio
import contextlib
import hashlib
import hmac
import http.client
import os
import subprocess
import threading
import time
import urllib.parse
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness import wait_until

USER = "blockfs-test-user"
SECRET = "blockfs-test-secret-7Qx2"
REGION = "eu-north-1"
SERVER_PORT = 9000

# What a rule of the proxy may answer, in place of None, which lets the request through.
THROTTLE = "throttle"  # Amazon's answer to too many requests
CUT = "cut"  # the connection ends in the middle of the reply
HANG = "hang"  # no reply ever comes


@dataclass(frozen=True)
class Request:
    method: str
    path: str  # BUCKET/KEY, without escapes
    query: str

    @property
    def is_listing(self) -> bool:
        return "/" not in self.path.rstrip("/")

    @property
    def is_fetch(self) -> bool:
        return self.method == "GET" and not self.is_listing


def refusal(status: str, code: str, message: str, request: Request) -> bytes:
    body = f'<?xml version="1.0" encoding="UTF-8"?>\n<Error><Code>{code}</Code><Message>{message}</Message></Error>'
    head = f"HTTP/1.1 {status}\r\nContent-Type: application/xml\r\nContent-Length: {len(body)}\r\n\r\n"
    return (head if request.method == "HEAD" else head + body).encode()


class Replies(asyncio.Protocol):
    """Passes the server's bytes on to one client."""

    def __init__(self, client: asyncio.WriteTransport) -> None:
        self.client = client
        self.cuts = False

    def data_received(self, data: bytes) -> None:
        if self.client.is_closing():
            return
        if self.cuts:
            head, gap, body = data.partition(b"\r\n\r\n")
            self.client.write(head + gap + body[:len(body) // 2] if body else head[:len(head) // 2])
            self.client.close()
        else:
            self.client.write(data)

    def connection_lost(self, error: Exception | None) -> None:
        self.client.close()


class Proxy:
    """Serves in a thread of its own. While the rule runs, no other request moves."""

    def __init__(self, delay_seconds: float = 0, rule: Callable[[Request], str | None] = lambda request: None) -> None:
        self.delay_seconds = delay_seconds
        self.rule = rule
        self.requests: list[Request] = []
        loop = asyncio.new_event_loop()
        self.listener = loop.run_until_complete(asyncio.start_server(self.serve, "127.0.0.1", 0, backlog=1024))
        self.url = f"http://127.0.0.1:{self.listener.sockets[0].getsockname()[1]}"
        threading.Thread(target=loop.run_forever, daemon=True).start()

    def environment(self) -> dict[str, str]:
        """What a user of this store has set."""
        return {"AWS_ENDPOINT_URL": self.url, "AWS_REGION": REGION, "AWS_ACCESS_KEY_ID": USER,
                "AWS_SECRET_ACCESS_KEY": SECRET, "AWS_EC2_METADATA_DISABLED": "true"}

    def fetched(self) -> set[str]:
        return {request.path for request in self.requests if request.is_fetch}

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        server, replies = await asyncio.get_running_loop().create_connection(
            lambda: Replies(writer.transport), "127.0.0.1", SERVER_PORT)
        with contextlib.closing(server), contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                head = await reader.readuntil(b"\r\n\r\n")
                method, target, _ = head.decode().split(" ", 2)
                path, _, query = target[1:].partition("?")
                request = Request(method, urllib.parse.unquote(path), query)
                self.requests.append(request)
                fault = self.rule(request)
                await asyncio.sleep(self.delay_seconds)
                if method not in ("GET", "HEAD"):
                    writer.write(refusal("403 Forbidden", "AccessDenied", "This store is read-only.", request))
                    return
                if fault == THROTTLE:
                    writer.write(refusal("503 Slow Down", "SlowDown", "Please reduce your request rate.", request))
                elif fault != HANG:
                    replies.cuts = fault == CUT
                    server.write(head)


def signed_headers(method: str, target: str) -> dict[str, str]:
    """AWS Signature Version 4, for a request with no query and an unsigned body."""
    now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    headers = {"host": f"127.0.0.1:{SERVER_PORT}", "x-amz-content-sha256": "UNSIGNED-PAYLOAD", "x-amz-date": now}
    names = ";".join(headers)
    canonical = "\n".join([method, target, "", *map(":".join, headers.items()), "", names, "UNSIGNED-PAYLOAD"])
    scope = f"{now[:8]}/{REGION}/s3/aws4_request"
    text = f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{hashlib.sha256(canonical.encode()).hexdigest()}"
    key = f"AWS4{SECRET}".encode()
    for part in [*scope.split("/"), text]:
        key = hmac.digest(key, part.encode(), "sha256")
    return headers | {
        "authorization": f"AWS4-HMAC-SHA256 Credential={USER}/{scope}, SignedHeaders={names}, Signature={key.hex()}"}


def files_of(folder: Path) -> list[Path]:
    return sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())


class Server:
    """MinIO, with its objects in a folder. These calls go to it directly, and a path is BUCKET or BUCKET/KEY."""

    def __init__(self, program: Path | str, folder: Path) -> None:
        self.process = subprocess.Popen(
            [program, "server", "--quiet", "--address", f"127.0.0.1:{SERVER_PORT}", folder],
            stdin=subprocess.DEVNULL, start_new_session=True,
            env={"PATH": os.environ["PATH"], "HOME": str(folder.parent), "MINIO_ROOT_USER": USER,
                 "MINIO_ROOT_PASSWORD": SECRET, "MINIO_SITE_REGION": REGION, "MINIO_UPDATE": "off",
                 "MINIO_BROWSER": "off", "MINIO_SCANNER_SPEED": "slowest", "MINIO_API_REQUESTS_MAX": "1000"})
        wait_until("MinIO serves", self.is_ready)

    def is_ready(self) -> bool:
        assert self.process.poll() is None, f"MinIO ended with {self.process.returncode}"
        with contextlib.suppress(ConnectionError):
            return self.send("GET", "") == 200
        return False

    def send(self, method: str, path: str, body: bytes = b"") -> int:
        target = "/" + urllib.parse.quote(path)
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", SERVER_PORT)) as connection:
            connection.request(method, target, body, signed_headers(method, target))
            return connection.getresponse().status

    def put(self, path: str, body: bytes = b"") -> None:
        status = self.send("PUT", path, body)
        assert status == 200, f"PUT {path} gave {status}"

    def remove(self, paths: Iterable[str]) -> None:
        for path in paths:
            status = self.send("DELETE", path)
            assert status == 204, f"DELETE {path} gave {status}"

    def upload(self, folder: Path, prefix: str) -> list[str]:
        """Returns the paths of the new objects."""
        files = {f"{prefix}/{name}": folder / name for name in files_of(folder)}
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda path: self.put(path, files[path].read_bytes()), files))
        return list(files)

    def mark_folders(self, folder: Path, prefix: str) -> None:
        """Hadoop's S3A keeps an empty object for each folder, whose name ends in a slash."""
        for path in [folder, *folder.rglob("*")]:
            if path.is_dir():
                self.put(f"{Path(prefix, path.relative_to(folder))}/")
