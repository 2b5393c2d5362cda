"""A server's log: one line on standard error for each event, with secrets removed. Logging never blocks."""

import atexit
import json
import logging
import os
import queue
import re
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qs, unquote

from loreboard.graph.writes.credentials import withheld
from loreboard.model.dates import timestamp
from loreboard.runtime import tracing
from loreboard.settings import Settings

WAITING_LINES = 2000
FIELD_CHARS = 16 * 1024
REPEAT_SECONDS = 10

_FLUSH_SECONDS = 1
_REMEMBERED_FAILURES = 200
# Libraries and tracebacks quote what they were given.
_QUOTED = [
    (re.compile(r"(://[^/\s:@]{0,200}:)[^/\s]{1,500}@"), r"\1(withheld)@"),
    (re.compile(r"\?[\w.%\[\]-]{1,100}=[^\s'\"]*"), "?(withheld)"),
    (re.compile(r"(input_value=|DETAIL: ).*"), r"\1(withheld)"),
]

Entry = dict[str, Any]

logger = logging.getLogger(__name__)


def start(settings: Settings) -> None:
    # Python has no `sys.stderr` if it was closed at start, and its number may be some other file's by now.
    descriptor = sys.stderr.fileno() if sys.stderr else os.open(os.devnull, os.O_WRONLY)
    as_text = settings.log_format == "text" or (settings.log_format == "auto" and os.isatty(descriptor))
    render = _as_text if as_text else _as_json
    handler = _BackgroundHandler(descriptor, render)
    handler.setFormatter(_Formatter(render, _secrets(settings)))
    handler.addFilter(_RepeatFilter())
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    # Below warnings, libraries log addresses and bodies.
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler], force=True)
    logging.getLogger("loreboard").setLevel(level)
    logging.captureWarnings(True)
    threading.excepthook = lambda failed: logger.error("A thread failed", exc_info=failed.exc_value)
    sys.unraisablehook = lambda failed: logger.error("A clean-up failed", exc_info=failed.exc_value)
    atexit.register(flush)


def flush() -> None:
    for handler in _handlers():
        handler.wait()


def mute_other_threads() -> None:
    """Drop what other threads log from now on, so that the caller's lines are the last."""
    for handler in _handlers():
        handler.only_thread = threading.get_ident()


def _handlers() -> list["_BackgroundHandler"]:
    return [handler for handler in logging.getLogger().handlers if isinstance(handler, _BackgroundHandler)]


def _secrets(settings: Settings) -> list[str]:
    """Return the configured secrets, longest first. No pattern would recognise them."""
    url = settings.database_url.get_secret_value() if settings.database_url else ""
    found = [*re.findall(r"://[^:/]*:(.*)@", url), *parse_qs(url.partition("?")[2]).get("password", [])]
    found += [*map(unquote, found), os.environ.get("PGPASSWORD", "")]
    # Local model servers take any key, and a short one is also a word.
    key = settings.model_key.get_secret_value() if settings.model_key else ""
    if len(key) > 8:
        found.append(key)
    return sorted(filter(None, set(found)), key=len, reverse=True)


class _Formatter(logging.Formatter):
    """Formats a record as one line, without secrets. `extra={"fields": {...}}` adds keys to it."""

    def __init__(self, render: Callable[[Entry], str], secrets: list[str]) -> None:
        super().__init__()
        self._render, self._secrets = render, secrets

    def format(self, record: logging.LogRecord) -> str:
        entry = _entry(record.created, record.levelname.lower(), record.name, self._clean(record.getMessage()))
        if trace := tracing.current.get():
            entry["request_id"] = trace.id
        for name, value in getattr(record, "fields", {}).items():
            entry[name] = self._clean(value) if isinstance(value, str) else value
        if record.exc_info:
            entry["traceback"] = self._clean(self.formatException(record.exc_info))
        return self._render(entry)

    def _clean(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "(withheld)")
        for pattern, replacement in _QUOTED:
            text = pattern.sub(replacement, text)
        text, half = withheld(text), FIELD_CHARS // 2
        return text if len(text) <= FIELD_CHARS else f"{text[:half]} … {text[-half:]}"


def _entry(at: float, level: str, name: str, message: str) -> Entry:
    return {"time": timestamp(at, "milliseconds"), "level": level, "logger": name, "message": message}


def _as_json(entry: Entry) -> str:
    # In ASCII, since some readers also break lines at U+2028.
    return json.dumps(entry, separators=(",", ":"), default=str)


def _as_text(entry: Entry) -> str:
    time, level, _, message = (entry.pop(name) for name in ("time", "level", "logger", "message"))
    below = entry.pop("traceback", "").splitlines()
    fields = (f"{name}={json.dumps(value, default=str)}" for name, value in entry.items() if value is not None)
    return "\n    | ".join(map(_printable, [" ".join([time, level.upper(), message, *fields]), *below]))


def _printable(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


class _RepeatFilter(logging.Filter):
    """Drops repeats of a warning. Jobs run ten times a second, so an outage would otherwise fill the disk."""

    def __init__(self) -> None:
        super().__init__()
        self._last: dict[int, float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING or tracing.current.get():
            return True
        key = hash((record.getMessage(), repr(record.exc_info and record.exc_info[1])))
        if 0 <= record.created - self._last.get(key, 0) < REPEAT_SECONDS:
            return False
        if len(self._last) >= _REMEMBERED_FAILURES:
            self._last.clear()
        self._last[key] = record.created
        return True


class _BackgroundHandler(logging.Handler):
    """Queues lines for a thread to write. While the queue is full, new lines are dropped and counted.

    `logging.handlers.QueueListener` would hang the exit when stderr is blocked: its `stop` joins the thread with no
    timeout, and without `stop`, `logging.shutdown` waits for the lock that the blocked handler holds.
    """

    def __init__(self, descriptor: int, render: Callable[[Entry], str]) -> None:
        super().__init__()
        self._descriptor, self._render = descriptor, render
        self._waiting: queue.SimpleQueue[str | threading.Event] = queue.SimpleQueue()
        self._dropped = 0
        self.only_thread: int | None = None
        threading.Thread(target=self._write_all, name="log", daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        # Not a filter, since those run before the handler's lock is taken.
        if self.only_thread not in (None, record.thread):
            return
        if self._waiting.qsize() >= WAITING_LINES:
            self._dropped += 1
            return
        if self._dropped:
            note = _entry(record.created, "warning", __name__, "Lines were dropped while the log was not being read")
            self._waiting.put(self._render(note | {"lines": self._dropped}))
            self._dropped = 0
        self._waiting.put(self.format(record))

    def wait(self) -> None:
        reached = threading.Event()
        self._waiting.put(reached)
        reached.wait(_FLUSH_SECONDS)

    def _write_all(self) -> None:
        while True:
            line = self._waiting.get()
            if isinstance(line, threading.Event):
                line.set()
                continue
            # Not through `sys.stderr`, whose lock a blocked write would hold when Python exits.
            rest = f"{line}\n".encode()
            with suppress(OSError):
                while rest:
                    rest = rest[os.write(self._descriptor, rest) :]
