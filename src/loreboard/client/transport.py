"""HTTP to one server, with pooled connections, a deadline for the whole exchange, and no redirects."""

import ipaddress
import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit

from loreboard.client.http_connection import Connection, Reply
from loreboard.errors import Invalid, Unreachable

REPLY_BYTES = 64 << 20


class Request(NamedTuple):
    method: str
    path: str
    body: bytes | None
    headers: dict[str, str]


class Response(NamedTuple):
    status: int
    # By their names in lower case.
    headers: dict[str, str]
    body: bytes = b""
    # The body of a streamed response.
    chunks: Iterator[bytes] | None = None


class Transport:
    """Owns the idle connections to one server. Threads may share it: each takes a connection out of the pool."""

    def __init__(self, server: str, *, allow_http: bool = False) -> None:
        self.server, self._url = server, _parse_server_url(server)
        self._host = self._url.hostname or ""
        self._idle: list[Connection] = []
        if self._url.scheme == "http" and not (allow_http or is_loopback(self._host)):
            raise Invalid(
                f"{server} is plain http, so anyone on the way could read your token. Use https, "
                "or accept that with LOREBOARD_ALLOW_HTTP=1 or `loreboard login --allow-http`"
            )

    def exchange(self, request: Request, seconds: float, *, streamed: bool = False) -> Response:
        """Send a request and return the response. If `streamed`, `seconds` limits the first byte and each stall."""
        deadline, connection = time.monotonic() + seconds, self._connection()
        start = f"{request.method} {self._url.path}{request.path}"
        headers = {"Host": self._url.netloc, "Accept-Encoding": "identity"} | request.headers

        def round_trip() -> Response:
            if connection.socket is None:
                self._connect(connection, seconds)
            if time.monotonic() >= deadline:
                raise TimeoutError("timed out")
            reply = connection.request(start, headers, request.body, seconds)
            if streamed and reply.status == 200:
                return Response(reply.status, reply.headers, chunks=self._stream(connection, reply))
            body = _read_body(reply, deadline)
            if not reply.keeps_alive:
                connection.close()
            return Response(reply.status, reply.headers, body)

        with self._as_unreachable():
            result = _run_with_deadline(seconds, round_trip, connection)
        if result.chunks is None:
            self._idle.append(connection)
        return result

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _stream(self, connection: Connection, reply: Reply) -> Iterator[bytes]:
        with closing(connection), self._as_unreachable():
            yield from reply.chunks()

    @contextmanager
    def _as_unreachable(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            # What is not HTTP may hold anything, so it is not quoted.
            why = str(error) if isinstance(error, OSError) else "its reply was cut short, or was not HTTP"
            hint = "; for a private authority, set SSL_CERT_FILE" if "CERTIFICATE_VERIFY_FAILED" in why else ""
            raise Unreachable(f"{self.server} did not answer: {why}{hint}") from None

    def _connection(self) -> Connection:
        with suppress(IndexError):
            kept = self._idle.pop()
            if kept.is_idle():
                return kept
            kept.close()
        return Connection()

    def _connect(self, connection: Connection, seconds: float) -> None:
        if self._url.scheme == "http":
            connection.connect(self._host, self._url.port or 80, seconds)
            return
        proxy, port = _proxy_for(self._host), self._url.port or 443
        if proxy is None:
            connection.connect(self._host, port, seconds)
        else:
            connection.connect(proxy.hostname or "", proxy.port or 80, seconds)
            place = f"[{self._host}]:{port}" if ":" in self._host else f"{self._host}:{port}"
            status = connection.request(f"CONNECT {place}", {"Host": place} | _credentials(proxy), None, seconds).status
            if status != 200:
                raise OSError(f"the proxy answered {status}")
        connection.start_tls(self._host, seconds)


def _run_with_deadline(seconds: float, round_trip: Callable[[], Response], connection: Connection) -> Response:
    """Run `round_trip` on a thread, since a socket's timeout covers neither DNS nor a server that trickles bytes."""
    outcome: list[Response | Exception] = []

    def run() -> None:
        try:
            outcome.append(round_trip())
        except Exception as error:  # noqa: BLE001 - raised again below
            connection.close()
            outcome.append(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(seconds)
    if not outcome:
        connection.interrupt()
        raise TimeoutError(f"timed out after {max(seconds, 0):.3g} s")
    if isinstance(outcome[0], Exception):
        raise outcome[0]
    return outcome[0]


def _read_body(reply: Reply, deadline: float) -> bytes:
    body, promised = bytearray(), int(reply.headers.get("content-length", 0))
    for chunk in reply.chunks():
        body += chunk
        if max(len(body), promised) > REPLY_BYTES:
            raise OSError(f"its reply has more than {REPLY_BYTES} bytes")
        if time.monotonic() > deadline:
            raise TimeoutError("timed out")
    return bytes(body)


def _parse_server_url(server: str) -> SplitResult:
    with suppress(ValueError):
        url = urlsplit(server)
        plain = re.fullmatch(r"[!-~]+", server) and not re.search(r"[@?#]", server)
        if plain and url.scheme in ("http", "https") and url.hostname and url.port != 0:
            return url
    # The address is not quoted, because it may hold a password or be a token in the wrong variable.
    raise Invalid("the server's address must be like https://kb.example.com, with no user name, query or space")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _credentials(proxy: SplitResult) -> dict[str, str]:
    from base64 import b64encode

    basic = b64encode(unquote(f"{proxy.username}:{proxy.password or ''}").encode()).decode()
    return {"Proxy-Authorization": f"Basic {basic}"} if proxy.username else {}


def _proxy_for(host: str) -> SplitResult | None:
    named = os.environ.get("https_proxy") or os.environ.get("HTTPS_PROXY")
    if not named or is_loopback(host):
        return None
    # Slow to import, and most have no proxy.
    from urllib.request import proxy_bypass

    if proxy_bypass(host):
        return None
    with suppress(ValueError):
        proxy = urlsplit(named if "://" in named else f"http://{named}")
        if proxy.scheme == "http" and proxy.hostname and proxy.port != 0 and " " not in named:
            return proxy
    raise Unreachable("https_proxy must be like http://proxy.example.com:3128")
