"""Per-connection limits that uvicorn lacks: the size of headers, the number of connections, and slow clients."""

import asyncio
import math
import resource
import sys
from http import HTTPStatus
from typing import Any, ClassVar

import orjson
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from loreboard import limits

_CODES = {408: "timeout", 429: "rate_limited", 503: "unreachable"}
_TOO_LONG = f"a request's URL and headers may have at most {limits.HEAD_BYTES} bytes"
# macOS may refuse a higher limit on open files, although its hard limit is infinite.
_MACOS_OPEN_MAX = 10_240


class _Refused(Exception):
    """Stops the parser in the middle of a read."""


class Connection(HttpToolsProtocol):
    # Connections waiting for their client to begin or finish a request, longest wait first.
    _waiting: ClassVar[dict["Connection", None]] = {}

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._timer: asyncio.TimerHandle | None = None
        self._write_timer: asyncio.TimerHandle | None = None
        self._is_receiving = self._has_head = False
        # What has come since the last piece of a body, and all of the body so far.
        self._framing_bytes = self._body_bytes = 0
        self._counted_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._wait(limits.IDLE_SECONDS)
        if len(self.connections) > _max_connections():
            next(iter(self._waiting))._refuse(503, "the server has too many connections")

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_waiting()
        self._watch_writing(0)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._framing_bytes += len(data)
        super().data_received(data)
        if self.transport.is_closing():
            return
        if self._framing_bytes > limits.HEAD_BYTES:
            self._refuse(431, _TOO_LONG)
        elif self._timer is None and (self._is_receiving or not self.cycle or self.cycle.response_complete):
            self._wait(limits.REQUEST_SECONDS if self._is_receiving else limits.IDLE_SECONDS)

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._stop_waiting()
        self._is_receiving, self._has_head = True, False
        self._body_bytes = self._counted_bytes = 0

    def on_headers_complete(self) -> None:
        if len(self.url) > limits.URL_BYTES:
            self._stop(414, f"a URL may have at most {limits.URL_BYTES} bytes")
        if len(self.url) + sum(len(name) + len(value) + 4 for name, value in self.headers) > limits.HEAD_BYTES:
            self._stop(431, _TOO_LONG)
        if len(self.pipeline) >= limits.PIPELINED_REQUESTS:
            self._stop(429, "too many requests were sent ahead of their replies")
        super().on_headers_complete()
        self._has_head, self._framing_bytes = True, 0

    def on_body(self, body: bytes) -> None:
        self._framing_bytes = 0
        self._body_bytes += len(body)
        # A refused body is read and dropped, since most clients look for a reply only once they have sent it all.
        if self._body_bytes > limits.DRAINED_BYTES:
            self._stop(413, "the request body is too large")
        super().on_body(body)

    def on_message_complete(self) -> None:
        super().on_message_complete()
        self._stop_waiting()
        self._is_receiving = self._has_head = False
        self._framing_bytes = 0

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._watch_writing(self.transport.get_write_buffer_size())
        if self._timer is None and self.cycle.response_complete and not self.transport.is_closing():
            self._waiting[self] = None

    def pause_writing(self) -> None:
        super().pause_writing()
        self._watch_writing(self.transport.get_write_buffer_size())

    def send_400_response(self, msg: str) -> None:
        if not self.transport.is_closing():
            super().send_400_response(msg)

    def _wait(self, seconds: float) -> None:
        self._waiting[self] = None
        self._timer = self.loop.call_later(seconds, self._check_read_progress)

    def _stop_waiting(self) -> None:
        self._waiting.pop(self, None)
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _check_read_progress(self) -> None:
        gained, self._counted_bytes = self._body_bytes - self._counted_bytes, self._body_bytes
        # If we paused reading, the delay is not the client's fault.
        if self._is_receiving and (gained >= limits.MIN_BODY_BYTES or self.flow.read_paused):
            self._wait(limits.REQUEST_SECONDS)
        else:
            self._refuse(408, "the request came too slowly")

    def _watch_writing(self, unsent: int) -> None:
        if self._write_timer:
            self._write_timer.cancel()
        self._write_timer = (
            self.loop.call_later(limits.IDLE_SECONDS, self._check_write_progress, unsent) if unsent else None
        )

    def _check_write_progress(self, before: int) -> None:
        unsent = self.transport.get_write_buffer_size()
        if unsent != before:
            self._watch_writing(unsent)
        else:
            # Closing would wait for the client to take the rest.
            self.transport.abort()

    def _stop(self, status: int, cause: str) -> None:
        self._refuse(status, cause)
        raise _Refused

    def _refuse(self, status: int, cause: str) -> None:
        """Close the connection, saying why unless that could be taken for part of another reply."""
        self._stop_waiting()
        if self._has_head:
            can_answer = not self.cycle.response_started and not self.pipeline
        else:
            can_answer = self._is_receiving and (not self.cycle or self.cycle.response_complete)
        if can_answer:
            body = orjson.dumps({"error": {"code": _CODES.get(status, "too_large"), "message": cause, "details": []}})
            head = f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\ncontent-type: application/json\r\n"
            self.transport.write(f"{head}content-length: {len(body)}\r\nconnection: close\r\n\r\n".encode() + body)
        if self.cycle and not self.cycle.response_complete:
            self.cycle.disconnected = True
        self.transport.close()


def raise_open_file_limit() -> None:
    """Raise the soft limit, which is 256 on macOS and often 1,024 on Linux, to what `limits.CONNECTIONS` needs."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _MACOS_OPEN_MAX if sys.platform == "darwin" else math.ceil(limits.CONNECTIONS * 4 / 3)
    if hard != resource.RLIM_INFINITY:
        wanted = min(wanted, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _max_connections() -> int:
    """Leave files for the database, the mirror and the sandbox."""
    files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return limits.CONNECTIONS if files == resource.RLIM_INFINITY else min(limits.CONNECTIONS, files * 3 // 4)
