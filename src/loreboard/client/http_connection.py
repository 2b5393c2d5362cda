"""One HTTP/1.1 connection. `http.client` loads `email` and `ssl`, which takes a third of a hook's time."""

import _socket
import os
import select
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING

from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser

from loreboard import limits

if TYPE_CHECKING:
    import ssl

_CHUNK_BYTES = 1 << 16


class NotHttp(ValueError):
    """A reply was cut short, or was not HTTP."""


class Connection:
    """Owns a socket, on which it has one request at a time. Methods raise `OSError` or `ValueError`."""

    def __init__(self) -> None:
        self.socket: _socket.socket | None = None

    def connect(self, host: str, port: int, seconds: float) -> None:
        failure = OSError(f"{host} has no address")
        # As bytes, which spares loading the codec for international names.
        for family, kind, protocol, _, address in _socket.getaddrinfo(host.encode(), port, 0, _socket.SOCK_STREAM):
            try:
                self.socket = _socket.socket(family, kind, protocol)
                self.socket.settimeout(seconds)
                self.socket.connect(address)
            except OSError as error:
                self.close()
                failure = error
            else:
                self.socket.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
                return
        raise failure

    def start_tls(self, host: str, seconds: float) -> None:
        import socket

        assert self.socket
        with socket.socket(fileno=self.socket.detach()) as plain:
            plain.settimeout(seconds)
            context = _tls_context(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
            self.socket = context.wrap_socket(plain, server_hostname=host)

    def request(self, start: str, headers: dict[str, str], body: bytes | None, seconds: float) -> "Reply":
        """Send a request, whose `start` is like "GET /path", and read as far as the end of the reply's headers."""
        assert self.socket
        length = {} if body is None else {"Content-Length": len(body)}
        lines = [f"{start} HTTP/1.1", *(f"{name}: {value}" for name, value in (headers | length).items())]
        if not all(map(str.isprintable, lines)):
            raise OSError("a header of the request has a control character")
        self.socket.settimeout(seconds)
        self.socket.sendall("\r\n".join([*lines, "", ""]).encode() + (body or b""))
        return Reply(self.socket)

    def is_idle(self) -> bool:
        """Return whether it can take a request. It has something to read only if the server has closed it."""
        if self.socket is None:
            return False
        poll = select.poll()
        poll.register(self.socket, select.POLLIN)
        return not poll.poll(0)

    def interrupt(self) -> None:
        """Wake another thread that waits on this connection."""
        with suppress(OSError):
            if socket := self.socket:
                socket.shutdown(_socket.SHUT_RDWR)

    def close(self) -> None:
        socket, self.socket = self.socket, None
        if socket:
            socket.close()


@lru_cache(maxsize=1)
def _tls_context(*_authorities: str | None) -> "ssl.SSLContext":
    """Return a context that is kept while the environment names the same authorities, which are slow to load."""
    import ssl

    return ssl.create_default_context()


class Reply:
    """A reply whose headers, with names in lower case, have arrived. The parser calls the `on_` methods."""

    def __init__(self, socket: _socket.socket) -> None:
        self._socket, self._parser = socket, HttpResponseParser(self)
        self.status, self.keeps_alive, self._is_complete = 0, False, False
        self.headers: dict[str, str] = {}
        self._chunks: list[bytes] = []
        received = 0
        while not self.status:
            if received > limits.HEAD_BYTES:
                raise NotHttp
            received += self._receive()

    def chunks(self) -> Iterator[bytes]:
        while self._chunks or not self._is_complete:
            if not self._chunks:
                self._receive()
            arrived, self._chunks = self._chunks, []
            yield from arrived

    def _receive(self) -> int:
        data = self._socket.recv(_CHUNK_BYTES)
        if not data:
            # Only a body of no stated length ends with its connection.
            if not self.status or {"content-length", "transfer-encoding"} & self.headers.keys():
                raise NotHttp
            self._is_complete = True
        try:
            self._parser.feed_data(data)
        except (HttpParserError, HttpParserUpgrade):
            if not self._is_complete:
                raise NotHttp from None
            self.keeps_alive = False
        return len(data)

    def on_header(self, name: bytes, value: bytes) -> None:
        if not self.status:
            self.headers[name.decode("latin-1").lower()] = value.decode("latin-1").strip()

    def on_headers_complete(self) -> None:
        if self.status:
            raise NotHttp
        if self._parser.get_status_code() >= 200:
            self.status, self.keeps_alive = self._parser.get_status_code(), self._parser.should_keep_alive()
        else:
            # An interim reply, such as 103 Early Hints.
            self.headers.clear()

    def on_body(self, chunk: bytes) -> None:
        self._chunks.append(chunk)

    def on_message_complete(self) -> None:
        self._is_complete = bool(self.status)
