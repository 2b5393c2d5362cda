"""`loreboard serve` and `loreboard demo`."""

import ipaddress
import logging
import shlex
import signal
import socket
import sys
import tempfile
from importlib.resources import as_file, files
from pathlib import Path

import click
import uvicorn

from loreboard.cli.home import home_option, open_home
from loreboard.doors.app import create_app
from loreboard.errors import LoreError
from loreboard.services import identity, imports
from loreboard.services.core import Core
from loreboard.services.serving import serving
from loreboard.store.files import read_source

_DEFAULT_PORT = 8377
_DEMO_QUERY = '{"query": "how long do we hold unpaid seats?"}'


@click.command()
@home_option
@click.option("--host", default="127.0.0.1", show_default=True, help="A loopback address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=_DEFAULT_PORT, show_default=True, help="0 picks one.")
@click.option("--allow-host", multiple=True, metavar="HOST[:PORT]", help="Let cards fetch from this private address.")
def serve(home: Path | None, host: str, port: int, allow_host: tuple[str, ...]) -> None:
    """Serve the graph over REST and MCP."""
    with _listen(host, port) as listener, open_home(home, allow_host) as core:
        if admin := identity.first_admin(core):
            click.echo(f"Created {admin.person}. Keep this token; it is not shown again:\n\n  {admin.token}\n")
        _run(core, listener, f"Loreboard is serving {core.settings.home} at {_url(listener)}")


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: any free port]")
def demo(port: int) -> None:
    """Serve a small sample graph from a scratch home."""
    with (
        _listen("127.0.0.1", port) as listener,
        tempfile.TemporaryDirectory(prefix="loreboard-demo-") as home,
        open_home(Path(home)) as core,
        as_file(files("loreboard") / "sample") as sample,
    ):
        imports.import_files(core, sample, imports.load(read_source(sample)), update=False, force=False)
        token = identity.enrol(core, "person-you", admin=True, name="You").token
        url = _url(listener)
        headers = ["-H", f"Authorization: Bearer {token}", "-H", "Content-Type: application/json"]
        curl = ["curl", "-s", f"{url}/v1/digest", *headers, "-d", _DEMO_QUERY]
        _run(
            core,
            listener,
            f"Loreboard is serving a sample graph. Ctrl-C stops it and deletes the sample.\n\n"
            f"  URL    {url}\n  MCP    {url}/mcp\n  Token  {token}\n\n"
            f"Ask it something:\n\n  {shlex.join(curl)}\n",
        )


def _listen(host: str, port: int) -> socket.socket:
    """Take the port before the slow work, so that a taken one fails at once and early requests wait."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not ipaddress.ip_address(address[0]).is_loopback:
            raise LoreError(
                f"{host} is not a loopback address, and tokens must not cross a network in plain HTTP; "
                "listen on 127.0.0.1 behind a reverse proxy that terminates TLS"
            )
        return socket.create_server(address, family=family, backlog=2048)
    except OSError as error:
        raise LoreError(f"cannot listen on {host} port {port}: {error.strerror}") from error


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, core: Core) -> None:
        super().__init__(config)
        self._core = core

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Event streams never end by themselves.
        self._core.stopping.set()
        await super().shutdown(sockets)


def _run(core: Core, listener: socket.socket, greeting: str) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    config = uvicorn.Config(
        create_app(core),
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        timeout_keep_alive=75,
        timeout_graceful_shutdown=10,
    )
    # uvicorn raises the signal again once it has drained. Leaving by an exception lets the mirror finish.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: sys.exit(0))
    core.url = _url(listener)
    with serving(core):
        click.echo(greeting)
        _Server(config, core).run([listener])
