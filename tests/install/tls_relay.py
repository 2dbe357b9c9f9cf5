#!/usr/bin/env python3
"""Usage: tls_relay.py CERTIFICATE KEY COMMAND...

Runs a command while https://127.0.0.1:9443 leads to the plain server on port 9000.
"""
import asyncio
import contextlib
import ssl
import sys


async def copy(reader, writer):
    with contextlib.closing(writer), contextlib.suppress(OSError):
        while chunk := await reader.read(65536):
            writer.write(chunk)


async def relay(from_client, to_client):
    with contextlib.suppress(asyncio.CancelledError):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", 9000)
        await asyncio.gather(copy(from_client, to_server), copy(from_server, to_client))


async def main(certificate, key, *command):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    await asyncio.start_server(relay, "127.0.0.1", 9443, ssl=context)
    return await (await asyncio.create_subprocess_exec(*command)).wait()


sys.exit(asyncio.run(main(*sys.argv[1:])))
