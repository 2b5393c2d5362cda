"""What a signal does to a server: the first starts an orderly stop, which has a deadline, and a second ends it."""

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

# Each counts from the end of the drain: for models and sources that a request waits on, for requests, and for all.
OUTSIDE_SECONDS = 5
REQUEST_SECONDS = 10
STOP_SECONDS = 30

# A wrapper such as `timeout` passes on a signal that its whole group was also sent.
_ECHO_SECONDS = 0.2


class Signals:
    """A thread does the work, since the main one may be held up by the very thing that is being given up on."""

    def __init__(self, drain_seconds: float) -> None:
        self._seconds = drain_seconds + STOP_SECONDS
        self._heard, self._tell = os.pipe()
        os.set_blocking(self._tell, False)
        # Until there are requests to finish, leaving by an exception is orderly enough.
        self._stop: Callable[[], object] = sys.exit
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._handle)
        threading.Thread(target=self._watch, name="signals", daemon=True).start()

    @contextmanager
    def calling(self, stop: Callable[[], object]) -> Iterator[None]:
        """Run the event loop in this. `stop` is called in a signal handler, so it may only set a flag."""
        self._stop = stop
        try:
            yield
        finally:
            # Python runs no handler while the main thread waits inside the database's driver.
            signal.set_wakeup_fd(self._tell)

    def _handle(self, number: int, _frame: object) -> None:
        os.write(self._tell, bytes([number]))
        self._stop()

    def _watch(self) -> None:
        first, began = os.read(self._heard, 1)[0], time.monotonic()
        atexit.register(_end, logging.INFO, "Stopped", began)
        logger.info("Stopping", extra={"fields": {"signal": signal.Signals(first).name}})
        heard, status, why = select.poll(), 1, "Stopped at the deadline, with work unfinished"
        heard.register(self._heard, select.POLLIN)
        while heard.poll(max(began + self._seconds - time.monotonic(), 0) * 1000):
            again = os.read(self._heard, 1)[0]
            if time.monotonic() - began > _ECHO_SECONDS:
                status, why = 128 + again, "Stopped at once by a second signal"
                break
        _end(logging.WARNING, why, began)
        os._exit(status)


def _end(level: int, message: str, began: float) -> None:
    programs.kill_all()
    pool.kill_all()
    logger.log(level, message, extra={"fields": {"duration_ms": round((time.monotonic() - began) * 1000)}})
    logs.flush()
