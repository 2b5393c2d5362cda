"""A client that takes none of its reply is dropped, and one that is only slow is not."""

import asyncio
import socket

import pytest
import uvicorn
import uvloop
from starlette.responses import Response, StreamingResponse

from loreboard import limits
from loreboard.server.connections import Connection

PIECE = b"x" * 16_384


def talk(reply, client, header=""):
    """Run `client(socket, the server's connections)` once a server with small buffers has begun this reply."""

    async def run():
        loop, began = asyncio.get_running_loop(), asyncio.Event()

        async def app(scope, receive, send):
            began.set()
            await reply(scope, receive, send)

        server = uvicorn.Server(uvicorn.Config(app, http=Connection, ws="none", lifespan="off", log_config=None))
        with socket.create_server(("127.0.0.1", 0)) as listener, socket.socket() as ours:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
            ours.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            ours.connect(listener.getsockname())
            ours.sendall(f"GET / HTTP/1.1\r\nHost: here\r\n{header}\r\n".encode())
            ours.setblocking(False)
            serving = loop.create_task(server.serve([listener]))
            try:
                async with asyncio.timeout(20):
                    await began.wait()
                    await client(ours, server.server_state.connections)
            finally:
                server.should_exit = server.force_exit = True
                await serving

    uvloop.run(run())


@pytest.mark.parametrize("header", ["", "Connection: close\r\n"])
@pytest.mark.parametrize(("pieces", "streamed"), [(3, False), (100, False), (100, True)])
def test_a_client_that_never_reads_is_dropped(monkeypatch, pieces, streamed, header):
    monkeypatch.setattr(limits, "IDLE_SECONDS", 0.1)

    async def client(_socket, connections):
        assert connections
        while connections:
            await asyncio.sleep(0.02)

    talk(StreamingResponse([PIECE] * pieces) if streamed else Response(PIECE * pieces), client, header)


def test_a_slow_reader_gets_all_of_its_reply(monkeypatch):
    monkeypatch.setattr(limits, "IDLE_SECONDS", 0.5)

    async def client(ours, _connections):
        received = b""
        while chunk := await asyncio.get_running_loop().sock_recv(ours, 4096):
            received += chunk
            await asyncio.sleep(0.02)
        assert received.endswith(PIECE * 20)

    talk(Response(PIECE * 20), client, "Connection: close\r\n")
