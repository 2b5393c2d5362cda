"""Fetches, probes, checks and describes a card's sources, each by its kind: built in, or the task executor's."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from typing import Any

from loreboard.errors import SourceFailed
from loreboard.model.values import Fetched, Json
from loreboard.outbound.sqlite_files import SqliteFiles
from loreboard.runtime.core import Core
from loreboard.runtime.event_loop import EventLoop
from loreboard.services.boards.sources import guide
from loreboard.services.boards.sources.executor import Executor
from loreboard.services.boards.sources.fields import (
    BUILT_IN,
    OLD_SPELLINGS,
    Common,
    Sqlite,
    Urls,
    built_in,
    kind_of,
    parse,
)
from loreboard.services.boards.sources.graph import read_graph
from loreboard.services.boards.sources.graph_fields import GraphSource
from loreboard.services.boards.sources.requests import with_tickers
from loreboard.services.boards.sources.secrets import stored_secrets
from loreboard.services.boards.sources.templates import Filler
from loreboard.services.boards.sources.urls import Reason, UrlSources

__all__ = ["Reason", "Sources"]

# The default `timeout`, and what a longer one is cut to.
FETCH_SECONDS, MAX_FETCH_SECONDS = 120, 3600
PREFLIGHT_SECONDS, MAX_PREFLIGHT_SECONDS = 60, 300


class Sources:
    """Use it on the `EventLoop` loop."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._urls = UrlSources(core)
        self._sqlite = SqliteFiles(core.settings.sqlite_folder, core.settings.home)
        self._executor = Executor(core)
        background = core.part(EventLoop)
        core.closing.callback(lambda: background.run(self._urls.close()))

    async def fetch(self, board: str, source: Json, projections: Json, reason: Reason) -> Fetched:
        """Raises `SourceFailed`."""
        common, fields = parse(Common, source), await self.fields(source)
        async with _deadline(common, reason) as seconds:
            if isinstance(fields, Urls):
                planned = await self._urls.plan(fields, with_tickers(projections, common.tickers_from))
                return await self._urls.fetch(fields, planned, reason)
            if isinstance(fields, Sqlite):
                value = await self._query(fields, projections)
            elif isinstance(fields, GraphSource):
                value = await self._read_graph(fields, projections)
            elif isinstance(fields, str):
                value = guide.fixture(fields)
            else:
                run = self._executor.preflight if reason == "preflight" else self._executor.fetch
                value = await run(board, source | {"_projections": projections}, seconds)
        return Fetched(value, self._core.clock())

    async def probe(self, board: str, source: Json, projections: Json) -> Json:
        """Return `reachable`, `latencyMs` and maybe `note`. Raises `SourceFailed` if the source itself is wrong."""
        common, fields = parse(Common, source), await self.fields(source)
        started = time.monotonic()
        if isinstance(fields, Urls):
            planned = await self._urls.plan(fields, with_tickers(projections, common.tickers_from))
            found = await _reached(common, self._urls.probe(planned[0]))
        elif isinstance(fields, Sqlite):
            found = await _reached(common, self._probe_query(fields, projections))
        elif isinstance(fields, GraphSource):
            found = await _reached(common, self._probe_graph(fields, projections))
        elif isinstance(fields, str):
            guide.fixture(fields)
            found = {"reachable": True}
        else:
            async with _deadline(common, "preflight") as seconds:
                found = await self._executor.probe(board, source | {"_projections": projections}, seconds)
        return found | {"latencyMs": round((time.monotonic() - started) * 1000)}

    async def issues(self, board: str, source: Json) -> list[str]:
        """Only faults of the source itself. A secret, host or database that is missing today may be there tomorrow."""
        found = []
        try:
            parse(Common, source)
        except SourceFailed as error:
            found += error.details
        try:
            if await self.fields(source) is None:
                found += await self._executor.issues(board, source)
        except SourceFailed as error:
            found += error.details
        return found

    async def describe(self) -> Json:
        """Return `version`, `commonSourceFields` and `sourceKinds`."""
        executor = await self._executor.capabilities()
        kinds = await asyncio.to_thread(self._built_in_kinds)
        described = {
            "version": executor.version or "1.0",
            "commonSourceFields": guide.COMMON_FIELDS | (executor.common_source_def_fields or {}),
            "sourceKinds": kinds | executor.source_kinds,
        }
        return described | ({"executorError": self._executor.trouble} if self._executor.trouble else {})

    def _built_in_kinds(self) -> Json:
        stored = stored_secrets(self._core).values()
        secrets = [{"name": one.name, "host": str(one.host), "methods": list(one.methods)} for one in stored]
        return guide.built_in_kinds(secrets, self._sqlite.names()[:100])

    async def fields(self, source: Json) -> Urls | Sqlite | GraphSource | str | None:
        """Return None for a kind that is the executor's."""
        needed = source.keys().isdisjoint([*BUILT_IN, *OLD_SPELLINGS])
        declared = (await self._executor.capabilities(needed=needed)).source_kinds
        try:
            kind = kind_of(source, declared)
        except SourceFailed as error:
            trouble = self._executor.trouble
            raise SourceFailed(error.message + (f" ({trouble})" if trouble else "")) from None
        return None if kind in declared else built_in(source, kind)

    async def _read_graph(self, fields: GraphSource, projections: Json) -> Any:
        return await asyncio.to_thread(read_graph, self._core, fields, projections)

    async def _probe_graph(self, fields: GraphSource, projections: Json) -> Json:
        await self._read_graph(fields, projections)
        return {"reachable": True}

    async def _query(self, fields: Sqlite, projections: Json) -> Any:
        return await self._sqlite.query(fields.db, fields.query, Filler(projections | fields.args).json(fields.params))

    async def _probe_query(self, fields: Sqlite, projections: Json) -> Json:
        return {"reachable": True, "note": f"rows: {len(await self._query(fields, projections))}"}


@asynccontextmanager
async def _deadline(common: Common, reason: Reason) -> AsyncIterator[float]:
    if reason == "preflight":
        seconds = min(common.timeout / 1000 or PREFLIGHT_SECONDS, MAX_PREFLIGHT_SECONDS)
    else:
        seconds = min(common.timeout / 1000 or FETCH_SECONDS, MAX_FETCH_SECONDS)
    try:
        async with asyncio.timeout(seconds):
            yield seconds
    except TimeoutError:
        raise SourceFailed(f"timed out: no result within the source's timeout of {seconds * 1000:.0f} ms") from None


async def _reached(common: Common, attempt: Awaitable[Json]) -> Json:
    try:
        async with _deadline(common, "preflight"):
            return await attempt
    except SourceFailed as error:
        return {"reachable": False, "note": error.message}
