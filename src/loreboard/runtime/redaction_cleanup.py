"""Clears what is left of a redacted text after the commit: in each home, and once for the database.

None of it needs the text. So a replica that was stopped, or a start after a crash, does the same.
"""

import logging
import shutil
import time
from pathlib import Path

from loreboard.errors import LoreError
from loreboard.runtime.graph_cache import GraphCache
from loreboard.store import copies, redactions
from loreboard.store.db.backup_file import PARTIAL
from loreboard.store.db.database import Database
from loreboard.store.git.mirror import Mirror
from loreboard.store.log import START, Position

logger = logging.getLogger(__name__)

# They cannot be rebuilt from the log, and nobody can tell afterwards whether they hold the text.
_STALE_COPIES = ("set-aside-*", "backups/format-[0-9][0-9][0-9][0-9].db", f"{PARTIAL}*", f"backups/{PARTIAL}*")
# The process that redacted clears the database. Others step in after this long, in case it has died.
_GRACE_SECONDS = 120
_RETRY_SECONDS = 5


class RedactionCleanup:
    def __init__(self, home: Path, database: Database, cache: GraphCache, mirror: Mirror) -> None:
        self._home, self._database, self._cache, self._mirror = home, database, cache, mirror
        self._mark = home / "epoch"
        self._finished = START
        self._sweep_from, self._trouble = 0.0, ""
        cache.on_reset.append(self._follow)

    def stale_copies(self) -> list[Path]:
        return sorted(path for pattern in _STALE_COPIES for path in self._home.glob(pattern))

    def is_done(self) -> bool:
        epoch = self._cache.epoch
        return epoch == START or (self._marked() == epoch and self._is_swept())

    def finish(self, wait: float = 1, *, sweep: bool = True) -> str:
        """Do the cleanup, and return what is left of it and why. Every start calls this."""
        if (epoch := self._cache.epoch) == self._finished:
            return ""
        try:
            if self.is_done():
                self._finished = epoch
            elif sweep or self._marked() != epoch:
                # While we hold it no batch for the mirror reads the log, which would keep old pages in use.
                with self._mirror.held(wait):
                    self._clear_home()
                    if sweep:
                        self._sweep(epoch)
        except (LoreError, OSError) as error:
            if sweep and self._trouble != str(error):
                logger.warning("A redaction is not finished yet, and will be tried again: %s", error)
                self._trouble = str(error)
            if sweep:
                self._sweep_from = time.monotonic() + _RETRY_SECONDS
            return f"old files or the database's unused space, which will be tried again: {error}"
        return ""

    def retry(self) -> None:
        """Finish the cleanup if it is due. A server calls this every second."""
        self.finish(sweep=time.monotonic() >= self._sweep_from)

    def _follow(self) -> None:
        self._mirror.forget()
        self._sweep_from, self._trouble = time.monotonic() + _GRACE_SECONDS, ""

    def _marked(self) -> Position:
        return Position.parse(self._mark.read_text(encoding="utf-8")) if self._mark.exists() else START

    def _is_swept(self) -> bool:
        with self._database.reading() as connection:
            return redactions.is_swept(connection)

    def _clear_home(self) -> None:
        with self._database.reading() as connection:
            epoch = redactions.epoch(connection)
        if self._marked() == epoch:
            return
        self._cache.delete_saved()
        self._mirror.delete()
        for path in self.stale_copies():
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
                with self._database.writing() as connection:
                    copies.forget(connection, "backup", str(path.resolve()))
        # Last, so that a crash before this point has it all done again.
        self._mark.write_text(str(epoch), encoding="utf-8")

    def _sweep(self, epoch: Position) -> None:
        if not self._is_swept():
            self._database.clear_unused()
            with self._database.writing() as connection:
                redactions.mark_swept(connection, epoch.seq)
