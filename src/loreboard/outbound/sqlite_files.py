"""Queries on the SQLite files in the folder that the operator has set."""

import asyncio
import sys
from pathlib import Path
from typing import Any

import orjson

from loreboard.errors import SourceFailed
from loreboard.model.problems import quoted
from loreboard.outbound.programs import ProgramFailed, run_program
from loreboard.outbound.results import RESULT_BYTES, off_loop
from loreboard.paths import BACKUPS_FOLDER, SQLITE_FILE

QUERY_SECONDS = 30
QUERIES_AT_ONCE = 4

_WORKER = [sys.executable, "-I", "-S", "-X", "utf8", str(Path(__file__).with_name("sqlite_worker.py"))]


class SqliteFiles:
    def __init__(self, folder: Path | None, home: Path) -> None:
        self._folder = folder and folder.resolve()
        self._home = home
        self._slots = asyncio.Semaphore(QUERIES_AT_ONCE)

    def names(self) -> list[str]:
        files = self._folder.iterdir() if self._folder and self._folder.is_dir() else ()
        return sorted(
            one.name for one in files if one.suffix in (".db", ".sqlite", ".sqlite3") and self._find(one.name)
        )

    async def query(self, name: str, query: str, params: list[Any]) -> Any:
        """Return the rows of a read-only query, or raise `SourceFailed`."""
        if self._folder is None:
            raise SourceFailed("sqlite sources are off until the operator sets LOREBOARD_SQLITE_FOLDER")
        path = self._find(name)
        if path is None:
            raise SourceFailed(f"the sqlite folder has no database {quoted(name)} that cards may read")
        request = {"uri": path.as_uri(), "query": query, "params": params}
        stdin = orjson.dumps(request | {"max_bytes": RESULT_BYTES, "seconds": QUERY_SECONDS + 5})
        try:
            async with self._slots:
                done = await run_program(_WORKER, stdin=stdin, seconds=QUERY_SECONDS, max_output=RESULT_BYTES)
        except ProgramFailed as error:
            raise SourceFailed(f"the query {error}") from None
        if done.code:
            raise SourceFailed(f"the query failed: {done.stderr.decode(errors='replace').strip() or done.complaint}")
        return await off_loop(len(done.stdout), lambda: orjson.loads(done.stdout))

    def _find(self, name: str) -> Path | None:
        assert self._folder is not None
        try:
            path = (self._folder / name).resolve(strict=True)
            usable = path.is_relative_to(self._folder) and path.is_file() and not self._is_ours(path)
        except (OSError, RuntimeError, ValueError):
            return None
        return path if usable else None

    def _is_ours(self, path: Path) -> bool:
        """Return whether this is our own database or one of its backups, which hold secrets."""
        database = (self._home / SQLITE_FILE).resolve()
        return path.is_relative_to(database.parent / BACKUPS_FOLDER) or (database.exists() and path.samefile(database))
