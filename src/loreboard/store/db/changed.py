"""A signal that something was committed, for threads that follow the database."""

import logging
import threading
from collections.abc import Callable, Iterator

from loreboard.errors import LoreError

logger = logging.getLogger(__name__)

# However fast others write, followers wake at most this often.
_PAUSE_SECONDS = 0.02
_RECONNECT_SECONDS = 0.5

# Yields whether anything was committed, at least once a second, and raises when it can no longer tell.
Listen = Callable[[], Iterator[bool]]


class Changed:
    """Wakes threads when any process commits. It is only a hint: they read the database after every wait anyway."""

    def __init__(self, listen: Listen | None) -> None:
        self._listen = listen
        self._condition = threading.Condition()
        self._count = 0
        self._seen = threading.local()
        self._closed = threading.Event()

    def wait(self, seconds: float) -> bool:
        """Return early, with True, if any process has committed since this thread's last wait returned."""
        with self._condition:
            # Commands that follow nothing never open the listening connection.
            if self._listen:
                threading.Thread(target=self._run, args=[self._listen], name="listener", daemon=True).start()
                self._listen = None
            woken = self._condition.wait_for(lambda: self._count != getattr(self._seen, "count", 0), seconds)
            self._seen.count = self._count
        return woken

    def wake(self) -> None:
        """End every wait of this process, as when it stops."""
        with self._condition:
            self._count += 1
            self._condition.notify_all()

    def close(self) -> None:
        self._closed.set()
        self.wake()

    def _run(self, listen: Listen) -> None:
        while not self._closed.is_set():
            try:
                for heard in listen():
                    if heard:
                        self.wake()
                    if self._closed.wait(_PAUSE_SECONDS if heard else 0):
                        return
            except LoreError as error:
                logger.debug("Polling until the database can be listened to again: %s", error)
                self._closed.wait(_RECONNECT_SECONDS)
