"""Catches a transfer in its middle, by letting its two ends run in turns."""

import os
import signal
from pathlib import Path

from harness import wait_until

ESTABLISHED = "01"


def freeze(pid):
    def is_stopped(thread):
        try:
            return (thread / "stat").read_text().rpartition(") ")[2].startswith("T")
        except (FileNotFoundError, ProcessLookupError):
            return True

    os.kill(pid, signal.SIGSTOP)
    wait_until("it is frozen", lambda: all(map(is_stopped, Path(f"/proc/{pid}/task").iterdir())))


def thaw(pid):
    os.kill(pid, signal.SIGCONT)


def has_unread_bytes(port, at_server):
    for table in "tcp", "tcp6":
        for line in Path("/proc/net", table).read_text().splitlines()[1:]:
            _, local, remote, state, queues, *_ = line.split()
            is_that_end = (local if at_server else remote).endswith(f":{port:04X}")
            if is_that_end and state == ESTABLISHED and int(queues.partition(":")[2], 16):
                return True
    return False


def hold_in_mid_transfer(client, server, port, start_reader):
    """Returns the reader, with the client frozen and the server sending. The block must exceed the sockets' buffers."""

    def pass_turn(sender, receiver):
        wait_until("it has sent", lambda: has_unread_bytes(port, at_server=receiver == server))
        freeze(sender)
        thaw(receiver)

    freeze(server)
    reader = start_reader()
    pass_turn(client, server)  # The request to open the block,
    pass_turn(server, client)  # its answer,
    pass_turn(client, server)  # and the request for the bytes.
    wait_until("the bytes are coming", lambda: has_unread_bytes(port, at_server=False))
    return reader
