#!/usr/bin/env python3
"""Usage: mock_store.py COMMAND...

Runs a command beside a small S3 server, whose one bucket is the folder ./bucket. Start it in a new
network namespace. Each request is noted in ./requests. A file in ./later stands in for its namesake
in the bucket in all but listings, as if the job had just replaced it. One in ./removed hides it
likewise.
"""
import http.server
import os
import subprocess
import sys
import threading
import urllib.parse
from pathlib import Path


class Handler(http.server.BaseHTTPRequestHandler):
    def log_request(self, code="-", size="-"):
        with open("requests", "a") as log:
            print(*self.requestline.split()[:2], file=log)

    def listing(self, query):
        prefix = query.get("prefix", [""])[0]
        is_encoded = "encoding-type" in query
        entries = set()
        for file in Path("bucket").rglob("*"):
            key = str(file.relative_to("bucket"))
            if not file.is_file() or not key.startswith(prefix):
                continue
            end = key.find("/", len(prefix)) if query.get("delimiter") == ["/"] else -1
            name = key if end < 0 else key[: end + 1]
            name = urllib.parse.quote(name) if is_encoded else name
            entries.add(
                f"<CommonPrefixes><Prefix>{name}</Prefix></CommonPrefixes>"
                if end >= 0
                else f"<Contents><Key>{name}</Key><Size>{file.stat().st_size}</Size>"
                "<LastModified>2026-01-01T00:00:00.000Z</LastModified></Contents>"
            )
        return (
            f"<ListBucketResult><IsTruncated>false</IsTruncated>{''.join(sorted(entries))}"
            "</ListBucketResult>"
        ).encode()

    def do_GET(self):
        url = urllib.parse.urlsplit(self.path)
        key = urllib.parse.unquote(url.path).removeprefix("/bucket").lstrip("/")
        files = [file for file in (Path("later", key), Path("bucket", key)) if file.is_file()]
        status, body = 404, b"<Error><Code>NoSuchKey</Code></Error>"
        if not key:
            status, body = 200, self.listing(urllib.parse.parse_qs(url.query))
        elif files and not Path("removed", key).is_file():
            status, body = 200, files[0].read_bytes()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Last-Modified", "Thu, 01 Jan 2026 00:00:00 GMT")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 128


subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
server = Server(("127.0.0.1", 9000), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
environment = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith("AWS_") and not name.lower().endswith("_proxy")
}
environment.update(
    AWS_ENDPOINT_URL="http://127.0.0.1:9000",
    AWS_ACCESS_KEY_ID="tester",
    AWS_SECRET_ACCESS_KEY="not-a-secret",
    AWS_EC2_METADATA_DISABLED="true",
    HOME=os.getcwd(),
)
sys.exit(subprocess.run(sys.argv[1:], env=environment).returncode)
