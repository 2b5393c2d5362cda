"""The sockets that a server listens on, and running it until it is stopped."""

import asyncio
import ipaddress
import logging
import socket
import ssl
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from importlib.metadata import version
from typing import NamedTuple

import click
import uvicorn
import uvloop
from starlette.types import ASGIApp

from loreboard import limits
from loreboard.cli.server import shutdown
from loreboard.errors import LoreError
from loreboard.outbound import halting
from loreboard.runtime.core import Core
from loreboard.server.app import create_app
from loreboard.server.connections import Connection, raise_open_file_limit
from loreboard.server.home_socket import sharing
from loreboard.server.observer import TRACE
from loreboard.server.web.templating import warm_up
from loreboard.services.jobs import warm_up as warming
from loreboard.services.jobs.scheduler import serving
from loreboard.settings import Settings

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.1
# A request gives up the GIL dozens of times, and behind a long job waits this long for it each time. Python's is 5 ms.
_SWITCH_SECONDS = 0.0005


def listen(host: str, port: int, settings: Settings) -> socket.socket:
    """Bind the port. Do it before the slow work, so that a taken port fails at once and early requests wait."""
    if settings.tls_cert:
        try:
            ssl.create_default_context(ssl.Purpose.CLIENT_AUTH).load_cert_chain(settings.tls_cert, settings.tls_key, "")
        except OSError as error:
            raise LoreError(
                f"--tls-cert and --tls-key must be a PEM certificate and its unencrypted key: {error}"
            ) from None
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        is_safe = settings.tls_cert or settings.public_url.startswith("https:")
        if not (is_safe or ipaddress.ip_address(address[0]).is_loopback):
            raise LoreError(
                f"{host} is not a loopback address, and tokens must not cross a network in plain HTTP. Give --tls-cert "
                "and --tls-key, or --public-url https://… if a reverse proxy in front terminates TLS"
            )
        return socket.create_server(address, family=family, backlog=2048)
    except OSError as error:
        raise LoreError(f"cannot listen on {host} port {port}: {error.strerror}") from error


def url_of(listener: socket.socket, *, tls: bool = False) -> str:
    host, port = listener.getsockname()[:2]
    return f"{'https' if tls else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"


def run(core: Core, listener: socket.socket, greeting: str) -> None:
    """Serve as this process's one job, until a signal stops it."""
    sys.setswitchinterval(_SWITCH_SECONDS)
    raise_open_file_limit()
    signals = shutdown.Signals(core.settings.drain_seconds)
    with prepared(core, listener) as service, sharing(core), signals.calling(service.stop):
        _log_start(core, url_of(listener, tls=bool(core.settings.tls_cert)))
        click.echo(greeting)
        service.run()


class Service(NamedTuple):
    """`run` answers requests until `stop` is called, which any thread or signal handler may do."""

    run: Callable[[], None]
    stop: Callable[[], None]


@contextmanager
def prepared(core: Core, listener: socket.socket) -> Iterator[Service]:
    """Build the app, and keep the background jobs going."""
    settings, app = core.settings, create_app(core)
    main = _Server(core, app)
    servers = {main: listener}
    core.url, core.is_shared = url_of(listener, tls=bool(settings.tls_cert)), True
    with ExitStack() as stack:
        is_local = not settings.tls_cert and ipaddress.ip_address(listener.getsockname()[0]).is_loopback
        if (settings.task_executor or settings.chat_handler) and not is_local:
            # External programs call back on this machine, where the certificate's name would not match.
            local = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            servers[_Server(core, app, is_main=False)], core.url = local, url_of(local)
        stack.enter_context(serving(core))
        warming.start(core)
        threading.Thread(target=warm_up, args=[core.stopping], daemon=True).start()
        yield Service(lambda: uvloop.run(_serve(servers)), main.stop)


def _log_start(core: Core, url: str) -> None:
    fields = {"version": version("loreboard"), "url": url, "home": str(core.settings.home)}
    state = {"database": type(core.database.kind).__name__.lower(), "nodes": core.cache.node_count}
    took = {"duration_ms": round((time.monotonic() - core.started) * 1000)}
    logger.info("Started", extra={"fields": {**fields, **state, **took}})


async def _serve(servers: dict["_Server", socket.socket]) -> None:
    main, *others = servers
    tasks = [asyncio.create_task(server.serve([servers[server]])) for server in others]
    await main.serve([servers[main]])
    # Only now, because the main server's last requests may wait for programs that call the others.
    for server in others:
        server.stop()
    await asyncio.gather(*tasks)


class _Server(uvicorn.Server):
    def __init__(self, core: Core, app: ASGIApp, *, is_main: bool = True) -> None:
        settings = core.settings
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=bool(settings.public_url),
            forwarded_allow_ips=settings.trusted_proxies,
            ws="none",
            http=Connection,
            timeout_keep_alive=limits.IDLE_SECONDS,
            timeout_graceful_shutdown=shutdown.REQUEST_SECONDS,
            lifespan="on" if is_main else "off",
            ssl_certfile=settings.tls_cert if is_main else None,
            ssl_keyfile=settings.tls_key if is_main else None,
        )
        super().__init__(config)
        self._core = core
        self._drain_seconds = settings.drain_seconds if is_main else 0

    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        return nullcontext()

    def stop(self) -> None:
        self.should_exit = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._core.draining.set()
        await asyncio.sleep(self._drain_seconds)
        # Event streams never end by themselves.
        self._core.stopping.set()
        asyncio.get_running_loop().call_later(shutdown.OUTSIDE_SECONDS, halting.halted.set)
        dropping = asyncio.create_task(self._drop_stalled_streams())
        await super().shutdown(sockets)
        dropping.cancel()

    async def _drop_stalled_streams(self) -> None:
        """Abort event streams whose reader has stalled, as they cannot end. A reconnect gets a new snapshot."""
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            for connection in list(self.server_state.connections):
                trace = (getattr(connection, "scope", None) or {}).get(TRACE)
                if trace and trace.is_stream and connection.transport.get_write_buffer_size():
                    connection.transport.abort()
