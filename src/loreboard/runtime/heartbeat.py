"""Shows other processes on this database that this one is alive, and checks whether they are."""

import logging
import threading
import time
import uuid

from loreboard.errors import LoreError
from loreboard.runtime.core import Core

logger = logging.getLogger(__name__)

# A process that sends no heartbeat for this long counts as dead, until it sends one.
SILENT_SECONDS = 5
_BEAT_SECONDS = 1
# When the database comes back, the others get this long to find it too.
_RETURN_SECONDS = 3


class Heartbeat:
    def __init__(self, core: Core) -> None:
        self.name = uuid.uuid4().hex
        self._database = core.database
        self._liveness = core.database.kind.liveness_lock(self.name, SILENT_SECONDS)
        self._shown_at = self._missed_at = float("-inf")
        self._ended = threading.Event()
        self._beat()
        self._thread = threading.Thread(target=self._keep_beating, name="heartbeat", daemon=True)
        self._thread.start()
        core.closing.callback(self._end)

    def is_alive(self, process: str) -> bool:
        """Return whether `process` is alive. Assume so if our own heartbeat failed recently."""
        if process == self.name or self.failed_recently():
            return True
        with self._database.reading() as connection:
            if self._liveness.is_held_by(connection, process):
                return True
            # A restart of the database between two beats drops our own liveness lock too.
            return not self._liveness.is_held_by(connection, self.name) or self.failed_recently()

    def failed_recently(self) -> bool:
        now = time.monotonic()
        return now - self._shown_at > SILENT_SECONDS or now - self._missed_at < _RETURN_SECONDS

    def _keep_beating(self) -> None:
        while not self._ended.wait(_BEAT_SECONDS):
            # If the whole machine was paused, the others have been silent for as long.
            if time.monotonic() - self._shown_at > SILENT_SECONDS:
                self._missed_at = time.monotonic()
            self._beat()

    def _beat(self) -> None:
        try:
            self._liveness.renew()
            self._shown_at = time.monotonic()
        except (LoreError, OSError) as error:
            if not self.failed_recently():
                logger.warning("Other processes cannot see that this one is alive: %s", error)
            self._missed_at = time.monotonic()

    def _end(self) -> None:
        self._ended.set()
        self._thread.join(SILENT_SECONDS)
        self._liveness.release()
