"""Deletes expired rows and files periodically. Bounds on number and size are kept by each write."""

from contextlib import suppress

from loreboard.runtime.core import Core
from loreboard.runtime.leadership import Leadership
from loreboard.services.queue import activity
from loreboard.store import retention

EVERY_SECONDS = 300

# Half-written files of processes that were killed, under the home.
_SCRATCH = ("cache/*.tmp", "cache/.*-*", ".*.tmp", "outbox/.*.tmp")
# The write lock is not fair, so others get it only if we rest.
_REST_SECONDS = 0.02


class Retention:
    def __init__(self, core: Core) -> None:
        self._core = core
        self.deleted = 0

    def sweep(self) -> None:
        """Delete this home's expired files and, if we are the leader, the database's expired rows."""
        now = int(self._core.clock())
        self._delete_scratch(before=now - retention.DAY)
        for rows in retention.expired(now, activity_days=activity.KEPT_DAYS):
            self._delete(rows)

    def _delete(self, rows: retention.Expired) -> None:
        core = self._core
        while core.part(Leadership).is_leader:
            with core.database.reading() as connection:
                if not retention.any_left(connection, rows):
                    return
            with core.database.writing() as connection:
                count = retention.delete_some(connection, rows)
            self.deleted += count
            if core.stopping.wait(_REST_SECONDS):
                return

    def _delete_scratch(self, before: int) -> None:
        for path in (path for pattern in _SCRATCH for path in self._core.settings.home.glob(pattern)):
            with suppress(FileNotFoundError):
                if path.is_file() and path.stat().st_mtime < before:
                    path.unlink()
                    self.deleted += 1
