"""A server's shutdown: the first signal starts an orderly stop with a deadline, and a second exits at once."""

import atexit
import logging
import os
import select
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from loreboard.cli.server import logs
from loreboard.outbound import programs
from loreboard.sandbox import pool

logger = logging.getLogger(__name__)

# Deadlines from the end of the drain: for calls to models and card sources, for requests, and for the process.
OUTSIDE_SECONDS = 5
REQUEST_SECONDS = 10
STOP_SECONDS = 30

# A wrapper such as `timeout` passes on a signal that its whole group was also sent.
_DUPLICATE_SIGNAL_SECONDS = 0.2


class Signals:
    """Owns the SIGINT and SIGTERM handlers. A thread enforces the deadline, since the main one may be stuck."""

    def __init__(self, drain_seconds: float) -> None:
        self._seconds = drain_seconds + STOP_SECONDS
        self._reader, self._writer = os.pipe()
        os.set_blocking(self._writer, False)
        # Until there are requests to finish, leaving by an exception is orderly enough.
        self._stop: Callable[[], object] = sys.exit
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._handle)
        threading.Thread(target=self._watch, name="signals", daemon=True).start()

    @contextmanager
    def calling(self, stop: Callable[[], object]) -> Iterator[None]:
        """Have a signal call `stop` during the block. It runs in a signal handler, so it may only set a flag."""
        self._stop = stop
        try:
            yield
        finally:
            # Python runs no handler while the main thread waits inside the database's driver.
            signal.set_wakeup_fd(self._writer)

    def _handle(self, number: int, _frame: object) -> None:
        os.write(self._writer, bytes([number]))
        self._stop()

    def _watch(self) -> None:
        first, began = os.read(self._reader, 1)[0], time.monotonic()
        atexit.register(_end, logging.INFO, "Stopped", began)
        logger.info("Stopping", extra={"fields": {"signal": signal.Signals(first).name}})
        poll, status, why = select.poll(), 1, "Stopped at the deadline, with work unfinished"
        poll.register(self._reader, select.POLLIN)
        while poll.poll(max(began + self._seconds - time.monotonic(), 0) * 1000):
            again = os.read(self._reader, 1)[0]
            if time.monotonic() - began > _DUPLICATE_SIGNAL_SECONDS:
                status, why = 128 + again, "Stopped at once by a second signal"
                break
        _end(logging.WARNING, why, began)
        os._exit(status)


def _end(level: int, message: str, began: float) -> None:
    logs.mute_other_threads()
    logger.log(level, message, extra={"fields": {"duration_ms": round((time.monotonic() - began) * 1000)}})
    logs.flush()
    # Last, or a request that waits for one of these would have time to take its death for a failure, and act on that.
    programs.kill_all()
    pool.kill_all()
